"""A chat is off the board, and its person's alone, through every entry point."""

import re

import pytest
from django.core.files.base import ContentFile

from agents.actions.agents import update_agent
from agents.api.callers import identify
from agents.demo.model_server import call, in_turn
from agents.mcp_server.session import McpSession
from agents.models import Run, Step
from agents.needs.query import find_needs
from agents.packages.exporting import export_package
from company.core.errors import NotFound
from company.models import Activity
from tasks.models import Approval, Attachment, Issue, Tally
from tests.support.api import Api
from tests.support.cast import agent_of
from tests.support.chatting import ask
from tests.support.visiting import signed_in

SECRET = "zanzibar"


@pytest.fixture
def sam(acme, model):
    """A member whose chat has an answer, a file and a change that waits for approval."""
    sam = acme.person("Sam")
    acme.issue("Before")
    update_agent(acme.owner, agent=agent_of(acme.ceo), draft_mode=True)
    activity = Activity.objects.count()
    model.script = lambda prompt: f"About {SECRET}."
    ask(sam, acme.ceo, SECRET, files=[ContentFile(SECRET.encode(), name=f"{SECRET}.txt")])
    model.script = lambda prompt: call("set_goal", title=SECRET)
    ask(sam, acme.ceo, "Do it")
    assert Activity.objects.count() == activity
    return sam


def test_the_board_has_no_trace_of_it(acme, sam):
    assert acme.issue("After").identifier == "ACM-2"
    assert list(Tally.objects.values_list("status", "issues", "cost")) == [("todo", 2, 0)]
    api, company = Api.of(sam), f"companies/{acme.company.id}"
    assert [each["identifier"] for each in api.get(f"{company}/issues")] == ["ACM-2", "ACM-1"]
    assert [each["identifier"] for each in api.get(f"{company}/issues?offset=1")] == ["ACM-1"]
    for query in (
        f"issues?assigneeAgentId={acme.ceo.id}",
        "issues?q=chat",
        f"issues?q={SECRET}",
        f"search?q={SECRET}",
    ):
        assert api.get(f"{company}/{query}") == []
    chat = Issue.with_chats.get(status="chat")
    for name in (chat.id, chat.identifier, f"ACM-{chat.number}"):
        api.get(f"issues/{name}", status=404)
    assert api.get(company)["spentMonthlyCents"] > 0
    assert not re.search(f"{SECRET}|Chat with", "".join(export_package(acme.owner)[1].values()))


def test_only_its_person_sees_its_runs_files_and_approvals(acme, sam):
    run, file, approval = Run.objects.earliest("created_at"), Attachment.objects.get(), Approval.objects.get()
    company = f"companies/{acme.company.id}"
    for who in (sam, acme.owner, acme.ceo, acme.engineer):
        api, is_own = Api.of(who), who is sam
        for path in (
            f"heartbeat-runs/{run.id}",
            f"attachments/{file.id}/content",
            f"approvals/{approval.id}",
        ):
            assert api.send("GET", path).status_code == (200 if is_own else 404), path
        for path in ("heartbeat-runs", "approvals"):
            assert bool(api.get(f"{company}/{path}")) == is_own
    assert Api.of(acme.owner).get(f"agents/{acme.ceo.id}/messages") == []
    Api.of(acme.owner).post(f"approvals/{approval.id}/approve", {}, status=404)
    Api.of(acme.ceo, **{"X-Paperclip-Run-Id": str(run.id)}).get("agents/me", status=404)
    needs = [[found.id for found in find_needs(person.member)] for person in (sam, acme.owner)]
    assert (approval.id in needs[0], approval.id in needs[1]) == (True, False)

    step = Step.objects.filter(run=run).first()
    own = [f"/ACM/runs/{run.id}", f"/ACM/runs/{run.id}/steps/1", f"/ACM/attachments/{file.id}"]
    own += [f"/admin/agents/run/{run.id}/change/", f"/admin/agents/step/{step.id}/change/"]
    shared = ["", "chat", "inbox", "attention", "board", "issues", "activity", "team", "costs", "goals"]
    shared = [f"/ACM/{page}" for page in (*shared, f"agents/{acme.ceo.id}")]
    shared += [f"/admin/agents/{name}/" for name in ("run", "step", "charge")]
    sams, marias = signed_in(sam), signed_in(acme.owner)
    for address in own:
        assert (sams.get(address).status_code, marias.get(address).status_code != 200) == (200, True), address
    # A new session, since the admin's “does not exist” message repeats the id that she tried.
    marias = signed_in(acme.owner)
    for address in shared:
        assert sams.get(address, follow=True).status_code == 200, address
        page = marias.get(address, follow=True)
        assert (page.status_code, SECRET in page.text, str(run.id) in page.text) == (200, False, False), (
            address
        )


def test_no_agent_reads_it_from_another_chat_or_through_mcp(acme, model, sam):
    chat = str(Issue.with_chats.get(status="chat").id)
    looks = [call("search", words=SECRET), call("read_issue", issue=chat), call("read_chat", before=99)]
    model.script = in_turn([*looks, call("overview"), call("list_runs"), call("read_attachment")], "Nothing.")
    ask(acme.owner, acme.ceo)
    assert len(model.prompts[-1].results) == 6
    assert SECRET not in model.prompts[-1].text
    session = McpSession(identify(Api.of(acme.ceo).token))
    assert SECRET not in session.call("search", {"words": SECRET})
    assert "overview" not in [tool.name for tool, _ in session.listing()]
    with pytest.raises(NotFound):
        session.call("read_attachment", {"issue": chat})
