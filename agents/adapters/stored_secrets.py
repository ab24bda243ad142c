"""Headers and environment variables of an agent or an MCP server, kept among the company's secrets."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from hashlib import sha256
from uuid import UUID

from company.access.actor import Actor
from company.access.masking import REDACTED
from company.access.vault import reveal
from company.actions.secrets import delete_secret, save_secret
from company.core.errors import Malformed, NotFound
from company.models import Company, Secret

_CREDENTIAL = re.compile(
    r"key|token|secret|passw|auth|cookie|credential|(database|redis)_url|(^|[_-])(pat|dsn|pass|pwd)$", re.I
)


def seal(actor: Actor, owner: UUID, values: Mapping[str, str], *, may_keep: bool = True) -> None:
    """Replace the owner's values. A value given as `REDACTED` keeps the stored one."""
    former = {secret.name: secret for secret in _secrets_of(actor.company_id, owner)}
    for name, value in values.items():
        stored = former.pop(_slot(owner, name), None)
        if value != REDACTED:
            save_secret(actor, name=_slot(owner, name), value=_label(name) + value, managed=True)
        elif not (stored and may_keep):
            raise Malformed(f"Give the value of {name}. A stored one is never sent to a new address.")
    for secret in former.values():
        delete_secret(actor, secret=secret, managed=True)


def masked(names: Iterable[str]) -> dict[str, str]:
    return dict.fromkeys(names, REDACTED)


def unseal(company: Company, owner: UUID, names: Iterable[str]) -> dict[str, str]:
    values = {}
    for name in names:
        stored = _revealed(company.id, company.secrets_version, owner).get(_slot(owner, name))
        if stored is None:
            raise NotFound(f"No value is stored for {name}. Set it again.")
        values[name] = stored.removeprefix(_label(name))
    return values


def _label(name: str) -> str:
    """A prefix for values that are no credentials, so that a word like `production` is not redacted."""
    return "" if _CREDENTIAL.search(name) else f"{name}="


def _slot(owner: UUID, name: str) -> str:
    return f"{owner} {name[:18]} {sha256(name.encode()).hexdigest()[:8]}"


def _secrets_of(company_id: UUID, owner: UUID) -> Iterable[Secret]:
    return Secret.objects.filter(company=company_id, is_managed=True, name__startswith=f"{owner} ")


@lru_cache(maxsize=4096)
def _revealed(company_id: UUID, secrets_version: int, owner: UUID) -> dict[str, str]:
    return {secret.name: reveal(secret) for secret in _secrets_of(company_id, owner)}
