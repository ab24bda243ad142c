"""Following a forge's issues: they come in with their comments, edits and closings, and results go back."""

from datetime import timedelta

from django.db.models import F, QuerySet
from django.utils import timezone

from agents.forge import wording
from agents.forge.clients.base import Forge, ForgeIssue
from agents.forge.clients.errors import Refused
from agents.forge.connection import link_of, run_exclusively, with_forge
from agents.forge.followed import sync_issue
from agents.models import FollowedIssue, ForgeLink, PullRequest
from company.access.actor import Actor
from company.core.text import NAME_LENGTH, fold, shorten
from company.core.threads import stopping
from company.db.rows import store_unlocked
from tasks.actions.inbox import alert
from tasks.models import Project, Status

PAUSE = timedelta(seconds=45)
#: Forges give times in whole seconds, and a change can take a moment to show in a list.
OVERLAP = timedelta(seconds=30)
#: This much of the rate limit is left to pull requests, and to whatever else uses the token.
RESERVE = 0.2


def follow_issues(project: Project) -> None:
    link = link_of(project)

    def poll() -> None:
        link.refresh_from_db()
        store_unlocked(link, issues_due_at=timezone.now() + PAUSE)
        with_forge(project, lambda forge: _Following(project, link, forge).poll(), task="issues")

    run_exclusively(project, "following", poll)


class _Following:
    def __init__(self, project: Project, link: ForgeLink, forge: Forge) -> None:
        self.project, self.link, self.forge = project, link, forge
        self.system, self.started = Actor.system(project.company_id), forge.api.now
        self.rows: QuerySet[FollowedIssue] = FollowedIssue.objects.filter(
            project=project, repository=forge.key
        )

    def poll(self) -> None:
        link, scope = self.link, f"{self.forge.key} {self.project.issue_label}"
        # A new label is looked for among all open issues, and what is followed already still is.
        is_known = link.issues_of.partition(" ")[0] == self.forge.key
        sinces = [link.issues_read_to] * is_known + [None] * (link.issues_of != scope)
        found = {
            each.number: each
            for since in sinces
            for each in self.forge.issues(since, self.project.issue_label)
        }
        is_complete = all(self._take(found[number]) for number in sorted(found))
        # While nothing changes the request stays the same, so that the forge can answer "not modified".
        if is_complete and (found or link.issues_of != scope):
            store_unlocked(link, issues_of=scope, issues_read_to=self.started - OVERLAP)
        ended = self.rows.filter(issue__ended_at__isnull=False).exclude(reported=F("issue__ended_at"))
        for row in ended.select_related("issue"):
            self._report(row)

    def _take(self, found: ForgeIssue) -> bool:
        """False if it has to wait for a later poll."""
        if stopping.is_set() or self.forge.api.share_left < RESERVE:
            return False
        row = self.rows.filter(number=found.number).select_related("issue").first()
        label = fold(self.project.issue_label)
        if row is None and not (found.state == "open" and (not label or label in map(fold, found.labels))):
            return True
        if row and row.seen.get("read") == found.updated_at.isoformat():
            return True
        if row and found.state != "open":
            self._note_closed_by_merge(row)
        is_settled = self.started - found.updated_at > timedelta(seconds=2)
        try:
            remarks = self.forge.issue_comments(found.number) if found.has_comments else []
        except Refused as refusal:
            if refusal.http_status not in (404, 410):
                raise
            return True
        remarks = [remark for remark in remarks if not wording.mark_in(remark.body)]
        is_held = row is not None and row.issue.assignee_id is not None
        waking_keys = {each.key for each in remarks if is_held and self.forge.is_heard(each)}
        sync_issue(
            self.system,
            project=self.project,
            repository=self.forge.key,
            source=shorten(f"{self.forge.path} on {self.forge.name}", NAME_LENGTH),
            found=found,
            comments=[wording.comment_from(remark) for remark in remarks],
            waking_keys=waking_keys,
            is_settled=is_settled,
        )
        return True

    def _note_closed_by_merge(self, row: FollowedIssue) -> None:
        """A forge closes an issue when a pull request that names it is merged. Ours must not be cancelled."""
        watched = PullRequest.objects.filter(workspace__issue=row.issue_id, is_watched=True)
        for each in watched.filter(repository=self.forge.key, state=PullRequest.State.OPEN):
            if each.number and self.forge.pull(each.number).state == "merged":
                store_unlocked(row, seen=row.seen | {"state": "closed"})

    def _report(self, row: FollowedIssue) -> None:
        issue, forge = row.issue, self.forge
        assert issue.ended_at
        key = f"{issue.id}:{issue.ended_at.timestamp():.3f}"
        try:
            if key not in wording.marks_in(forge.issue_comments(row.number)):
                forge.comment_on_issue(row.number, wording.marked(wording.ending_of(issue), key))
            if issue.status == Status.DONE and row.seen["state"] == "open":
                forge.close_issue(row.number)
                row.seen["state"] = "closed"
        except Refused as refusal:
            text = f"The result of {issue} was not posted to {row.url}. {refusal}"
            alert(issue.company_id, text, key=f"post:{key}", issue=issue)
        store_unlocked(row, reported=issue.ended_at, seen=row.seen)
