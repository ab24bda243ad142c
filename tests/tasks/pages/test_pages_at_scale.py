import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tasks.models import Issue, Priority
from tests.support.busy import get_busy
from tests.support.crowd import add_comments, add_issues


@pytest.mark.long
def test_pages_make_as_many_queries_with_ten_thousand_issues_as_with_ten(acme, model, client):
    busy = get_busy(acme, model)
    client.force_login(acme.owner.member.user)

    def queries_of(address):
        with CaptureQueriesContext(connection) as queries:
            page = client.get(address)
        assert page.status_code == 200
        assert len(page.content) < 200_000
        return len(queries)

    def grow_to(total):
        add_issues(acme, total - 1 - Issue.objects.count(), like=busy.review)
        # Cards that wait for other issues take one query together, so one must be in sight at both sizes.
        acme.issue(
            priority=Priority.CRITICAL, assignee=acme.engineer, blockers=[busy.review], project=busy.project
        )

    grow_to(10)
    few = {address: queries_of(address) for address in busy.pages}
    # These take a query for each kind of need in sight, so they are compared once their lists are full.
    grow_to(300)
    # The count of stuck issues will stop at a thousand, before its last three queries.
    few |= {address: queries_of(address) - 3 for address in ("/ACM/", "/ACM/inbox")}
    grow_to(10_000)
    add_comments(busy.review, 1500)

    many = {address: queries_of(address) for address in busy.pages}
    assert many == few
    for column in client.get("/ACM/board").context["columns"]:
        assert column.count == Issue.objects.filter(status=column.status).count() > 1400


def test_the_list_pages_through_every_issue_once(acme, client):
    add_issues(acme, 119, like=acme.issue())
    client.force_login(acme.owner.member.user)

    numbers, older = [], ""
    while older is not None:
        page = client.get(f"/ACM/issues?before={older}").context
        numbers += [card.issue.number for card in page["cards"]]
        older = page["older"]

    assert numbers == list(range(120, 0, -1))
