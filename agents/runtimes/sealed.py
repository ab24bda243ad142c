"""Headers and environment variables of an agent or an MCP server, kept among the company's secrets.

A secret's name is its slot and a signature of its value. Any owner may overwrite a secret, and the
signature keeps that from changing what the instance's owner has handed to a command.
"""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from hashlib import sha256
from uuid import UUID

from django.utils.crypto import salted_hmac

from company.actions.secrets import delete_secret, save_secret
from company.actor import Actor
from company.errors import Malformed, NotFound
from company.models import Company, Secret
from company.vault import REDACTED, reveal

_CREDENTIAL = re.compile(r"key|token|secret|passw|auth|cookie|credential", re.I)


def seal(actor: Actor, owner: UUID, values: Mapping[str, str], *, may_keep: bool = True) -> None:
    """Replace the owner's values. One that reads as `masked` shows it stays as it was."""
    former, kept = list(_secrets_of(actor.company_id, owner)), set()
    known = _intact(former) if may_keep else {}
    for name, value in values.items():
        slot = _slot(owner, name)
        if value != REDACTED:
            known[slot] = (_label(name) + value).strip()
            save_secret(actor, name=_signed(slot, known[slot]), value=known[slot])
        elif slot not in known:
            raise Malformed(f"Give the value of {name}. A stored one is never sent to a new address.")
        kept.add(_signed(slot, known[slot]))
    for secret in former:
        if secret.name not in kept:
            delete_secret(actor, secret=secret)


def masked(names: Iterable[str]) -> dict[str, str]:
    return dict.fromkeys(names, REDACTED)


def unseal(company: Company, owner: UUID, names: Iterable[str]) -> dict[str, str]:
    values = {}
    for name in names:
        stored = _revealed(company.id, company.secrets_version, owner).get(_slot(owner, name))
        if stored is None:
            raise NotFound(f"The secret that held {name} has been changed or deleted. Set {name} again.")
        values[name] = stored.removeprefix(_label(name))
    return values


def _label(name: str) -> str:
    """Secrets are blanked out wherever they occur. A label keeps that from befalling `production`."""
    return "" if _CREDENTIAL.search(name) else f"{name}="


def _slot(owner: UUID, name: str) -> str:
    return f"{owner} {name[:18]} {sha256(name.encode()).hexdigest()[:8]}"


def _signed(slot: str, value: str) -> str:
    signature = salted_hmac("pulseboard.sealed", f"{slot} {value}".replace("\r\n", "\n"), algorithm="sha256")
    return f"{slot} {signature.hexdigest()[:15]}"


def _secrets_of(company_id: UUID, owner: UUID) -> Iterable[Secret]:
    return Secret.objects.filter(company=company_id, name__startswith=f"{owner} ")


def _intact(secrets: Iterable[Secret]) -> dict[str, str]:
    found = [(secret.name, secret.name.rpartition(" ")[0], reveal(secret)) for secret in secrets]
    return {slot: value for name, slot, value in found if name == _signed(slot, value)}


@lru_cache(maxsize=4096)
def _revealed(company_id: UUID, secrets_version: int, owner: UUID) -> dict[str, str]:
    return _intact(_secrets_of(company_id, owner))
