"""What people do to runs."""

from agents.models import Run
from agents.runs.outcomes import resume_parked, stop
from company.access.actor import Actor, action
from company.core.errors import AgainstRule
from tasks.actions.chats import record_on
from tasks.actions.handover import unblock
from tasks.actions.moves import move
from tasks.models import Issue, Status, Wait
from tasks.queries import open_items


@action
def stop_run(actor: Actor, *, run: Run) -> None:
    """End a run. What its agent owed on the issue waits for the person who stopped it."""
    actor.require_person("stop a run")
    if run.finished_at:
        raise AgainstRule("This run has ended already.")
    record_on(actor, run.issue, "run.stopped", f"stopped {run}")
    stop(actor, run)
    # News that the run had not seen would start a reply run at once. It stays open for a retry.
    open_items(run.agent_id).filter(issue=run.issue_id, shown_to=None).update(shown_to=run.id)


@action
def retry(actor: Actor, *, issue: Issue) -> None:
    """Let failed, stopped or deferred work go on now."""
    actor.require_person("retry work")
    if issue.status == Status.BLOCKED:
        unblock(actor, issue=issue)
    elif issue.waits_for == Wait.MERGE and issue.waits_on_id:
        move(actor, issue, Status.IN_REVIEW, waits_for=Wait.MERGE)
    elif not resume_parked(Run.objects.filter(issue=issue).exclude(parked_for=Wait.APPROVAL)):
        raise AgainstRule(f"{issue} has no stopped work to retry.")
