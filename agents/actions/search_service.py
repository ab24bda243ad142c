"""Setting up the service through which a company's agents search the web."""

from typing import TypedDict, Unpack

from agents.models import SearchService
from agents.models.search import KEYLESS, PROVIDERS, UNLISTED
from company.access.actor import Actor, action
from company.access.network import clean_url
from company.actions.activity import record
from company.actions.secrets import delete_secret, save_secret
from company.core.errors import AgainstRule, Malformed


class SearchFields(TypedDict, total=False):
    provider: str
    api_base: str
    api_key: str
    #: Of one search, in the unit of `company.core.money`. None: as LiteLLM lists it.
    price: int | None


@action
def add_search_service(actor: Actor, **fields: Unpack[SearchFields]) -> SearchService:
    actor.require_owner("set up web search")
    if present := SearchService.objects.filter(company=actor.company_id).first():
        raise AgainstRule(f"Agents search with {present} already. Change that one.", field="provider")
    service = SearchService(company=actor.company)
    _fill(actor, service, fields)
    record(actor, "search.added", f"set up web search with {service}")
    return service


@action
def update_search_service(actor: Actor, *, service: SearchService, **fields: Unpack[SearchFields]) -> None:
    actor.require_owner("change web search")
    _fill(actor, service, fields)
    record(actor, "search.changed", f"changed web search, with {service}", fields=sorted(fields))


@action
def remove_search_service(actor: Actor, *, service: SearchService) -> None:
    actor.require_owner("remove web search")
    record(actor, "search.removed", f"removed web search with {service}")
    service.delete()
    if service.key:
        delete_secret(actor, secret=service.key, managed=True)


def _fill(actor: Actor, service: SearchService, fields: SearchFields) -> None:
    provider, key = fields.get("provider", service.provider), fields.get("api_key", "").strip()
    api_base, service.price = fields.get("api_base", service.api_base), fields.get("price", service.price)
    if provider not in PROVIDERS:
        raise Malformed(f"The provider must be one of {', '.join(PROVIDERS)}.", field="provider")
    name, is_moved = PROVIDERS[provider], (provider, api_base) != (service.provider, service.api_base)
    if api_base and is_moved:
        # LiteLLM cannot be made to check the address that it dials.
        actor.require_host("give web search an address")
        api_base = clean_url(actor, "apiBase", api_base)
    if provider == "searxng" and not api_base:
        raise Malformed("Give the address of your SearXNG server.", field="apiBase")
    if provider in UNLISTED and service.price is None:
        raise Malformed(f"{name}’s price is not listed. Give it; 0 is free.", field="price")
    if key.startswith(("os.environ/", "oidc/")):
        raise Malformed("Give the key itself.", field="apiKey")
    # A stored key is never sent to a new provider or address.
    if is_moved and not key and provider not in KEYLESS:
        raise Malformed(f"Give the key for {name}.", field="apiKey")
    outdated = service.key if is_moved and not key else None
    if key:
        service.key = save_secret(actor, name=f"search {service.id}", value=key, managed=True)
    service.provider, service.api_base, service.key = provider, api_base, None if outdated else service.key
    service.save()
    if outdated:
        delete_secret(actor, secret=outdated, managed=True)
