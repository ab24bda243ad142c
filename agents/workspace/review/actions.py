"""Comments on lines are kept as drafts, and reach the author together, as one comment on the issue."""

import re
from typing import Literal

from django.db.models import QuerySet
from django.utils import timezone

from agents.models import LineComment, Workspace
from agents.workspace.delivery import require_workspace
from agents.workspace.lifecycle import workspace_of
from agents.workspace.review.diff import OLD, FileDiff, Line, files_in
from company.access.actor import Actor, action
from company.access.vault import redact
from company.core.errors import AgainstRule, Forbidden, Malformed, TooLarge, require_between
from company.core.text import BODY_LENGTH, clean_text, shorten
from company.db.rows import store
from tasks.actions.comments import add_comment
from tasks.actions.finishing import accept, request_changes
from tasks.models import Issue
from tasks.text.markdown import backticks_for

Verdict = Literal["comment", "accept", "request_changes"]

COMMENT_LENGTH = 10_000
QUOTED_LENGTH = 300
#: The rest of one comment's length is left for the note.
REVIEW_LENGTH = BODY_LENGTH * 4 // 5


def drafts_of(actor: Actor, workspace: Workspace) -> QuerySet[LineComment]:
    return workspace.line_comments.filter(author=actor.member, sent_at=None).order_by("created_at")


def line_of(comment: LineComment, files: list[FileDiff], head: str) -> Line | None:
    """Its line in the present diff. After a new commit, the one line that has its text, if any."""
    lines = [line for file in files if file.path == comment.path for line in file.lines if line.number]
    alike = [
        x
        for x in lines
        if x.side == comment.side and (comment.commit == head or _quoted(x.text) == comment.code)
    ]
    unmoved = next((line for line in alike if line.number == comment.line), None)
    has_moved = comment.commit != head and len(alike) == 1 and comment.code.strip()
    return alike[0] if has_moved else unmoved


@action
def add_line_comment(
    actor: Actor, *, issue: Issue, commit: str, path: str, side: str, line: int, code: str, body: str
) -> LineComment:
    """`commit` and `code` are as the person saw them, since there may be a newer commit by now."""
    actor.require_person("comment on lines")
    workspace = require_workspace(issue)
    require_between("line", line, 1, 10**9)
    if side not in LineComment.Side.values or not re.fullmatch("[0-9a-f]{40}", commit):
        raise Malformed("Name the line by its commit, path, side (old or new) and number.")
    place = {
        "commit": commit,
        "path": clean_text("path", path, limit=5000, required=True),
        "side": side,
        "line": line,
    }
    comment = LineComment(company=actor.company, workspace=workspace, author=actor.member, **place)
    if commit == workspace.head:
        found = line_of(comment, files_in(workspace.diff), commit)
        if found is None:
            raise Malformed(f"The diff has no line {line} of {shorten(path, 200)}.", field="line")
        code = found.text
    comment.code, comment.body = _quoted(clean_text("code", code)), _clean_body(actor, body)
    # A form that is sent twice adds one.
    if same := drafts_of(actor, workspace).filter(**place, body=comment.body).first():
        return same
    comment.save()
    _require_room(actor, workspace)
    return comment


@action
def change_line_comment(actor: Actor, *, comment: LineComment, body: str) -> None:
    _require_own_draft(actor, comment)
    store(comment, body=_clean_body(actor, body))
    _require_room(actor, comment.workspace)


@action
def delete_line_comment(actor: Actor, *, comment: LineComment) -> None:
    _require_own_draft(actor, comment)
    comment.delete()


@action
def send_review(
    actor: Actor, *, issue: Issue, verdict: Verdict, note: str = "", commit: str | None = None
) -> None:
    """Send the note and all the actor's drafts. `commit` is as for `accept`."""
    workspace, note = workspace_of(issue), note.strip()
    if workspace and (drafts := list(drafts_of(actor, workspace))):
        note = "\n\n".join(filter(None, [note, _text_of(drafts, workspace)]))
        drafts_of(actor, workspace).update(sent_at=timezone.now())
    if verdict == "accept":
        accept(actor, issue=issue, note=note, commit=commit)
    elif verdict == "request_changes":
        request_changes(actor, issue=issue, note=note)
    elif note:
        add_comment(actor, issue=issue, body=note)
    else:
        raise Malformed("There is nothing to send. Write a note, or comment on a line.")


def _text_of(comments: list[LineComment], workspace: Workspace) -> str:
    files, parts = files_in(workspace.diff), []
    for comment in comments:
        line = line_of(comment, files, workspace.head)
        number = line.number if line else comment.line
        about = ", a removed line" * (comment.side == OLD)
        about += "" if line else f", as it was in commit {comment.commit[:8]}"
        place = f"{' '.join(comment.path.split(chr(10)))}:{number}"
        # As code, neither a path nor a line can mention anybody.
        ticks, fence = backticks_for(place, 1), backticks_for(comment.code)
        quote = f"\n{fence}\n{comment.code}\n{fence}" if comment.code.strip() else ""
        parts.append((comment.path, number, f"{ticks} {place} {ticks}{about}{quote}\n{comment.body}"))
    return "\n\n".join(text for *_, text in sorted(parts, key=lambda part: part[:2]))


def _quoted(code: str) -> str:
    return shorten(" ".join(code.splitlines()), QUOTED_LENGTH)


def _clean_body(actor: Actor, body: str) -> str:
    return redact(actor.company, clean_text("body", body, limit=COMMENT_LENGTH, required=True).strip("\n"))


def _require_room(actor: Actor, workspace: Workspace) -> None:
    sizes = (len(each.path + each.code + each.body) + 80 for each in drafts_of(actor, workspace))
    if sum(sizes) > REVIEW_LENGTH:
        raise TooLarge("This review is full. Send it, and go on in another.", field="body")


def _require_own_draft(actor: Actor, comment: LineComment) -> None:
    if comment.author_id != actor.member.id:
        raise Forbidden("Only its author changes a comment on a line.")
    if comment.sent_at:
        raise AgainstRule("That comment has been sent, so it stays as it is.")
