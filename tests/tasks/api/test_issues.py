import re
from datetime import timedelta
from uuid import uuid4

import pytest
import time_machine
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agents.scheduler.heartbeat import start_run
from tasks.actions.checkout import end_expired_leases
from tasks.models import Priority
from tests.support.api import Api
from tests.support.cast import fresh


@pytest.fixture
def api(acme):
    return Api.of(acme.owner)


@pytest.fixture
def issues(acme):
    return f"companies/{acme.company.id}/issues"


def identifiers(rows):
    return [row["identifier"] for row in rows]


def test_an_issue_comes_back_with_all_that_it_was_given(acme, api, issues):
    project = api.post(f"companies/{acme.company.id}/projects", {"name": "Site"})
    top, blocker = acme.issue("Top"), acme.issue("Blocker")
    middle = acme.issue("Middle", parent=top)
    sent = {
        "title": "Write it",
        "description": "Well.",
        "priority": "high",
        "labels": ["docs", "urgent"],
        "parentId": str(middle.id),
        "projectId": project["id"],
        "assigneeAgentId": str(acme.engineer.id),
        "reviewerId": str(acme.owner.member.id),
        "blockedByIssueIds": [str(blocker.id)],
    }
    made = api.post(issues, sent, status=201)
    assert made.items() >= sent.items()
    assert api.get("issues/acm-4") == api.get(f"issues/{made['id']}") == made
    assert (identifiers(made["ancestors"]), identifiers(made["blockedBy"])) == (["ACM-3", "ACM-1"], ["ACM-2"])
    assert made["nextMove"] == {"kind": "issue", "words": "Waiting for ACM-2", "memberId": None}
    assert identifiers(api.get(f"issues/{blocker}")["blocks"]) == ["ACM-4"]
    assert made.items() >= api.get(issues)[0].items()

    comment = api.post("issues/ACM-4/comments", {"body": "Hello"})
    context = api.get("issues/ACM-4/heartbeat-context")
    assert (context["project"]["name"], context["goal"]["id"]) == ("Site", made["goalId"])
    assert context["commentCursor"]["latestCommentId"] == comment["id"]


def test_a_patch_changes_what_it_names_or_nothing(acme, api):
    issue = acme.issue(assignee=acme.engineer, description="Kept")
    changed = api.patch(f"issues/{issue}", {"title": "New", "assigneeUserId": None, "comment": "Renamed"})
    assert (changed["title"], changed["description"], changed["commentCount"]) == ("New", "Kept", 1)
    assert changed["assigneeAgentId"] == str(acme.engineer.id)
    api.patch(f"issues/{issue}", {"title": "Lost", "parentId": issue.id}, status=422)
    assert fresh(issue).title == "New"
    to_role = api.patch(f"issues/{issue}", {"assigneeRole": "Analyst"})
    assert (to_role["assigneeAgentId"], to_role["assigneeRole"]) == (None, "analyst")
    to_person = api.patch(f"issues/{issue}", {"assigneeUserId": acme.owner.member.id})
    assert (to_person["assigneeUserId"], to_person["assigneeRole"]) == (str(acme.owner.member.id), None)
    assert api.patch(f"issues/{issue}", {"assigneeUserId": None})["assigneeUserId"] is None


def test_lists_filter_and_search(acme, api, issues):
    first = acme.issue("Paint the fence", assignee=acme.engineer, labels=["Garden"])
    acme.issue("Buy brushes", parent=first, status="backlog")
    acme.issue("Sweep", status="done")
    for query, expected in {
        "": ["ACM-3", "ACM-2", "ACM-1"],
        "status=todo,done": ["ACM-3", "ACM-1"],
        "status=todo&status=backlog": ["ACM-2", "ACM-1"],
        f"assigneeAgentId={acme.engineer.id}": ["ACM-1"],
        f"parentId={first.id}": ["ACM-2"],
        f"goalId={first.goal_id}&status=done": ["ACM-3"],
        f"projectId={uuid4()}": [],
        "label=garden": ["ACM-1"],
        "q=fence": ["ACM-1"],
    }.items():
        assert identifiers(api.get(f"{issues}?{query}")) == expected, query


