"""What a forge's issue does to the one that follows it. The forge has been asked before this is called."""

from collections.abc import Collection, Sequence
from hashlib import sha256
from typing import Any

from agents.forge.clients.base import ForgeIssue
from agents.models import FollowedIssue
from company.access.actor import Actor, action
from company.core.text import fold
from company.db.rows import store
from tasks.actions.comments import add_move_comment
from tasks.actions.editing import update_issue
from tasks.actions.finishing import cancel
from tasks.actions.importing import OutsideComment, OutsideIssue, import_comments, import_issue, wording_of
from tasks.actions.inbox import notify
from tasks.actions.moves import move
from tasks.models import Issue, Project, Reason, Status
from tasks.rules import limits


@action
def sync_issue(
    actor: Actor,
    *,
    project: Project,
    repository: str,
    source: str,
    found: ForgeIssue,
    comments: Sequence[OutsideComment],
    waking_keys: Collection[str],
    is_settled: bool,
) -> None:
    """`waking_keys` names the comments that wake its assignee when they are new or edited.

    Unless it `is_settled`, it may change again within the same second, and so is read once more.
    """
    outside = OutsideIssue(
        key=f"#{found.number}",
        title=found.title,
        description=found.description,
        labels=found.labels,
        comments=comments,
        created_at=found.created_at,
        updated_at=found.updated_at,
    )
    wording = wording_of(actor, outside)
    seen: dict[str, Any] = {
        **{name: sha256(wording[name].encode()).hexdigest()[:16] for name in ("title", "description")},
        "labels": wording["labels"],
        "state": found.state,
        "read": found.updated_at.isoformat() if is_settled else "",
    }
    place = {"project": project, "repository": repository, "number": found.number}
    url = found.url if found.url.startswith(("http://", "https://")) else ""
    row = FollowedIssue.objects.filter(**place).select_related("issue").first()
    if row is None:
        issue, _ = import_issue(actor, source=source, outside=outside, project=project)
        # Of two projects that follow one repository, the first to see an issue keeps it.
        if not FollowedIssue.objects.filter(issue=issue).exclude(project=project).exists():
            FollowedIssue.objects.update_or_create(issue=issue, defaults={**place, "url": url, "seen": seen})
        return
    issue = row.issue
    changes = {name: wording[name] for name in ("title", "description") if seen[name] != row.seen[name]}
    if seen["labels"] != row.seen["labels"]:
        changes["labels"] = _labels(issue, row.seen["labels"], seen["labels"])
    if changes:
        update_issue(actor, issue=issue, **changes)
    is_open = issue.is_open and found.state == "open"
    waking = issue.comments.filter(external_key__in=waking_keys).order_by("number")
    before = dict(waking.values_list("external_key", "body"))
    import_comments(actor, issue, issue.source, comments)
    for comment in waking:
        if comment.body != before.get(comment.external_key) and issue.assignee_id and is_open:
            notify(actor, issue.assignee_id, Reason.COMMENT, issue, comment=comment)
    if (found.state == "open") != (row.seen["state"] == "open") and (found.state == "open") != issue.is_open:
        _follow_state(actor, issue, found)
        store(row, reported=issue.ended_at)
    store(row, seen=seen, url=url)


def _labels(issue: Issue, before: list[str], now: list[str]) -> list[str]:
    """Those that were added on the board stay."""
    dropped = set(map(fold, before)) - set(map(fold, now))
    kept = [label.name for label in issue.labels.all() if label.handle not in dropped]
    return list({fold(name): name for name in [*now, *kept]}.values())[: limits.LABELS]


def _follow_state(actor: Actor, issue: Issue, found: ForgeIssue) -> None:
    note = f"{issue.external_key} was {'reopened' if found.state == 'open' else 'closed'} in {issue.source}."
    if found.state == "not planned" or (issue.is_open and (issue.has_unmerged_work or issue.open_sub_issues)):
        cancel(actor, issue=issue, note=note)
    else:
        add_move_comment(actor, issue, note, field="note")
        move(actor, issue, Status.BACKLOG if found.state == "open" else Status.DONE)
