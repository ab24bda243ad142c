"""A secret stays masked in the forms that ordinary programs give it."""

import json
import subprocess
from base64 import b64encode, urlsafe_b64encode
from html import escape
from urllib.parse import quote, urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from company.access.masking import Mask
from company.access.vault import redact
from company.actions.secrets import save_secret, store_secret
from company.core.errors import AgainstRule

KEY = "p@ss w/rd+\"<é>'7f3a9c1e"
PEM = "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0B\n  AQEFAASCBKcwggSjAgEAAoIB\nQQ==\n-----END KEY-----"


@pytest.mark.parametrize(
    "encode",
    [
        quote,
        lambda value: quote(value, safe=""),
        lambda value: quote(value, safe="").lower(),
        lambda value: urlencode({"": value})[1:],
        lambda value: json.dumps(value)[1:-1],
        lambda value: json.dumps(value, ensure_ascii=False)[1:-1],
        lambda value: json.dumps(value)[1:-1].replace("/", "\\/"),
        escape,
    ],
)
def test_an_escaped_value_is_masked(encode):
    assert Mask([KEY])(f"before {encode(KEY)} after") == "before [secret] after"


@given(st.binary(max_size=9), st.text(min_size=8, max_size=90), st.binary(max_size=9))
def test_base64_hides_all_but_the_bits_that_a_value_shares_with_its_neighbours(before, value, after):
    for encode in (b64encode, urlsafe_b64encode):
        left = Mask([value])(encode(before + value.encode() + after).decode()).replace("[secret]", "")
        assert len(left) <= len(before + after) * 4 // 3 + 6


def test_what_a_shell_prints_is_masked():
    key = "sk-" + "".join(f"{n:x}" for n in range(7000, 7030))
    script = 'set -x; : "$ODD"; set +x; echo $KEY | base64; printf user:$KEY | base64'
    said = subprocess.run(
        ["bash", "-c", script], env={"KEY": key, "ODD": "it's a secret"}, capture_output=True, text=True
    )
    mask = Mask([key, "it's a secret"])
    assert said.stdout.count("\n") == 6 and mask(said.stdout) == "[secret]Cg==\ndXNlcjp[secret]U=\n"
    assert mask(said.stderr).startswith("+ : '[secret]'\n")


def test_each_line_of_a_value_is_masked_but_not_its_boilerplate():
    mask, logged = Mask([PEM]), "".join(f"log | {line.strip()}\n" for line in PEM.splitlines())
    assert mask(logged).replace("log | ", "").split("\n")[:3] == ["-----BEGIN KEY-----", *["[secret]"] * 2]
    assert mask(PEM) == mask(PEM.replace("\n", "\r\n")) == mask(json.dumps(PEM)[1:-1]) == "[secret]"
    assert mask.found_in(f"a\n{PEM}\nb") == [PEM]


def test_a_short_value_is_refused_and_one_that_is_stored_is_masked_as_a_word(acme, monkeypatch):
    monkeypatch.setenv("PIN", "hunter2")
    with pytest.raises(AgainstRule, match="needs 8 characters"):
        save_secret(acme.owner, name="PIN", env_var="PIN")
    store_secret(acme.company, "PIN", "4711", managed=False)
    for value in ("sk-1234", "none", "4096", "secret"):
        store_secret(acme.company, value, value, managed=value != "secret")
    said = redact(acme.company, "pin=4711 47110 sk-1234 none 4096")
    assert said == redact(acme.company, said) == "pin=[secret] 47110 [secret] none 4096"
