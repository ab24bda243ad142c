"""One paid web search through LiteLLM: reserve, search, settle."""

from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any

from django.utils import timezone

from agents.core.background import Stopped, in_background, wait_for
from agents.core.process import ON_REQUEST, Poll
from agents.llm import exchange as exchanges
from agents.llm.client import load_litellm
from agents.llm.exchange import Exchange
from agents.llm.pricing import listing_of
from agents.llm.watching import RESERVATION_MARGIN_SECONDS
from agents.models import Charge, Run, SearchService, Step
from agents.spend.reservations import BudgetExceeded, reserve, settle
from company.access.actor import Actor, action
from company.access.policy import Paused
from company.access.vault import redact, reveal
from company.core.errors import AgainstRule
from company.core.money import from_dollars, in_words
from company.core.text import shorten
from company.db.rows import insert, load, store
from company.models.lock import company_transaction
from tasks.actions.inbox import alert
from tasks.models import Issue

RESULTS = 8
SECONDS = 45
REPLY_BYTES = 8 * 2**20
#: The name of the step that books a search.
SEARCH = "search"
# A bad key, an empty account or a plan's limit.
_NEEDS_A_PERSON = (401, 402, 403, 432, 433)


@dataclass(frozen=True)
class Hit:
    title: str
    url: str
    snippet: str
    date: str


def search(actor: Actor, issue: Issue, service: SearchService, query: str, should_stop: Poll) -> list[Hit]:
    key = reveal(service.key) if service.key else ""
    if service.key and not key:
        # LiteLLM would fall back on a key in the server's environment.
        raise AgainstRule("The search service's key was lost with the server's secret key.")
    request = {
        "search_provider": service.provider,
        "api_key": key or None,
        "api_base": service.api_base or None,
    }
    load_litellm()
    charge = _reserve(actor, issue=issue, service=service, price=price_of(service))
    exchange, amount = Exchange(REPLY_BYTES), None
    try:
        hits = wait_for(in_background(partial(_ask, exchange, query, request)), SECONDS, should_stop)
        amount = charge.reserved
        return hits
    except Stopped:
        raise Paused(f"The search was broken off, because {ON_REQUEST}.") from None
    except TimeoutError:
        raise AgainstRule(f"{service} gave no answer within {SECONDS} seconds.") from None
    except Exception as error:
        if exchange.status >= 300 or not exchange.was_attempted or _is_unconnected(error):
            amount = 0
        raise _failure(actor, service, exchange, error) from None
    finally:
        exchange.hung_up.set()
        _settle(charge, service, amount)


def price_of(service: SearchService) -> int:
    if service.price is not None:
        return service.price
    listing = listing_of(f"{service.provider}/search")
    for tier in [listing, *listing.get("tiered_pricing", [])]:
        if "input_cost_per_query" in tier and tier.get("max_results_range", [RESULTS])[-1] >= RESULTS:
            return from_dollars(tier["input_cost_per_query"])
    raise AgainstRule(
        f"The price of a search with {service} is not known. An owner must set it in the admin."
    )


@action
def _reserve(actor: Actor, *, issue: Issue, service: SearchService, price: int) -> Charge:
    """An agent can go on without a search, so a short budget refuses it and does not park the run."""
    run = load(Run, actor.run_id) if actor.run_id else None
    if run and price and run.cost + price > run.agent.run_cap:
        raise AgainstRule(f"A search would take this run past its cap of {in_words(run.agent.run_cap)}.")
    lasts, name = timedelta(seconds=SECONDS + RESERVATION_MARGIN_SECONDS), f"{service.provider}/search"
    try:
        return reserve(actor.member, issue, run=run, amount=price, model_name=name, lasts=lasts)
    except BudgetExceeded as short:
        raise AgainstRule(f"There is no money for a search: {short}.") from None


def _ask(exchange: Exchange, query: str, request: dict[str, Any]) -> list[Hit]:
    exchanges.current.set(exchange)
    try:
        found = load_litellm().search(query=query, max_results=RESULTS, timeout=SECONDS, **request)
    finally:
        exchange.close()
    return [Hit(each.title, each.url, each.snippet, each.date or "") for each in found.results[:RESULTS]]


def _is_unconnected(error: BaseException | None) -> bool:
    return error is not None and (
        type(error).__name__.startswith("Connect") or _is_unconnected(error.__context__)
    )


def _failure(actor: Actor, service: SearchService, exchange: Exchange, error: Exception) -> AgainstRule:
    said = exchange.error or str(error).partition("\nTraceback")[0]
    cause = f"It answered {exchange.status}: " * (exchange.status >= 300) + redact(actor.company, said)
    message = f"The search with {service} failed. {shorten(' '.join(cause.split()), 300)}"
    if exchange.status in _NEEDS_A_PERSON:
        text = f"Agents cannot search the web: {service} answers {exchange.status}. See to its key and plan."
        alert(actor.company_id, text, key=f"search:{service.id}:{timezone.now():%Y%m%d}")
    return AgainstRule(message)


def _settle(charge: Charge, service: SearchService, amount: int | None) -> None:
    """Also if the run has ended meanwhile. The step is there so that a run's steps add up to its cost."""
    with company_transaction(charge.company_id):
        settle(charge, amount)
        if charge.run_id and charge.amount:
            run = load(Run, charge.run_id)
            store(run, step_count=run.step_count + 1)
            text = f"Paid for a search with {service}" + (
                ", though no answer came." if amount is None else "."
            )
            insert(
                Step(
                    run=run,
                    number=run.step_count,
                    kind=Step.Kind.NOTE,
                    name=SEARCH,
                    text=text,
                    cost=charge.amount,
                )
            )
