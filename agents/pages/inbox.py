"""The inbox: what needs me, each answered in place, then what is stuck elsewhere, and what is new."""

import re
from uuid import UUID

from django.contrib import messages
from django.db.models import Max, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from agents.actions.budgets import raise_budgets
from agents.actions.profiles import retry_profile
from agents.models import ModelProfile
from agents.needs.items import Kind, describe
from agents.needs.query import find_needs, updates_for
from agents.needs.stuck import except_listed, stuck_work
from agents.spend.shortfalls import shortfalls
from company.access.actor import Actor
from company.access.queries import find
from company.core.errors import Malformed
from company.core.money import parse_dollars
from company.models import Budget
from company.web.pages.forms import text_digest
from company.web.pages.frame import route
from tasks.actions.comments import reply_to_item
from tasks.actions.handover import answer_question, pass_on, take_over
from tasks.actions.inbox import dismiss
from tasks.models import InboxItem, Reason
from tasks.pages.activity import newest_first
from tasks.pages.fields import Choices, issue_fields, present
from tasks.queries import get_issue, open_items

SHOWN = 25


def show(request: HttpRequest, actor: Actor) -> HttpResponse:
    is_history = bool(request.GET.get("all"))
    items = actor.member.inbox.all() if is_history else updates_for(actor.member)
    context = newest_first(
        request, items.select_related("sender", "issue", "comment").defer("issue__description")
    )
    if is_history:
        return render(request, "agents/inbox.html", context | {"is_history": True})
    found = find_needs(actor.member)
    needs = describe(actor, found[:SHOWN])
    context |= {
        "needs": needs,
        "count": len(found),
        "stuck": except_listed(stuck_work(actor, SHOWN)[0], needs),
        "budgets": [] if any(need.kind == Kind.BUDGET for need in needs) else shortfalls(actor.company),
        "choices": Choices(actor),
        "last_readable": _readable(actor).aggregate(last=Max("id"))["last"],
    }
    return render(request, "agents/inbox.html", context)


def _readable(actor: Actor) -> QuerySet[InboxItem]:
    """What asks for no more than to be read."""
    return updates_for(actor.member) | open_items(actor.member).filter(reason=Reason.MENTION)


def mark_read(request: HttpRequest, actor: Actor) -> None:
    """One item, or those up to `last`, so that items that arrived after the page was drawn stay unread."""
    if "item" in request.POST:
        dismiss(actor, item_ids=[_item_id(request, "item")])
    else:
        read = _readable(actor).filter(id__lte=_item_id(request, "last"))
        dismiss(actor, item_ids=read.values_list("id", flat=True))


def _item_id(request: HttpRequest, name: str) -> int:
    if not re.fullmatch("[0-9]{1,18}", text := request.POST.get(name, "")):
        raise Malformed("Say which item of your inbox you mean.")
    return int(text)


def answer(request: HttpRequest, actor: Actor, name: str) -> None:
    issue = get_issue(actor, name)
    # The form has only a digest of the question that it showed.
    is_same = request.POST.get("seen-wait_reason") == text_digest(issue.wait_reason)
    question = issue.wait_reason if is_same else None
    answer_question(actor, issue=issue, body=request.POST.get("body", ""), question=question)


def reply(request: HttpRequest, actor: Actor) -> None:
    reply_to_item(actor, item_id=_item_id(request, "item"), body=request.POST.get("body", ""))


def assign(request: HttpRequest, actor: Actor, name: str) -> None:
    if not (assignee := issue_fields(actor, present(request.POST, "assignee")).get("assignee")):
        raise Malformed("Choose whom to assign it to.")
    pass_on(actor, issue=get_issue(actor, name), assignee=assignee, note=request.POST.get("note", "").strip())


def take_issue(request: HttpRequest, actor: Actor, name: str) -> None:
    issue = get_issue(actor, name)
    take_over(actor, issue=issue)
    messages.success(request, f"{issue} is yours now.")


def retry_model(request: HttpRequest, actor: Actor, id: UUID) -> None:
    retry_profile(actor, profile=find(actor, ModelProfile, id))
    messages.success(request, "The waiting runs will try the model again.")


def raise_limits(request: HttpRequest, actor: Actor) -> None:
    limits, tokens = {}, {}
    for name, text in request.POST.dict().items():
        unit, _, id = name.partition("-")
        if unit == "limit" and (limit := parse_dollars(text, "A new limit")) is not None:
            limits[find(actor, Budget, id).id] = limit
        elif unit == "tokens" and text:
            if not re.fullmatch("[0-9]{1,16}", text):
                raise Malformed("A limit in tokens must be a whole number.")
            tokens[find(actor, Budget, id).id] = int(text)
    first, *others = raise_budgets(actor, limits=limits, free_tokens_limits=tokens)
    messages.success(request, f"You have raised {f'{len(others) + 1} budgets' if others else first}.")


urlpatterns = [
    route("inbox", get=show, post=mark_read),
    route("attention", get=show),
    route("inbox/reply", name="inbox-reply", post=reply),
    route("issues/<name>/answer", name="issue-answer", post=answer),
    route("issues/<name>/pass-on", name="issue-pass-on", post=assign),
    route("issues/<name>/take-over", name="issue-take-over", post=take_issue),
    route("attention/models/<uuid:id>", name="model-retry", post=retry_model),
    route("attention/budgets", name="budgets-raise", post=raise_limits),
]
