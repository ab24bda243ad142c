"""The rules for what a project's or a company's commands may reach, and for their variables."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

from company.access.actor import Actor
from company.access.network import private_among
from company.core.errors import Malformed, TooLarge
from company.core.hosts import Host
from company.core.text import clean_text, shorten
from company.db.unlocked import unlocked
from company.models import CommandSettings

MOST_HOSTS = 200
VARIABLES_LENGTH = 30_000
_VARIABLE = re.compile(r"(?:export\s+)?([A-Za-z_][A-Za-z0-9_]*)\s*=(.*)")
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "no_proxy")


class CommandFields(TypedDict, total=False):
    """Lists and mappings come from programs. Forms send the same as lines of text."""

    installs_packages: bool
    allowed_hosts: str | list[str]
    #: In place of `allowed_hosts`, for a list that a stranger wrote: none may lead to a private address.
    public_hosts: list[str]
    variables: str | Mapping[str, str]


def changed_settings(actor: Actor, row: CommandSettings, fields: CommandFields) -> dict[str, Any]:
    """The values to store, for those of the fields that differ from the row's."""
    values: dict[str, Any] = {"installs_packages": fields.get("installs_packages", row.installs_packages)}
    if "variables" in fields:
        values["variables"] = _clean_variables(fields["variables"])
    if "public_hosts" in fields:
        values |= with_hosts(actor, row, _clean_hosts(fields["public_hosts"]), private=())
    if "allowed_hosts" in fields:
        hosts = _clean_hosts(fields["allowed_hosts"])
        added = tuple(host for host in hosts if str(host) not in row.host_names)
        values |= with_hosts(actor, row, hosts, private=unlocked(private_among, added) if added else ())
    changed = {name: value for name, value in values.items() if value != getattr(row, name)}
    if changed:
        actor.require_owner("decide what commands may reach, or their variables")
    return changed


def with_hosts(
    actor: Actor, row: CommandSettings, hosts: Iterable[Host], *, private: Iterable[Host]
) -> dict[str, str]:
    """`private` has those of the hosts that may from now on lead to a private address."""
    names, granted = list(map(str, _distinct(hosts))), list(map(str, private))
    if granted:
        actor.require_host(f"allow {granted[0]}, which is on a private network")
    granted += row.private_hosts.split()
    return {
        "allowed_hosts": "\n".join(names),
        "private_hosts": "\n".join(name for name in names if name in granted),
    }


def _clean_hosts(given: str | list[str]) -> list[Host]:
    text = clean_text("allowedHosts", given if isinstance(given, str) else "\n".join(given))
    entries = text.lstrip("\ufeff").replace(",", " ").split()
    return _distinct(Host.parse(entry, "allowedHosts") for entry in entries)


def _distinct(hosts: Iterable[Host]) -> list[Host]:
    if len(distinct := list(dict.fromkeys(hosts))) > MOST_HOSTS:
        raise TooLarge(f"allowedHosts has room for {MOST_HOSTS} hosts.", field="allowedHosts")
    return distinct


def _clean_variables(given: str | Mapping[str, str]) -> str:
    if isinstance(given, str):
        lines = map(str.strip, given.lstrip("\ufeff").split("\n"))
        given = dict(_assignment(line) for line in lines if line and not line.startswith("#"))
    for name, value in given.items():
        if not (name.isascii() and name.isidentifier()):
            raise Malformed(f"variables cannot have the name “{shorten(name, 80)}”.", field="variables")
        if name == "HOME" or name.lower() in _PROXY_VARIABLES:
            raise Malformed(f"variables cannot have {name}, which the sandbox sets.", field="variables")
        if "\n" in value or "\r" in value:
            raise Malformed(f"variables cannot have a line break in {name}.", field="variables")
    text = "\n".join(f"{name}={value}" for name, value in given.items())
    return clean_text("variables", text, limit=VARIABLES_LENGTH)


def _assignment(line: str) -> tuple[str, str]:
    if not (found := _VARIABLE.fullmatch(line)):
        message = f"variables needs NAME=value on each line, and has “{shorten(line, 80)}”."
        raise Malformed(message, field="variables")
    value = found[2].strip()
    # As in a .env file, from which people paste these lines.
    quoted = re.fullmatch(r""""([^"]*)"|'([^']*)'""", value)
    return found[1], value[1:-1] if quoted else value
