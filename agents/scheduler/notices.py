"""Clears the notices whose cause has gone, whoever or whatever has ended it."""

from collections.abc import Callable
from uuid import UUID

from django.utils import timezone

from agents.models import Agent, Charge, ForgeLink, ModelProfile, Run, SearchService
from agents.scheduler.tick import LONG_WAIT
from agents.spend.alerts import alert_key
from company.actions.sweeps import lasting_failures, sweep
from company.db.rows import store
from company.models import Bot, Budget, Member
from company.models.lock import company_transaction
from tasks.actions.projects import SOURCE_STOPPED
from tasks.intake.events import STUCK
from tasks.models import InboxItem, Project, Reason, Status, Wait
from tasks.models.inbox import ANSWERABLE
from tasks.models.intake import Event, Source
from tasks.queries import claimable_by, open_items, ready_issues
from tasks.rules import limits


def clear_outdated() -> None:
    people = Member.objects.filter(kind=Member.Kind.PERSON, is_active=True)
    alerts = InboxItem.objects.filter(member__in=people, reason=Reason.ALERT, handled_at=None)
    of_a_state = alerts.filter(key__regex=f"^({'|'.join(_STILL_HOLDS)}):")
    sweep("clear an outdated alert", of_a_state, _clear_alert, locked=False)
    holding_back = Member.objects.filter(kind=Member.Kind.AGENT).exclude(idle_reason="")
    sweep("clear an agent's reason to hold back", holding_back, _clear_idle_reason, locked=False)


def _clear_alert(item: InboxItem) -> None:
    kind, *parts = str(item.key).split(":")
    if not _STILL_HOLDS[kind](item, *parts):
        with company_transaction(item.company_id):
            store(item, handled_at=timezone.now())


def _clear_idle_reason(agent: Member) -> None:
    # Looked at without the lock first, since taking it makes every open page load again.
    if not _has_work(agent):
        with company_transaction(agent.company_id):
            if not _has_work(agent):
                store(agent, idle_reason="")


def _has_work(agent: Member) -> bool:
    issues = ready_issues().filter(claimable_by(agent), company=agent.company_id)
    return issues.exists() or open_items(agent).filter(reason__in=ANSWERABLE, shown_to=None).exists()


def _budget_is_short(item: InboxItem, id: str, *parts: str) -> bool:
    budget, level = Budget.objects.filter(pk=id).first(), parts[-1]
    if budget is None or level == "low":
        return bool(budget and budget.is_low)
    return budget.is_used_up or item.key == alert_key(budget, level)


def _model_has_incident(item: InboxItem, *_: str) -> bool:
    incidents = ModelProfile.objects.filter(company=item.company_id).values_list("incident", flat=True)
    return any(incident and incident in item.text for incident in incidents)


def _model_is_silent(item: InboxItem, id: str, *_: str) -> bool:
    name = ModelProfile.objects.filter(pk=id).values_list("model", flat=True).first()
    since = Charge.objects.filter(company=item.company_id, created_at__gt=item.created_at)
    return name is not None and not since.filter(model_name=name, input_tokens__gt=0).exists()


def _model_keeps_failing(item: InboxItem, id: str, *_: str) -> bool:
    return ModelProfile.objects.filter(pk=id, failures__gt=0).exists()


def _agent_keeps_failing(item: InboxItem, id: str, *_: str) -> bool:
    return Run.objects.filter(agent=UUID(id), finished_at=None, deferrals__gt=0).exists()


def _search_is_refused(item: InboxItem, id: str, *_: str) -> bool:
    service = SearchService.objects.filter(pk=id).first()
    since = Charge.objects.filter(company=item.company_id, created_at__gt=item.created_at, amount__gt=0)
    return service is not None and not since.filter(model_name=f"{service.provider}/search").exists()


def _plan_is_at_its_limit(item: InboxItem, id: str, *_: str) -> bool:
    return Run.objects.filter(agent=UUID(id), finished_at=None, parked_for=Wait.QUOTA).exists()


def _agent_lacks_model(item: InboxItem, *_: str) -> bool:
    agents = Agent.objects.filter(company=item.company_id, member__is_active=True)
    return agents.filter(adapter=Agent.Adapter.LLM, model=None).exists()


def _bot_is_deaf(item: InboxItem, id: str, *_: str) -> bool:
    return Bot.objects.filter(pk=id).exclude(problem="").exists()


def _agents_queue(item: InboxItem, *_: str) -> bool:
    return Member.objects.filter(company=item.company_id, wake_at__lt=timezone.now() - LONG_WAIT).exists()


def _project_is_stopped(item: InboxItem, id: str, *_: str) -> bool:
    # The same kind of key is on warnings about a project whose work goes on.
    return SOURCE_STOPPED not in item.text or Project.objects.filter(pk=id, source_problem=item.text).exists()


def _source_is_silent(item: InboxItem, id: str, *_: str) -> bool:
    latest = (
        Event.objects.filter(source=UUID(id)).order_by("-id").values_list("received_at", flat=True).first()
    )
    return Source.objects.filter(pk=id, enabled=True).exists() and not (latest and latest > item.created_at)


def _events_are_stuck(item: InboxItem, *_: str) -> bool:
    return Event.objects.filter(company=item.company_id, state__in=STUCK).exists()


def _work_is_unmerged(item: InboxItem, *_: str) -> bool:
    return bool(item.issue and item.issue.status == Status.DONE and item.issue.has_unmerged_work)


def _agents_are_silenced(item: InboxItem, *_: str) -> bool:
    return bool(item.issue and item.issue.agent_turns > limits.AGENT_TURNS)


def _job_keeps_failing(item: InboxItem, _: str, __: str, *purpose: str) -> bool:
    return lasting_failures().filter(company=item.company_id, purpose=":".join(purpose)).exists()


def _forge_has_problem(item: InboxItem, id: str, *_: str) -> bool:
    return ForgeLink.objects.filter(project=UUID(id)).exclude(problem="").exclude(project__forge="").exists()


#: By the first part of an alert's key. Other alerts tell of events, and stay until they are read.
_STILL_HOLDS: dict[str, Callable[..., bool]] = {
    "budget": _budget_is_short,
    "incident": _model_has_incident,
    "breaker": _model_keeps_failing,
    "deferred": _agent_keeps_failing,
    "fallback": _model_is_silent,
    "search": _search_is_refused,
    "no model": _agent_lacks_model,
    "bot": _bot_is_deaf,
    "quota": _plan_is_at_its_limit,
    "queue": _agents_queue,
    "source": _project_is_stopped,
    "forge": _forge_has_problem,
    "silent": _source_is_silent,
    "event": _events_are_stuck,
    "unmerged": _work_is_unmerged,
    "failing": _job_keeps_failing,
    "turns": _agents_are_silenced,
}
