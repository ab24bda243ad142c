import logging
from datetime import timedelta

from django.utils import timezone

from agents.models import Workspace
from agents.workspace.lifecycle import put_away
from agents.workspace.merging import awaiting_merge, merge_accepted
from company.celery import app, nudge
from company.errors import Refusal
from tasks.actions.endings import MERGE_JOB

log = logging.getLogger(__name__)

#: A process agent may still be in its folder for a moment after its issue has ended.
GRACE = timedelta(minutes=1)
PUT_AWAY_AT_ONCE = 50


@app.task(name=MERGE_JOB)
def merge(issue_id: str) -> None:
    merge_accepted(issue_id)


@app.task(name="agents.sweep_workspaces")
def sweep() -> None:
    """Make up for lost nudges, and remove the checkouts of issues that have ended."""
    for issue_id in dict(awaiting_merge().values_list("project", "id")).values():
        nudge(MERGE_JOB, issue_id)
    finished = Workspace.objects.filter(is_on_disk=True, issue__ended_at__lt=timezone.now() - GRACE)
    for workspace in finished.select_related("issue", "project").defer("diff")[:PUT_AWAY_AT_ONCE]:
        try:
            put_away(workspace)
        except (Refusal, OSError) as error:
            log.warning("The files of %s stay in %s: %s", workspace.issue, workspace.folder, error)
