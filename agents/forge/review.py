"""An issue whose changes are on a forge, or are about to be pushed there."""

from dataclasses import dataclass

from agents.forge import actions
from agents.models import PullRequest, Workspace
from agents.workspace.actions import record_check
from agents.workspace.checks import run_check
from agents.workspace.lifecycle import workspace_of
from company.access.actor import Actor
from company.core.threads import stopping
from company.db.transactions import atomically, release_connection
from tasks.models import Issue, Project, Status


@dataclass
class Review:
    issue: Issue
    project: Project
    workspace: Workspace
    row: PullRequest
    system: Actor

    @classmethod
    def of(cls, issue: Issue, project: Project) -> "Review":
        workspace = workspace_of(issue, project)
        assert workspace, "an issue with changes has a workspace"
        row = PullRequest.objects.filter(workspace=workspace, is_watched=True).first()
        if row is None:
            with atomically():
                row, _ = PullRequest.objects.get_or_create(workspace=workspace, is_watched=True)
        row.workspace = workspace
        return cls(issue, project, workspace, row, Actor.system(issue.company_id))

    @property
    def is_in_review(self) -> bool:
        issue = self.issue
        return issue.status == Status.IN_REVIEW and issue.has_changes and issue.project_id == self.project.id

    @property
    def is_checked(self) -> bool:
        return self.issue.is_checked or not self.project.check_command

    @property
    def is_pushed(self) -> bool:
        is_sent = self.row.pushed_at is not None and self.row.pushed == self.workspace.head
        return is_sent and self.is_checked and not self.issue.has_unsaved_files

    def passes_check(self, commit: str, why_not: str) -> bool:
        """Run the check on the issue's commit, or on a merge of it. A failure goes to its author."""
        workspace, head = self.workspace, self.workspace.head
        check = run_check(workspace, commit, lambda: self.is_superseded(head), approved=workspace.has_passed)
        record_check(self.system, issue=self.issue, workspace=workspace, head=head, check=check)
        if not check.passed:
            self.return_to_author(head, why_not, check.output)
        return check.passed

    def is_superseded(self, head: str) -> bool:
        is_wanted = actions.is_in_review(self.issue, head)
        release_connection()
        return not is_wanted or stopping.is_set()

    def return_to_author(self, head: str, why: str, evidence: str = "") -> None:
        actions.return_to_author(
            self.system, issue=self.issue, row=self.row, head=head, why=why, evidence=evidence
        )

    def stop(self, reason: str) -> None:
        actions.stop(self.system, issue=self.issue, reason=reason)
