from contextlib import suppress
from datetime import timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from agents.models import Workspace
from agents.workspace.merge_queue import awaiting_merge
from agents.workspace.merging import merge_accepted
from agents.workspace.preparing import PREPARE_JOB, prepare
from agents.workspace.repository import REFRESH_JOB, Repository
from agents.workspace.saving import keep_work, remove_checkout
from agents.workspace.warm import store
from agents.workspace.warm.building import SNAPSHOT_JOB, make_snapshot
from company.actions import sweeps
from company.actions.sweeps import watched
from company.celery import app, enqueue
from company.core.errors import Refusal
from company.core.threads import stopping
from company.db.transactions import release_connection
from tasks.actions.delivery import SAVE_JOB
from tasks.actions.finishing import MERGE_JOB
from tasks.models import Issue, Project, Status

#: A process agent may still be in its folder for a moment after its issue has ended.
GRACE = timedelta(minutes=1)
SWEEP_BATCH = 50


def save(issue_id: str) -> None:
    for unsaved in _left_unsaved().filter(pk=issue_id).values_list("id", flat=True):
        keep_work(unsaved)


def _left_unsaved() -> QuerySet[Issue]:
    failed = Workspace.objects.filter(issue=OuterRef("pk")).exclude(save_fault="")
    return Issue.objects.filter(~Exists(failed), has_unsaved_files=True).exclude(status=Status.IN_PROGRESS)


def refresh(project_id: str) -> None:
    # The project's page and an alert say what is wrong.
    with suppress(Refusal):
        Repository(Project.objects.get(pk=project_id)).refresh()


def snapshot(project_id: str) -> None:
    project = Project.objects.filter(pk=project_id, company__paused=False)

    def should_stop() -> bool:
        is_wanted = project.exists()
        release_connection()
        return stopping.is_set() or not is_wanted

    for each in project.all():
        make_snapshot(Repository(each), should_stop, waits=False)


def sweep() -> None:
    """Enqueue jobs that were lost, and remove the checkouts of issues that have ended and old snapshots."""
    for issue_id in dict(awaiting_merge().values_list("project", "id")).values():
        enqueue(MERGE_JOB, issue_id)
    for issue_id in _left_unsaved().values_list("id", flat=True)[:SWEEP_BATCH]:
        enqueue(SAVE_JOB, issue_id)
    # Look again at sources with a problem, since a person may have restored their branch.
    for project_id in Project.objects.exclude(source_problem="").values_list("id", flat=True):
        enqueue(REFRESH_JOB, project_id)
    finished = Workspace.objects.filter(is_on_disk=True, issue__ended_at__lt=timezone.now() - GRACE)
    sweeps.sweep(
        "remove an ended issue's files",
        finished.select_related("issue", "project").defer("diff"),
        remove_checkout,
        locked=False,
        company="issue__company",
        most=SWEEP_BATCH,
    )
    store.prune()


app.task(name=MERGE_JOB)(watched("merge accepted work", merge_accepted, Issue))
app.task(name=SAVE_JOB)(watched("commit an issue's files", save, Issue))
app.task(name=REFRESH_JOB)(watched("read a project's repository", refresh, Project))
app.task(name=SNAPSHOT_JOB)(watched("set a project up ahead", snapshot, Project))
app.task(name=PREPARE_JOB)(prepare)
app.task(name="agents.sweep_workspaces")(watched("look after workspaces", sweep))
