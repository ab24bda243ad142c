"""An agent looks at its own page in the real Chromium, inside its sandbox."""

import os

import pytest

from agents.demo.model_server import call, in_turn
from agents.models import ModelProfile, Run
from agents.workspace import run_sandbox
from agents.workspace.browser import chromium
from agents.workspace.lifecycle import open_workspace
from company.actions.secrets import save_secret
from tasks.models import Attachment
from tests.support.cast import work_until_quiet
from tests.support.pictures import pictures_in

PAGE = """<!doctype html><title>Shop</title>
<form onsubmit="event.preventDefault(); confirm('Sure?') && save(this)">
  <label>Name <input name=who value=old></label>
  <select name=size><option>Small<option>Large</select>
</form>
<button onclick="missing()">Break it</button> <a href=other.html target=_blank>Help</a> <img src=gone.png>
<script>
  async function save(form) {
    const reply = await (await fetch("other.html")).text();
    document.body.append(`${form.size.value} for ${form.who.value}: ${reply}`);
  }
  console.log("ready", {items: 2}, "\\ud83d");
</script>"""
#: It does not listen yet when the browser first calls.
SERVE = "sleep 0.7; python3 -m http.server 8123"
FINISH = call("finish", summary="Done.")


@pytest.fixture
def installed():
    if not chromium.program():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed.")


@pytest.mark.long
def test_it_opens_its_page_acts_on_it_and_sees_the_errors(
    transactional_db, acme, model, installed, monkeypatch
):
    monkeypatch.setattr(run_sandbox, "FIRST_LOOK_SECONDS", 0.01)
    ModelProfile.objects.update(sees_images=True)
    model.script = in_turn(
        [
            call("write_file", path="index.html", content=PAGE),
            call("write_file", path="other.html", content="thanks"),
            call("browser", url="localhost:8123"),
            call("run_command", command=SERVE, background=True),
        ],
        call("browser", url="localhost:8123"),
        call("browser", click="select", type="Large"),
        call("browser", click="Name", type="Оля\n"),
        call(
            "browser",
            click="break it",
            script="Promise.resolve([innerWidth, document.links])",
            width=390,
            attach="after",
        ),
        call("browser", click="Buy"),
        call("browser", click="e"),
        call("browser", click="Help"),
        call("browser", url=f"http://127.0.0.2:{model.server_port}/"),
        call(
            "run_command", command="kill -KILL $(grep -l debugging-pip[e] /proc/[0-9]*/cmdline | cut -d/ -f3)"
        ),
        call("browser", url="other.html"),
        FINISH,
    )
    acme.issue(assignee=acme.engineer)
    work_until_quiet()
    last = model.prompts[-1]
    refused, _, opened, _, saved, broken, missed, vague, tab, outside, _, file = last.results[2:]
    assert "still loading" not in last.text
    assert "ERR_CONNECTION_REFUSED" in refused
    assert "“Shop”" in opened and "404" in opened and "log: ready {items: 2}" in opened
    assert 'input "Name" = "old"' in opened
    assert "Large for Оля: thanks" in saved and "confirm, answered with OK: Sure?" in saved
    assert "ReferenceError: missing is not defined" in broken and r'Result: [390,["<a href=\"other' in broken
    assert (
        Attachment.objects.get(name="after.png").read().startswith(b"\x89PNG") and "![after.png](" in broken
    )
    assert missed.startswith("Error: Nothing") and 'button "Break it"' in missed
    assert "fits several controls, so none was clicked" in vague and 'a "Help"' in vague
    assert "8123/other.html" in tab and "Page: file://" in file and "Text: thanks" in file
    assert len(pictures_in(last.body)) == 7
    assert Run.objects.get().refused_hosts == [f"127.0.0.2:{model.server_port}"] and "<outside>" in outside


SHOWN = """<!doctype html><p>Key: {0}</p><code><b>{1}</b><i>{2}</i></code> <input size=90 value="{0}">
<iframe srcdoc="{0}"></iframe><div><template shadowrootmode=open>{0}</template></div>"""
LENGTHS = "[document.querySelector('input').value.length, document.querySelector('p').innerText.length]"
REDRAW = """const p = document.querySelector("p"), text = p.textContent;
new MutationObserver(() => { if (p.textContent != text) p.textContent = text })
  .observe(p, {characterData: true, subtree: true})"""


@pytest.mark.long
def test_a_secret_is_masked_in_the_screenshot_and_stays_in_the_page(transactional_db, acme, model, installed):
    key = "deploy-" + "7f3a9c1e5b2d" * 6
    save_secret(acme.owner, name="DEPLOY_KEY", value=key)
    issue = acme.issue(assignee=acme.engineer)
    folder = open_workspace(acme.owner, issue).folder
    (folder / "real.html").write_text(SHOWN.format(key, key[:30], key[30:]))
    (folder / "masked.html").write_text(SHOWN.format(*["[secret]"] * 3))
    model.script = in_turn(
        call("browser", url="masked.html", attach="masked"),
        call("browser", url="real.html", attach="real"),
        call("browser", script=LENGTHS),
        call("browser", script=REDRAW, attach="redrawn"),
        FINISH,
    )
    work_until_quiet()
    _, real, lengths, stubborn = model.prompts[-1].results
    masked, shown = Attachment.objects.order_by("name")
    assert masked.read() == shown.read() and key[:20] not in real
    assert f"Result: [{len(key)},{len(key) + 5}]" in lengths and "There is no screenshot" in stubborn


def test_it_is_offered_only_where_one_is_installed(acme, model, monkeypatch):
    model.script = in_turn(FINISH)
    for found in ("/usr/bin/chromium", None):
        monkeypatch.setattr(chromium, "program", lambda found=found: found)
        acme.issue(assignee=acme.engineer), acme.issue(assignee=acme.ceo)
        work_until_quiet()
    assert [prompt.agent for prompt in model.prompts if "browser" in prompt.tools] == ["Engineer"]