@pytest.mark.parametrize("filters", ["", "&status=todo", "&status=todo,backlog"])
def test_links_lead_through_every_page_in_a_fixed_number_of_queries(acme, api, issues, filters):
    for number in range(7):
        acme.issue(
            assignee=acme.engineer,
            labels=[f"label {number}"],
            status="backlog" if number % 3 and "," in filters else "todo",
        )
    seen, path = [], f"{issues}?limit=3{filters}"
    while path:
        response = api.send("GET", path)
        seen += identifiers(response.json())
        link = re.fullmatch(r'<http://testserver/api/(.+)>; rel="next"', response.get("Link", ""))
        path = link and link[1]
    assert seen == [f"ACM-{number}" for number in range(7, 0, -1)]
    with CaptureQueriesContext(connection) as queries:
        assert len(api.get(f"{issues}?limit=9999")) == 7
    assert len(queries) <= 4 and any("501" in query["sql"] for query in queries)


def test_comments_come_oldest_first_and_after_a_cursor(acme, api):
    path = f"issues/{acme.issue()}/comments"
    first = api.post(path, {"body": "One"}, status=201)
    second = Api.of(acme.ceo).post(path, {"body": "Two"})
    assert (first["authorUserId"], first["authorAgentId"]) == (str(acme.owner.member.id), None)
    assert (second["authorUserId"], second["authorAgentId"]) == (None, str(acme.ceo.id))
    assert api.get(path) == [first, second]
    assert api.get(f"{path}?after={first['id']}") == [second]
    assert api.get(f"{path}?order=desc&after={second['id']}") == [api.get(f"{path}/{first['id']}")]
    assert api.get(f"{path}?after={uuid4()}", status=404)["details"]["field"] == "after"


def test_a_checkout_belongs_to_one_key(acme):
    issue, holder, twin = acme.issue(), Api.of(acme.engineer), Api.of(acme.engineer)
    for _ in range(2):
        taken = holder.post(f"issues/{issue}/checkout", {"agentId": acme.engineer.id}, status=200)
        assert (taken["status"], taken["assigneeAgentId"]) == ("in_progress", str(acme.engineer.id))
    for other in (twin, Api.of(acme.analyst)):
        assert "Engineer" in other.post(f"issues/{issue}/checkout", status=409)["error"]
    twin.patch(f"issues/{issue}", {"status": "done"}, status=409)
    assert holder.post(f"issues/{issue}/release")["status"] == "todo"
    twin.post(f"issues/{issue}/checkout", {"expectedStatuses": ["backlog"]}, status=409)
    twin.post(f"issues/{issue}/checkout", status=200)


def test_a_keys_calls_renew_its_lease_and_silence_ends_it(acme):
    issue, holder = acme.issue(), Api.of(acme.engineer)
    with time_machine.travel(timezone.now()) as clock:
        holder.post(f"issues/{issue}/checkout")
        for _ in range(3):
            clock.shift(timedelta(minutes=14))
            holder.get("agents/me")
            end_expired_leases(spare=[])
        assert fresh(issue).status == "in_progress"
        clock.shift(timedelta(minutes=16))
        end_expired_leases(spare=[])
        holder.patch(f"issues/{issue}", {"status": "done"}, status=409)


def test_the_run_header_makes_a_key_act_as_that_run_until_it_ends(acme, api):
    issue = acme.issue(assignee=acme.engineer)
    run = start_run(acme.company.id, acme.engineer.id)
    header = {"X-Paperclip-Run-Id": str(run.id)}
    as_run = Api.of(acme.engineer, **header)
    Api.of(acme.engineer).post(f"issues/{issue}/checkout", status=409)
    Api.of(acme.analyst, **header).post(f"issues/{issue}/checkout", status=404)
    assert as_run.post(f"issues/{issue}/checkout")["checkoutRunId"] == str(run.id)
    assert as_run.post(f"issues/{issue}/comments", {"body": "On it"})["runId"] == str(run.id)

    assert api.post(f"heartbeat-runs/{run.id}/cancel")["status"] == "cancelled"
    as_run.post(f"issues/{issue}/comments", {"body": "Too late"}, status=409)
    cost = {"agentId": acme.engineer.id, "provider": "p", "model": "m", "costCents": 3}
    as_run.post(f"companies/{acme.company.id}/cost-events", cost, status=201)
    assert api.post(f"issues/{issue}/retry")["status"] == "todo"
    assert api.post(f"issues/{issue}/take-over")["assigneeUserId"] == str(acme.owner.member.id)


