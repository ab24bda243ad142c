"""For an issue that is taken up again: what was changed, and what the last run had found out."""

from uuid import UUID

from django.db.models import QuerySet

from agents.core.tokens import clip, tail
from agents.models import Run, Step
from agents.prompt.compose import source
from agents.prompt.context import Context
from agents.prompt.progress import digest
from agents.prompt.wording import mark_if_outside
from agents.workspace.branch import Branch
from agents.workspace.lifecycle import workspace_of
from company.core.errors import Refusal
from company.core.text import storable
from company.db.prepared import prepared

LAST_STEPS = 30


@source("Earlier work on this issue", place=75, weight=12)
def earlier_runs(context: Context, tokens: int) -> str:
    if context.is_reply:
        return ""
    run = next(iter(_last_run_on(context.issue.id)), None)
    if run is None:
        return ""
    parts = [f"The last run, by {run.agent}, ended with: {run.outcome}."]
    if changed := _changed_files(context):
        parts.append(f"Changed so far, and still in your files: {clip(', '.join(changed), tokens // 5)}")
    # A tainted run's words could carry planted instructions here. Another agent's may quote its own tools.
    if not run.tainted and run.agent_id == context.actor.member.id:
        parts.append(mark_if_outside(context, context.issue, _findings(run, tokens // 3)))
    return "\n".join(filter(None, parts))


@prepared
def _last_run_on(issue_id: UUID) -> QuerySet[Run]:
    ended = Run.objects.filter(issue=issue_id, kind=Run.Kind.WORK, finished_at__isnull=False)
    return ended.filter(model_calls__gt=0).select_related("agent__member").order_by("-created_at")[:1]


def _changed_files(context: Context) -> list[str]:
    workspace = workspace_of(context.issue)
    if workspace is None or not workspace.project:
        return []
    committed = [each["path"] for each in workspace.files] if context.issue.has_changes else []
    try:
        unsaved = Branch(workspace).worktree.changed_paths() if workspace.folder.exists() else []
    except Refusal:
        # Finishing reports why they cannot be committed.
        unsaved = []
    return sorted({*committed, *map(storable, unsaved)})


def _findings(run: Run, tokens: int) -> str:
    steps = run.steps.order_by("-number")
    summary = steps.filter(kind=Step.Kind.SUMMARY, data__has_key="request").exclude(text="").first()
    last = steps.filter(kind__in=[Step.Kind.MODEL, Step.Kind.TOOL]).exclude(text="")[:LAST_STEPS]
    parts = [f"Your summary then:\n{clip(summary.text, tokens)}"] if summary else []
    if lines := digest(list(last)[::-1]):
        parts.append(f"Your last steps then, which read_output no longer has:\n{tail(lines, tokens)}")
    return "\n".join(parts)
