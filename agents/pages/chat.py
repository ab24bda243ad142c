"""A person's chat with an agent."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db import OperationalError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from agents.actions.chat import mark_read, send_message, stop_answer, why_no_chat
from agents.models import Agent, Charge, ChatMessage, Run
from agents.runs.chat import messages_in, pause_notice
from company.access.actor import Actor
from company.access.queries import ceo_of, colleagues, find
from company.models import Member
from company.web.pages.frame import route
from tasks.actions.chats import chat_id
from tasks.models import Approval, Attachment

MESSAGES_SHOWN = 60
AGENTS_OFFERED = 30
OPENERS = ["What happened, what is stuck and what did it cost?", "What needs me?", "What is being worked on?"]
_AGENTS = Agent.objects.select_related("member__role", "member__company")


def show_first(request: HttpRequest, actor: Actor) -> HttpResponse:
    agents = colleagues(actor.company_id).filter(kind=Member.Kind.AGENT).order_by("created_at")
    if first := ceo_of(actor.company_id) or agents.first():
        return show(request, actor, first.id)
    return render(request, "agents/chat/nobody.html")


def show(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    agent = find(actor, _AGENTS, id)
    chat, before = chat_id(actor.member.id, agent.pk), request.GET.get("before", "")
    messages = messages_in(chat).select_related("author")
    if is_history := before.isascii() and before.isdigit():
        messages = messages.filter(number__lt=int(before[:9]))
    else:
        # The chat must open on a full disk too.
        with suppress(OperationalError):
            mark_read(actor, agent=agent)
    shown = list(messages.reverse()[:MESSAGES_SHOWN])[::-1]
    files = Attachment.objects.in_bulk([id for message in shown for id in message.attachment_ids])
    costs: dict[Any, int] = dict(
        Run.objects.filter(pk__in={message.run_id for message in shown}).values_list("id", "cost")
    )
    others = colleagues(actor.company_id).filter(kind=Member.Kind.AGENT).exclude(pk=agent.pk)
    context = {
        "agent": agent,
        "member": agent.member,
        "others": others.select_related("role").order_by("created_at")[:AGENTS_OFFERED],
        "lines": [
            (
                each,
                [files[id] for id in map(UUID, each.attachment_ids) if id in files],
                costs.get(each.run_id),
            )
            for each in shown
        ],
        "older": shown[0].number if shown and shown[0].number > 1 else None,
        "is_history": is_history,
        "approvals": Approval.objects.filter(issue=chat, status=Approval.Status.PENDING),
        "why_no_chat": why_no_chat(agent),
        "openers": OPENERS,
    }
    return render(request, "agents/chat/page.html", context | _progress(actor, agent))


def show_answer(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    """The answer as far as it is written. The page polls this, so no thread waits for the model."""
    return render(request, "agents/chat/answer.html", _progress(actor, find(actor, _AGENTS, id)))


def _progress(actor: Actor, agent: Agent) -> dict[str, Any]:
    chat = chat_id(actor.member.id, agent.pk)
    run = Run.objects.filter(agent=agent, issue=chat, finished_at=None).first()
    is_open = bool(run) or ChatMessage.objects.filter(waits_for=agent.pk, issue=chat).exists()
    is_held_up = pause_notice(agent.member) or (run and run.status == Run.Status.PARKED)
    calls = Charge.objects.filter(run=run, state=Charge.State.RESERVED) if run else Charge.objects.none()
    return {
        "member": agent.member,
        "last": messages_in(chat).values_list("number", flat=True).last() or 0,
        "is_open": is_open,
        "is_answering": is_open and not is_held_up and agent.member.is_active,
        "draft": calls.values_list("preview", flat=True).first(),
    }


def send(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse | None:
    body, files = request.POST.get("body", ""), request.FILES.getlist("files")
    send_message(actor, agent=find(actor, Agent, id), body=body, files=files)
    return redirect("chat-with", actor.company.issue_prefix, id) if "from-history" in request.POST else None


def stop(request: HttpRequest, actor: Actor, id: UUID) -> None:
    stop_answer(actor, agent=find(actor, Agent, id))


urlpatterns = [
    route("chat", get=show_first),
    route("chat/<uuid:id>", name="chat-with", get=show, post=send),
    route("chat/<uuid:id>/answer", name="chat-answer", get=show_answer),
    route("chat/<uuid:id>/stop", name="chat-stop", post=stop),
]
