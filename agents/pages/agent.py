"""One agent: what it is doing, what it has done, and its controls."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from agents.actions.agents import update_agent, wake_agent
from agents.actions.hiring import let_go
from agents.models import Agent, Run
from agents.pages.statuses import agent_statuses
from company.access.actor import Actor
from company.access.queries import as_uuid, find, live_keys
from company.actions.companies import set_paused
from company.actions.keys import create_agent_key, revoke_agent_key
from company.core.errors import Malformed, NotFound
from company.models import Budget
from company.web.pages.forms import once_per_form
from company.web.pages.frame import route
from tasks.models import ENDED, Status
from tasks.queries import PICKING_ORDER, in_sight_of

RUNS_SHOWN = 20
ISSUES_SHOWN = 6
_AGENTS = Agent.objects.select_related("member__role", "member__manager", "model")


def show(request: HttpRequest, actor: Actor, id: UUID, token: str = "") -> HttpResponse:
    agent = find(actor, _AGENTS, id)
    member, runs = (
        agent.member,
        agent.runs.filter(in_sight_of(actor.member)).select_related("issue").defer("issue__description"),
    )
    if last_seen := request.GET.get("before"):
        runs = runs.filter(created_at__lt=find(actor, Run, last_seen).created_at)
    shown = list(runs.order_by("-created_at")[: RUNS_SHOWN + 1])
    still_open = [status for status in Status if status not in (*ENDED, Status.BACKLOG)]
    issues = member.issues.filter(status__in=still_open).defer("description").order_by(*PICKING_ORDER)
    context = {
        "agent": agent,
        "member": member,
        "status": agent_statuses(actor.company, [member])[member.id],
        "budget": Budget.objects.get(pk=member.id),
        "issues": issues[:ISSUES_SHOWN],
        "runs": shown[:RUNS_SHOWN],
        "older": shown[RUNS_SHOWN - 1].id if len(shown) > RUNS_SHOWN else None,
        "keys": live_keys().filter(member=member, run_id=None).order_by("-created_at"),
        "token": token,
    }
    return render(request, "agents/team/agent.html", context)


def change(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse | None:
    agent = find(actor, _AGENTS, id)
    match request.POST.get("change"):
        case "wake":
            wake_agent(actor, agent=agent)
            messages.success(request, f"{agent} is looking for work. That is free if there is none.")
        case "pause" | "resume" as switch:
            set_paused(actor, agent=agent.member, paused=switch == "pause")
        case "draft" | "trust" as switch:
            update_agent(actor, agent=agent, draft_mode=switch == "draft")
        case "let-go":
            messages.success(request, f"{agent} has left. Its work is with {let_go(actor, agent=agent)}.")
        case "key":
            name = request.POST.get("name", "")
            token = once_per_form(request, lambda: create_agent_key(actor, agent=agent.member, name=name)[1])
            return show(request, actor, id, token)
        case "revoke":
            key = agent.member.keys.filter(pk__in=[as_uuid(request.POST.get("key"))]).first()
            if key is None:
                raise NotFound(f"{agent} has no such key.")
            revoke_agent_key(actor, key=key)
        case _:
            raise Malformed("There is no such change.")
    return None


urlpatterns = [route("agents/<uuid:id>", name="agent", get=show, post=change)]