def test_an_agents_inbox_is_in_picking_order(acme, api):
    engineer, mine = Api.of(acme.engineer), {"assignee": acme.engineer}
    low = acme.issue(priority=Priority.LOW, **mine)
    waiting = acme.issue(priority=Priority.CRITICAL, blockers=[low], **mine)
    for_role = acme.issue(priority=Priority.HIGH, assignee=acme.engineer.role)
    started = acme.issue(priority=Priority.LOW, **mine)
    acme.issue(status="done", **mine)
    acme.issue(assignee=acme.analyst)
    engineer.post(f"issues/{started}/checkout")
    assert identifiers(engineer.get("agents/me/inbox-lite")) == list(
        map(str, [started, for_role, low, waiting])
    )
    api.get("agents/me/inbox-lite", status=403)


def test_work_goes_through_a_block_a_review_and_an_escalation(acme, api):
    path = f"issues/{acme.issue(assignee=acme.engineer, reviewer=acme.owner.member)}"
    engineer, inbox = Api.of(acme.engineer), f"companies/{acme.company.id}/inbox"

    def hand_in():
        engineer.post(f"{path}/checkout")
        assert engineer.patch(path, {"status": "done", "comment": "Ready"})["status"] == "in_review"

    engineer.post(f"{path}/checkout")
    assert engineer.post(f"{path}/block", {"reason": "No key", "needs": acme.ceo.id})["status"] == "blocked"
    Api.of(acme.ceo).post(f"{path}/escalate", {"reason": "Nor have I"})
    assert [item["reason"] for item in api.get(inbox)] == ["escalated"]
    api.post(f"{inbox}/dismiss", status=204)
    assert api.get(inbox) == []
    assert api.post(f"{path}/unblock", {"note": "Here"})["status"] == "todo"
    hand_in()
    engineer.post(f"{path}/accept", status=403)
    assert api.post(f"{path}/request-changes", {"note": "Shorter"})["status"] == "todo"
    hand_in()
    assert api.post(f"{path}/accept")["status"] == "done"
    log = api.get(f"{path}/activity")
    assert (log[0]["actorName"], log[0]["summary"]) == ("Maria", "moved ACM-1 to Done")
    assert api.get(f"companies/{acme.company.id}/activity?after={log[1]['id']}") == log[:1]


def test_documents_keep_their_versions_and_files_their_bytes(acme, api):
    path = f"issues/{acme.issue()}"
    for content in ("Draft", "Final"):
        saved = api.post(f"{path}/documents", {"title": "Report", "content": content}, status=201)
    assert api.get(f"{path}/documents") == [saved]
    assert [each["content"] for each in api.get(f"documents/{saved['id']}/versions")] == ["Final", "Draft"]

    file = SimpleUploadedFile("отчёт.html", b"<script>\0\xff")
    attachment = api.client.post(f"/api/{path}/attachments", {"file": file}).json()
    download = api.send("GET", f"attachments/{attachment['id']}/content")
    assert (attachment["name"], download.getvalue()) == ("отчёт.html", b"<script>\0\xff")
    assert download["Content-Disposition"].startswith("attachment")
    assert api.post(f"{path}/attachments", {"file": "text"}, status=400)["details"]["field"] == "file"


def test_a_polled_list_is_cached_only_until_a_write_and_only_for_members(
    acme, outsider, django_assert_num_queries
):
    api, address, issue = Api.of(acme.owner), f"companies/{acme.company.id}/issues", acme.issue()
    first = api.get(address)
    with django_assert_num_queries(2):
        assert api.get(address) == first
    Api.of(outsider).get(address, status=404)
    api.patch(f"issues/{issue}", {"title": "Changed"})
    assert [each["title"] for each in api.get(address)] == ["Changed"]
