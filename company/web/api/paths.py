"""From the ids in a path to rows, and to the actor in their company."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.db.models import Model

from company.access.actor import Actor
from company.access.queries import as_uuid, can_see
from company.core.errors import NotFound
from company.web.api.callers import Caller

L = TypeVar("L", bound=Callable[[str], Any])
_loaders: dict[type[Model], Callable[[str], Any]] = {}


def loads(model: type[Model]) -> Callable[[L], L]:
    """Use this function, from a path's text to a row or None, instead of a plain look-up by id."""

    def register(loader: L) -> L:
        _loaders[model] = loader
        return loader

    return register


def resolve(
    caller: Caller, texts: dict[str, str], types: dict[str, Any]
) -> tuple[Actor | None, dict[str, Any]]:
    """The first id decides the company. A row of a company that is not the caller's looks like none."""
    actor, values = None, {}
    for name, text in texts.items():
        kind = types.get(name, str)
        if name == "company":
            actor = _actor_in(caller, as_uuid(text), name)
        elif issubclass(kind, Model):
            values[name] = row = _load(kind, text)
            actor = actor or _actor_in(caller, row and row.company_id, name)
            if row is None or row.company_id != actor.company_id or not can_see(actor, row):
                raise _missing(name)
        elif kind is int:
            if not (text.isascii() and text.isdigit() and len(text) < 19):
                raise _missing(name)
            values[name] = int(text)
        else:
            values[name] = text
    return actor, values


def _load(model: type[Model], text: str) -> Any:
    if model in _loaders:
        return _loaders[model](text)
    return next(iter(model._default_manager.filter(pk=as_uuid(text))), None)


def _actor_in(caller: Caller, company_id: Any, name: str) -> Actor:
    try:
        if company_id:
            return caller.actor(company_id)
    except NotFound:
        pass
    raise _missing(name)


def _missing(name: str) -> NotFound:
    return NotFound(f"There is no such {name}.", field=name)
