"""Opening an issue's one pull request."""

from contextlib import suppress

from agents.forge import actions, wording
from agents.forge.clients.base import Forge, Pull
from agents.forge.clients.errors import Refused
from agents.forge.review import Review
from company.db.rows import store_unlocked


def open_pull_request(review: Review, forge: Forge, *, closed: Pull | None) -> Pull:
    """Reopen the closed one if the forge lets us. One that a crash left unrecorded is found again."""
    row, issue = review.row, review.issue
    if closed:
        with suppress(Refused):
            forge.set_open(closed.number, True)
            actions.record_opened(review.system, issue=issue, row=row, pull=closed)
            return forge.pull(closed.number)
    was_tried, described = row.repository == forge.key, issue.comment_count
    store_unlocked(row, repository=forge.key, number=None)
    pull = _find(review, forge, but=closed) if was_tried else None
    if pull is None:
        title, description = wording.title_of(issue), wording.description_of(row)
        try:
            pull = forge.open_pull(review.workspace.branch, review.project.branch, title, description)
        except Refused:
            # A person may have opened one for the branch.
            if not (pull := _find(review, forge, but=closed)):
                raise
    actions.record_opened(review.system, issue=issue, row=row, pull=pull, posted_through=described)
    return pull


def _find(review: Review, forge: Forge, *, but: Pull | None) -> Pull | None:
    pulls = [
        each for each in forge.pulls_from(review.workspace.branch) if not but or each.number != but.number
    ]
    still_open = (each for each in pulls if each.state == "open")
    own = (each for each in pulls if wording.mark_in(each.description) == str(review.row.id))
    return next(still_open, None) or next(own, None)
