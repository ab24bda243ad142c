"""The board's pages and forms, as a browser without scripts uses them."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from company.access.queries import role_named
from tasks.actions.comments import add_comment
from tasks.actions.creating import create_issue
from tasks.actions.projects import create_project
from tasks.models import Attachment, Goal, Issue, Label, Priority, Project, Status
from tasks.queries import open_items
from tests.support.busy import get_busy
from tests.support.cast import fresh


@pytest.fixture
def maria(acme, client):
    client.force_login(acme.owner.member.user)
    return client


def shown(response):
    return re.findall(r'data-issue="([^"]+)"', response.text)


def test_an_issue_is_created_and_each_property_changed(acme, maria):
    parent, blocker, project = acme.issue(), acme.issue(), create_project(acme.owner, name="Site")

    created = maria.post(
        "/ACM/new-issue", {"title": "Ship", "assignee": acme.engineer.id, "priority": "critical"}
    )
    issue = Issue.objects.get(title="Ship")
    assert (created.url, issue.assignee, issue.priority) == (
        "/ACM/issues/ACM-3",
        acme.engineer,
        Priority.CRITICAL,
    )

    analysts = role_named(acme.owner, "analyst")
    changes = {
        "assignee": f"role:{analysts.id}",
        "reviewer": acme.ceo.id,
        "project": project.id,
        "status": "backlog",
    }
    changes |= {
        "parent": " acm-1 ",
        "blockers": "acm-2, ACM-2",
        "labels": "Bug, urgent,",
        "description": "A\r\nB",
    }
    for name, value in changes.items():
        assert maria.post(f"{created.url}/edit", {name: value}).status_code == 302

    issue = fresh(issue)
    assert (issue.assignee, issue.assignee_role, issue.reviewer) == (None, analysts, acme.ceo)
    assert (issue.project, issue.parent, issue.status, issue.description) == (
        project,
        parent,
        "backlog",
        "A\nB",
    )
    assert list(issue.blockers.all()) == [blocker]
    assert {label.name for label in issue.labels.all()} == {"Bug", "urgent"}


def test_another_companys_rows_cannot_be_named_or_fetched(acme, model, client, outsider):
    busy = get_busy(acme, model)
    client.force_login(outsider.member.user)

    assert client.post("/OTH/new-issue", {"title": "x", "assignee": acme.ceo.id}).status_code == 404
    assert client.get(f"/OTH/attachments/{busy.attachment.id}").status_code == 404
    assert client.get(f"/OTH/documents/{busy.review.documents.first().id}").status_code == 404
    assert client.get(f"/OTH/projects/{busy.project.id}").status_code == 404
    assert "ACM-" not in client.get("/OTH/palette?q=invoice").text


def test_filters_narrow_the_cards_and_the_counts(acme, maria):
    project = create_project(acme.owner, name="Site")
    acme.issue("Fix the header", project=project, assignee=acme.engineer, labels=["bug"])
    acme.issue("Count visitors", priority=Priority.CRITICAL, status=Status.DONE)
    expected = {
        f"project={project.id}": "ACM-1",
        f"assignee={acme.engineer.id}": "ACM-1",
        f"label={Label.objects.get().id}": "ACM-1",
        "q=header": "ACM-1",
        "assignee=none": "ACM-2",
        "priority=critical": "ACM-2",
    }

    for query, identifier in expected.items():
        board, rows = maria.get(f"/ACM/board?{query}"), maria.get(f"/ACM/issues?{query}")
        assert shown(board) == shown(rows) == [identifier]
        assert sum(column.count for column in board.context["columns"]) == rows.context["count"] == 1
    assert shown(maria.get("/ACM/issues?status=done")) == ["ACM-2"]


@pytest.mark.parametrize(
    ("address", "status"),
    [
        ("board?priority=soon", 400),
        ("board?project=%00", 404),
        ("board?q=%00", 400),
        ("board?todo=-1&done=²", 200),
        (f"issues?before={'9' * 19}", 200),
        (f"activity?before={'9' * 5000}", 200),
        ("goals?page=x&flip=%00", 200),
        ("issues/%00", 404),
        ("palette?q=%22*", 200),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mangled_address_is_no_server_error(maria, address, status):
    assert maria.get(f"/ACM/{address}").status_code == status


def test_a_bulk_change_does_what_it_can_and_says_what_it_could_not(acme, maria):
    parent, other = acme.issue(), acme.issue()
    child, _ = acme.issue(parent=parent), acme.issue(parent=other)

    page = maria.post("/ACM/issues", {"issues": [parent, other, child], "status": "done"}, follow=True)

    assert [fresh(issue).status for issue in (parent, other, child)] == ["done", "todo", "done"]
    assert "Changed 2 of 3. ACM-2: ACM-2 has open sub-issues" in page.text


def test_a_viewer_reads_every_page_and_is_offered_no_write(acme, model, client):
    busy = get_busy(acme, model)
    client.force_login(acme.person("Vera", "viewer").member.user)

    for address in busy.pages:
        page = client.get(address)
        assert page.status_code == 200
        assert not re.search(r'method="post"[^>]*action="/ACM/|data-sortable|data-opens="new', page.text), (
            address
        )
    assert client.post(f"/ACM/issues/{busy.review}/accept").status_code == 403


def test_an_attachment_downloads_and_never_runs_as_a_page(acme, maria):
    address = acme.issue().get_absolute_url()
    for name, kind in {"page.html": "application/octet-stream", "chart.svg": "image/svg+xml"}.items():
        maria.post(f"{address}/attachments", {"file": SimpleUploadedFile(name, b"<script>", "text/html")})

        download = maria.get(f"/ACM/attachments/{Attachment.objects.get(name=name).id}")

        assert download.getvalue() == b"<script>"
        assert download.headers["Content-Type"] == kind
        assert download.headers["Content-Disposition"] == f'attachment; filename="{name}"'
        assert download.headers["Content-Security-Policy"].startswith("sandbox;")
        assert download.headers["X-Content-Type-Options"] == "nosniff"


def test_a_document_shows_its_versions_and_the_sources_never_opened(acme, model, maria):
    first, latest = get_busy(acme, model).review.documents.order_by("version")

    page = maria.get(f"/ACM/documents/{first.id}").text

    assert "A first draft." in page
    assert f'<a href="/ACM/documents/{latest.id}">Read the latest.' in page
    assert re.search("never opened.*https://example.com/", page)
    assert maria.get(f"/ACM/documents/{latest.id}/download").getvalue().decode() == latest.content


def test_home_lists_what_needs_me_and_nobody_else(acme, model, maria):
    get_busy(acme, model)
    tom = acme.person("Tom").member
    acme.issue("Sign the lease", assignee=tom)

    def needed():
        return [(need.kind, need.issue.title) for need in maria.get("/ACM/").context["needs"]]

    assert needed() == [
        ("question", "Send receipts"),
        ("review", "Export invoices"),
        ("mention", "Export invoices"),
    ]
    maria.force_login(tom.user)
    assert needed() == [("assigned", "Sign the lease")]


def test_a_goal_is_set_and_its_tree_opens_level_by_level(acme, maria):
    maria.post("/ACM/goals", {"title": "Double sales"})
    step = acme.issue("Find leads", parent=Goal.objects.get(title="Double sales").issues.get())
    acme.issue("Call them", parent=step, status=Status.DONE)

    page = maria.get("/ACM/goals").text

    assert "1 of 3 done" in page
    assert "Find leads" in page
    assert "Call them" not in page
    assert "Call them" in maria.get(f"/ACM/goals?flip={step}").text


def test_a_member_saving_a_project_leaves_the_hosts_settings_alone(acme, maria):
    address = maria.post("/ACM/projects", {"name": "Site", "check_command": "make test"}).url
    maria.post(address, {"allows_network": ["off", "on"]})
    maria.force_login(acme.person("Tom").member.user)

    assert maria.post(address, {"name": "Shop"}).status_code == 302
    assert maria.post(address, {"check_command": "true"}).status_code == 403

    project = Project.objects.get()
    assert (project.name, project.check_command, project.allows_network) == ("Shop", "make test", True)


def test_marking_all_read_spares_what_came_in_since(acme, maria):
    tom, issue = acme.person("Tom"), acme.issue()
    add_comment(tom, issue=issue, body="@Maria first")
    last = re.search(r'name="last" value="(\d+)">Mark all', maria.get("/ACM/inbox").text)[1]
    add_comment(tom, issue=issue, body="@Maria second")

    maria.post("/ACM/inbox", {"last": last})

    assert [item.comment.body for item in open_items(acme.owner.member)] == ["@Maria second"]
    assert "@Maria first" in maria.get("/ACM/inbox?all=1").text


def test_answering_on_an_issue_marks_only_its_comments_as_read(acme, client):
    jonas, other = acme.person("Jonas"), acme.issue(assignee=acme.engineer)
    issue = create_issue(jonas, title="Yours", assignee=acme.owner.member)
    for each in (issue, other):
        add_comment(jonas, issue=each, body="@Maria look.")
    client.force_login(acme.owner.member.user)

    client.post(f"/ACM/issues/{issue}/comments", {"body": "Seen."})

    unread = open_items(acme.owner.member).order_by("id").values_list("issue", "reason")
    assert list(unread) == [(issue.id, "assigned"), (other.id, "mention")]
