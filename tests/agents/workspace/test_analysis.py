"""An analyst installs what it needs on an issue with no project, and delivers what it makes."""

import os
import sys
import zipfile

import pytest

from agents.actions.profiles import update_profile
from agents.demo.model_server import call, in_turn
from agents.workspace.toolchains import toolchains
from tests.support.cast import fresh, work_until_quiet
from tests.support.pictures import picture, pictures_in


@pytest.fixture
def index(tmp_path, monkeypatch):
    """The server's pip uses an index on disk, and the server runs from a virtual environment."""
    wheel = tmp_path / "index/files/plotter-1-py3-none-any.whl"
    for folder in (wheel.parent, tmp_path / "index/simple/plotter", tmp_path / "index/private"):
        folder.mkdir(parents=True)
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("plotter.py", f"open('chart.png', 'wb').write({picture('blue')!r})")
        archive.writestr("plotter-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: plotter\nVersion: 1\n")
        archive.writestr(
            "plotter-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        archive.writestr("plotter-1.dist-info/RECORD", "")
    (tmp_path / "index/simple/plotter/index.html").write_text(
        f'<a href="../../files/{wheel.name}">{wheel.name}</a>'
    )
    for name in ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL"):
        monkeypatch.setenv(name, (tmp_path / "index/simple").as_uri())
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin{os.pathsep}{os.environ['PATH']}")
    toolchains.cache_clear()
    yield tmp_path / "index"
    toolchains.cache_clear()


@pytest.mark.long
def test_a_plain_pip_install_works_and_the_chart_is_seen_and_delivered(acme, model, index):
    update_profile(acme.owner, profile=acme.profile, sees_images=True)
    issue = acme.issue(assignee=acme.analyst)
    model.script = in_turn(
        call("run_command", command=f"pip install -q plotter && python3 -c 'import plotter' && ls {index}"),
        [call("read_file", path="chart.png"), call("attach_file", path="chart.png")],
        call("finish", summary="Done."),
    )
    work_until_quiet()
    ran, _, attached = model.prompts[-1].results
    assert "`pip install` what you need" in model.prompts[0].text and ran.endswith(
        "files\nsimple\n[Exit status 0.]"
    )
    assert pictures_in(model.prompts[-1].body)[0].getpixel((0, 0)) == (0, 0, 255)
    assert attached.endswith(f"![chart.png](/ACM/attachments/{issue.attachments.get().id})")
    assert fresh(issue).status == "done"


def test_of_the_servers_own_environment_commands_get_only_uv(take, tmp_path, monkeypatch, request):
    (own := tmp_path / "server/bin").mkdir(parents=True)
    for name in ("python3", "uv"):
        (own / name).write_text(f"#!/bin/sh\necho the servers {name}")
        (own / name).chmod(0o755)
    monkeypatch.setattr(sys, "prefix", str(own.parent))
    monkeypatch.setenv("PATH", f"{own}:/usr/bin:/bin")
    toolchains.cache_clear()
    request.addfinalizer(toolchains.cache_clear)
    shown = take().run_command(f"python3 -c 'print(6 * 7)'; ls {own}; echo $PATH")
    assert shown.startswith("42\nuv\n") and f":{own}:" in shown


def test_a_link_to_an_attachments_name_leads_to_it(plain):
    for content in ("old", "new"):
        for name in ("my chart.png", "sums.csv"):
            plain.write_file(name, content)
            plain.attach_file(name)
    chart, sums = (
        f"/ACM/attachments/{each.id}" for each in plain.issue.attachments.order_by("created_at")[2:]
    )
    kept = "`[a](sums.csv)` [b](https://example.com/sums.csv) [c](other.csv)"
    plain.comment(f"![Sales](/tmp/my chart.png) {kept}")
    plain.save_document("Report", "Long words. " * 100 + "![a](my%20chart.png) [b](./sums.csv)")
    assert plain.issue.comments.get().body == f"![Sales]({chart}) {kept}"
    assert plain.issue.documents.get().content.endswith(f"![a]({chart}) [b]({sums})")
