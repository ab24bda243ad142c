"""A run is offered the tools that can apply to it, and its list stays as it is for the provider's cache."""

from django.core.files.base import ContentFile

from agents.demo.model_server import call, in_turn
from agents.models import Run
from tasks.actions.checkout import check_out
from tasks.actions.comments import add_comment
from tasks.actions.documents import attach
from tasks.actions.finishing import finish
from tasks.actions.handover import block
from tasks.actions.projects import create_project
from tasks.rules import limits
from tests.support.cast import fresh, with_key, work_until_quiet
from tests.support.faults import during_call

DECISIONS = {"accept", "request_changes", "unblock", "reassign"}
FINISH = call("finish", summary="Done.")


def held(acme, **fields):
    actor, issue = with_key(acme.engineer), acme.issue(**fields)
    check_out(actor, issue=issue)
    return actor, fresh(issue)


def test_a_reply_run_is_offered_only_the_decisions_that_are_its_own(acme, model):
    def offered(member):
        model.prompts.clear()
        work_until_quiet()
        return next(set(each.tools) for each in model.prompts if each.agent == member.name)

    model.script = lambda prompt: call("accept", note="Good.") if "accept" in prompt.tools else FINISH
    engineer, issue = held(acme, reviewer=acme.analyst)
    add_comment(engineer, issue=issue, body="@Analyst, any thoughts?")
    assert not offered(acme.analyst) & {*DECISIONS, "write_file", "wait", "create_issue", "read_attachment"}
    finish(engineer, issue=issue)
    assert offered(acme.analyst) & DECISIONS == {"accept", "request_changes", "reassign"}
    engineer, issue = held(acme)
    block(engineer, issue=issue, reason="Which one?", needs=acme.ceo)
    assert offered(acme.ceo) & DECISIONS == {"unblock", "reassign"}


def test_a_review_that_is_asked_for_during_a_reply_gets_a_run_of_its_own(acme, model, monkeypatch):
    engineer, issue = held(acme, reviewer=acme.analyst)
    add_comment(engineer, issue=issue, body="@Analyst, any thoughts?")
    reply = in_turn(call("read_issue"), FINISH)
    model.script = lambda prompt: call("accept", note="Good.") if "accept" in prompt.tools else reply(prompt)
    during_call(monkeypatch, lambda: finish(engineer, issue=issue))
    work_until_quiet()
    assert model.prompts[0].tools == model.prompts[1].tools and "News" not in model.prompts[1].text
    outcomes = (
        Run.objects.filter(agent=acme.analyst.id).order_by("created_at").values_list("outcome", flat=True)
    )
    assert (list(outcomes), fresh(issue).status) == (["finish", "accept"], "done")


def test_the_deepest_sub_issue_is_offered_no_more_of_them(acme, model):
    parent = None
    for _ in range(limits.AGENT_DEPTH):
        parent = acme.issue(parent=parent)
    acme.issue(parent=parent, assignee=acme.engineer), acme.issue(parent=parent.parent, assignee=acme.analyst)
    work_until_quiet()
    offered = {each.agent: {"wait", "create_issue"} & set(each.tools) for each in model.prompts}
    assert offered == {"Engineer": set(), "Analyst": {"wait", "create_issue"}}


def test_a_file_that_is_attached_during_a_run_is_read_without_a_new_list(acme, model, monkeypatch):
    issue = acme.issue(assignee=acme.engineer)

    def send_file():
        attach(acme.owner, issue=issue, file=ContentFile(b"Make it green.", name="spec.txt"))
        add_comment(acme.owner, issue=issue, body="See the file.")

    during_call(monkeypatch, send_file)
    model.script = in_turn(call("read_issue"), call("read_file", path="../attachments/spec.txt"), FINISH)
    work_until_quiet()
    first, second, last = model.prompts
    assert "read_attachment" not in first.tools and first.body["tools"] == last.body["tools"]
    assert "../attachments/spec.txt" in second.body["messages"][-1]["content"]
    assert last.results[-1].startswith("<outside>") and "Make it green." in last.results[-1]


def test_an_agent_that_has_no_files_to_look_at_is_not_offered_to(acme, model):
    acme.issue(assignee=acme.ceo)
    work_until_quiet()
    create_project(acme.owner, name="Site")
    acme.issue(assignee=acme.ceo)
    work_until_quiet()
    assert ["list_files" in each.tools for each in model.prompts] == [False, True]
