"""The sandbox that a project's settings give to commands in a workspace."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from agents.core.process import Poll
from agents.models import Workspace
from agents.workspace import sandbox
from agents.workspace.attachments import copy_attachments
from agents.workspace.branch import Branch
from agents.workspace.network.policy import Policy
from agents.workspace.repository import INTEGRATION
from agents.workspace.sandbox import Sandbox
from agents.workspace.worktree import export, remove
from company.access.actor import Actor
from company.access.vault import reveal
from company.db.prepared import prepared
from company.db.rows import load
from company.db.transactions import release_connection
from company.models import Company
from company.models.lock import company_transaction
from tasks.actions.checkout import renew_leases
from tasks.models import Approval, Issue, Project
from tasks.rules.limits import KEY_LEASE

_NO_SANDBOX = (
    "No sandbox works here, so this would run on the server itself. The instance's owner must agree."
)


def command_approval_reason(project: Project | None) -> str:
    """Why each command needs approval. Empty if it does not."""
    return "" if (project and project.is_trusted) or not sandbox.fault() else _NO_SANDBOX


def check_approval_reason(project: Project | None) -> str:
    if not (project and project.check_command and (why := command_approval_reason(project))):
        return ""
    return f"Finishing runs `{project.check_command}` on the agent's code, now and at the merge. {why}"


def may_use_host(actor: Actor) -> bool:
    """Whether the instance's owner has approved this call, knowing that it would run with no sandbox."""
    approval = load(Approval, actor.approval_id) if actor.approval_id else None
    if not (approval and approval.decided_by and _NO_SANDBOX in approval.payload["why"]):
        return False
    return Actor(approval.decided_by).is_host


def sandbox_for(workspace: Workspace, *, approved: bool = False, extra_hosts: Sequence[str] = ()) -> Sandbox:
    copy_attachments(workspace)
    readable = [workspace.attachments, workspace.git_dir, *Branch(workspace).worktree.borrowed]
    owner = workspace.project or load(Company, workspace.issue.company_id)
    policy = Policy(owner, run_of(workspace), extra_hosts)
    return _sandbox(policy, workspace.folder, workspace.home, readable, approved=approved)


def run_of(workspace: Workspace) -> UUID | None:
    return workspace.copy_for or workspace.issue.holder


@contextmanager
def clean_checkout(
    policy: Policy, commit: str, place: Path, alternates: list[Path], *, approved: bool = False
) -> Iterator[Sandbox]:
    """A sandbox with one commit's files and an empty home folder, which are removed afterwards."""
    remove(place)
    try:
        (home := place / "home").mkdir(parents=True)
        worktree = export(commit, place, INTEGRATION, alternates)
        yield _sandbox(
            policy, worktree.folder, home, [worktree.git_dir, *worktree.borrowed], approved=approved
        )
    finally:
        remove(place)


def _sandbox(policy: Policy, folder: Path, home: Path, readable: list[Path], *, approved: bool) -> Sandbox:
    project = policy.owner if isinstance(policy.owner, Project) else None
    # With every public host open a secret could go anywhere. Its name stays, since scripts insist on that.
    secrets = {
        secret.name: reveal(secret) if policy.learnt is None else "withheld"
        for secret in (project.secrets.all() if project else ())
    }
    box = Sandbox(
        folder,
        writable=[home],
        readable=[*readable, *([folder / ".git"] if project else [])],
        env=policy.owner.environment | secrets | {"HOME": str(home)},
        network=bool(project and project.allows_network),
        trusted=approved or bool(project and project.is_trusted),
        company_id=policy.company_id,
    )
    return policy.apply(box, home)


def stop_switch(actor: Actor, issue: Issue) -> Poll:
    """True once the holder is paused or has lost the issue. Until then it renews a key's lease."""

    def should_stop() -> bool:
        lease_ends = _lease_if_able(issue.id, actor.member.id, actor.holder)
        ends_soon = any(end and end < timezone.now() + KEY_LEASE / 2 for end in lease_ends)
        if ends_soon and actor.holder and not actor.run_id:
            with company_transaction(actor.company_id):
                renew_leases([actor.holder], KEY_LEASE)
        release_connection()
        return not lease_ends

    return should_stop


@prepared
def _lease_if_able(issue_id: UUID, member_id: UUID, holder: UUID | None) -> QuerySet[Issue, datetime | None]:
    held = Issue.objects.filter(pk=issue_id, assignee=member_id, holder=holder)
    return held.filter(assignee__paused=False, company__paused=False).values_list(
        "lease_expires_at", flat=True
    )
