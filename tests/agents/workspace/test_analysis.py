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


def test_a_projects_commands_never_use_the_servers_own_environment(index, take):
    shown = take().run_command(f"python3 -c 'import sys; print(sys.prefix)'; ls {sys.prefix}/lib")
    assert sys.prefix == sys.base_prefix or ("No such file" in shown and f"{sys.prefix}\n" not in shown)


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
