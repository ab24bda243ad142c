"""What the manual shows is so."""

import re
from pathlib import Path
from types import ModuleType

import frontmatter
import pytest

from agents.demo.model_server import call, in_turn
from agents.tools import base, toolbox
from company import urls
from company.actions.roles import built_in_roles, create_role, update_role
from tasks.models import Priority
from tests.support.cast import fresh, work_until_quiet

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text(), re.DOTALL)


def run_example(code):
    module = ModuleType("example")
    exec(code, vars(module))
    return module


def test_the_example_tool_works(acme, model, monkeypatch):
    tools = toolbox.all_tools()
    monkeypatch.setattr(base, "REGISTRY", {})
    run_example(examples("python")[0])
    monkeypatch.setitem(tools, "rename", base.REGISTRY["rename"])
    update_role(acme.owner, role=acme.engineer.role, tools=["rename"])
    model.script = in_turn(call("rename", title="Better"), call("finish", summary="Done."))
    issue = acme.issue(assignee=acme.engineer)
    work_until_quiet()
    assert fresh(issue).title == "Better"


def test_the_example_role_works(acme, model):
    role = frontmatter.loads(examples("markdown")[0])
    create_role(acme.owner, instructions=role.content, **role.metadata)
    acme.issue(assignee=acme.hire("Edith", "editor"))
    work_until_quiet()
    assert "Keep every fact." in model.prompts[0].text and "search" in model.prompts[0].tools


def test_the_example_page_works(acme, client, settings, tmp_path):
    (tmp_path / "tasks").mkdir()
    (tmp_path / "tasks/fires.html").write_text(examples("html")[0])
    [engine] = settings.TEMPLATES
    settings.TEMPLATES = [engine | {"DIRS": [*engine["DIRS"], tmp_path]}]
    page = run_example(examples("python")[1])
    page.urlpatterns += urls.urlpatterns
    settings.ROOT_URLCONF = page
    fire, usual = acme.issue(priority=Priority.CRITICAL), acme.issue()
    client.force_login(acme.owner.member.user)
    shown = client.get("/ACM/fires").content.decode()
    assert fire.get_absolute_url() in shown and usual.get_absolute_url() not in shown


def test_every_tool_is_in_the_manual_and_every_roles_tool_exists():
    manual = (ROOT / "docs/roles.md").read_text()
    assert [name for name in toolbox.all_tools() if f"`{name}`" not in manual] == []
    assert {name for role in built_in_roles().values() for name in role["tools"]} <= set(toolbox.all_tools())


def test_the_readme_lists_every_page():
    listed = (ROOT / "README.md").read_text().partition("## Manual")[2]
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in listed] == []


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), flags=re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_and_paths_lead_somewhere(page):
    text = prose_of(page)
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", text))
    targets = [(page.parent / name if name else page, anchor) for name, anchor in links]
    paths = [ROOT / path for path in re.findall(r"`((?:company|tasks|agents|tests)/[\w/]*(?:\.py|/))`", text)]
    assert [str(each) for each in [*dict(targets), *paths] if not each.exists()] == []
    assert [anchor for target, anchor in targets if anchor and anchor not in anchors_in(target)] == []
