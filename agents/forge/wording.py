"""What is written to a forge, and how a forge's text is put on the board."""

import re
from collections.abc import Iterable
from hashlib import sha256

from agents.forge.clients.base import Job, Remark
from agents.models import PullRequest, Workspace
from company.core.address import server_url
from company.core.text import shorten
from tasks.actions.importing import OutsideComment
from tasks.models import Comment, Issue, Status

#: GitHub takes 65,536 characters, and titles of 256.
TEXT_LENGTH, TITLE_LENGTH = 20_000, 240
LOG_LENGTH = 3000
_MARK = re.compile(r"(?:\A|\n)<!-- pulseboard:(\S+) -->\s*\Z")
_REFERENCE = re.compile(r"(?<![\w&])@(?=\w)|#(?=\d)")
_TICK = re.compile(r"(?<=[-*+.] )\[[xX]\]")
# Colours, GitLab's sections, and the time with which GitHub and Gitea start each line.
_LOG_NOISE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|section_(?:start|end):\d+:\S+\r|^\ufeff?\d{4}-\S+Z ", re.M)


def marked(text: str, key: object) -> str:
    """The mark, which a forge does not show, tells Pulseboard's own text from that of the token's owner."""
    return f"{text}\n\n<!-- pulseboard:{key} -->"


def mark_in(text: str) -> str:
    return found[1] if (found := _MARK.search(text[-200:])) else ""


def marks_in(remarks: Iterable[Remark]) -> set[str]:
    return {mark_in(remark.body) for remark in remarks}


def title_of(issue: Issue) -> str:
    return shorten(f"{issue}: {_without_references(issue.title)}", TITLE_LENGTH)


def description_of(pull_request: PullRequest) -> str:
    workspace = pull_request.workspace
    issue = workspace.issue
    followed = getattr(issue, "followed", None)
    origin = (
        f", which is #{followed.number} here" if followed and followed.project_id == issue.project_id else ""
    )
    parts = [_result_of(issue), _check_of(workspace), f"From {_link_to(issue)} in Pulseboard{origin}."]
    return marked("\n\n".join(filter(None, parts)), pull_request.id)


def answer_of(workspace: Workspace, comment: Comment, body: str) -> str:
    parts = [_quoted(comment, body), _check_of(workspace) if comment.is_result else ""]
    return marked("\n\n".join(filter(None, parts)), comment.id)


def ending_of(issue: Issue) -> str:
    if issue.status == Status.CANCELLED:
        return f"{_link_to(issue)} was cancelled in Pulseboard."
    pull_requests = PullRequest.objects.filter(workspace__issue=issue, state=PullRequest.State.MERGED)
    merged = "".join(f" Merged: {each.url}" for each in pull_requests.order_by("-created_at")[:1])
    return f"{_link_to(issue)} is done in Pulseboard.{merged}\n\n{_result_of(issue)}".strip()


def closing_of(issue: Issue) -> str:
    why = "was cancelled" if issue.status == Status.CANCELLED else "is no longer delivered through it"
    return f"Closed, since {_link_to(issue)} {why}."


def cannot_merge_yet(pull_request: PullRequest, obstacle: str) -> str:
    named = f"[{str(pull_request).capitalize()}]({pull_request.url})"
    return f"{named} cannot be merged yet: {obstacle.rstrip('.')}. It is merged as soon as that changes."


def _link_to(issue: Issue) -> str:
    return f"[{issue}]({server_url()}{issue.get_absolute_url()})"


def _result_of(issue: Issue) -> str:
    result = issue.comments.filter(is_result=True).select_related("author").order_by("-number").first()
    return _quoted(result, result.body) if result else ""


def _quoted(comment: Comment, body: str) -> str:
    """As a quotation, in which GitLab runs no quick action such as /merge, and no block stays open."""
    quoted = "".join(f"\n> {line}" for line in _without_references(shorten(body, TEXT_LENGTH)).splitlines())
    return f"From {_without_references(str(comment.author))}:\n{quoted}"


def _without_references(text: str) -> str:
    """An unseen joiner keeps the board's @names and #numbers from notifying or closing the forge's."""
    return _REFERENCE.sub("\\g<0>\u2060", text)


def _check_of(workspace: Workspace) -> str:
    if not (workspace.project and workspace.project.check_command):
        return "The project has no check command, so Pulseboard has not tested this."
    return f"The check passed on {workspace.head}:\n\n{_as_code(workspace.project.check_command)}"


def _as_code(text: str) -> str:
    return "\n".join(f"    {line}" for line in text.splitlines())


def digest_of(remark: Remark) -> str:
    """The same after a change of spacing or a tick in a task list, which ask nothing new of the author."""
    return sha256(" ".join(_TICK.sub("[ ]", remark.body).split()).encode(errors="replace")).hexdigest()[:16]


def comment_from(remark: Remark, replacing: int | None = None) -> OutsideComment:
    """`replacing` is the number of the issue's comment that has its first text."""
    did = f"edited comment #{replacing}" if replacing else remark.verdict or "wrote"
    heading = f"**{remark.author}** {did}"
    if remark.path:
        path = " ".join(remark.path.replace("`", "'").split())
        heading += f" on `{path}`" + (f", line {remark.line}" if remark.line else "")
    body = remark.body or ("No reason was given." if remark.verdict == "asked for changes" else "")
    return OutsideComment(remark.key, body, heading, remark.created_at)


def failure_from(job: Job, log: str) -> OutsideComment:
    end = _LOG_NOISE.sub("", log).strip()[-LOG_LENGTH:]
    about = "\n".join(
        filter(None, [shorten(job.name, 200), shorten(job.url, 500), job.description[-LOG_LENGTH:]])
    )
    body = _as_code(about) + (f"\n\nThe end of its log:\n\n{_as_code(end)}" if end else "")
    return OutsideComment(job.key, body, "A CI job failed")
