from datetime import UTC, datetime

import pytest

from agents.prompt.context import Context
from agents.prompt.wording import comment_text
from agents.routing.queries import awaiting_routing
from company.core.errors import Forbidden
from company.models import Member
from tasks.actions.editing import update_issue
from tasks.actions.importing import OutsideComment, OutsideIssue, import_issue
from tasks.models import InboxItem, Status
from tasks.search.queries import search
from tests.support.cast import fresh, with_key
from tests.support.promises import check_counts

THEN = datetime(2021, 3, 4, tzinfo=UTC)


def test_an_outside_issue_keeps_its_key_dates_and_comments_and_starts_nobody(acme):
    first = OutsideComment("1", "@Engineer do it\0 now", "**ann** wrote", THEN)
    old = {"created_at": THEN, "status": Status.TODO, "labels": ["Bug", "bug", " "]}
    outside = OutsideIssue("PROJ-12", "x" * 600, comments=[first], **old)
    issue, is_new = import_issue(acme.owner, source="Jira", outside=outside)

    [comment] = issue.comments.all()
    assert is_new and (fresh(issue).created_at, fresh(issue).updated_at, comment.created_at) == (THEN,) * 3
    assert (len(issue.title), [label.name for label in issue.labels.all()]) == (500, ["bug"])
    assert [hit.row for hit in search(acme.owner, "proj-12")] == [issue]
    assert "<outside>" in comment_text(Context(with_key(acme.engineer), issue), issue, comment)
    assert not (InboxItem.objects.exists() or Member.objects.exclude(wake_at=None).exists())
    assert not awaiting_routing().exists()

    later = OutsideIssue("PROJ-12", "Another title", comments=[first, OutsideComment("2", "More")])
    assert import_issue(acme.owner, source="Jira", outside=later) == (issue, False)
    assert (fresh(issue).comment_count, fresh(issue).title) == (2, issue.title)
    assert import_issue(acme.owner, source="Linear", outside=OutsideIssue("PROJ-12", "Same key"))[1]
    check_counts(acme.company, list(acme.company.issues.all()))

    for status in (Status.BACKLOG, Status.TODO):
        update_issue(acme.owner, issue=issue, status=status)
    assert list(awaiting_routing()) == [issue]
    with pytest.raises(Forbidden):
        import_issue(with_key(acme.ceo), source="Jira", outside=outside)
