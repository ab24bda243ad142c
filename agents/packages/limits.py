"""Budgets and settings under `metadata.pulseboard`, in both directions."""

import re
from typing import Any

from django.db.models import Model

from agents.packages.documents import Fields
from company.core.money import parse_dollars, to_dollars

#: The model's field for each key. A key that ends in Usd is money.
COMPANY_SETTINGS = {"draftMode": "draft_mode", "approvesPlans": "approves_plans", "treeCapUsd": "tree_cap"}
AGENT_SETTINGS = {
    "concurrency": "concurrency",
    "runCapUsd": "run_cap",
    "maxModelCalls": "max_model_calls",
    "maxRunSeconds": "max_run_seconds",
    "heartbeatSeconds": "heartbeat_seconds",
}
_FLAGS = ("draftMode", "approvesPlans")


def amount_in(fields: Fields, key: str) -> int | None:
    with fields.locating_errors(key):
        return parse_dollars(fields.text(key), key)


def settings_in(fields: Fields, settings: dict[str, str]) -> dict[str, Any]:
    return {name: _read(fields, key) for key, name in settings.items() if fields.text(key)}


def _read(fields: Fields, key: str) -> int | bool | None:
    if key in _FLAGS:
        return fields.flag(key)
    if key.endswith("Usd"):
        return amount_in(fields, key)
    if not re.fullmatch("[0-9]{1,10}", fields.text(key)):
        raise fields.fault(key, f"{key} must be a whole number.")
    return int(fields.text(key))


def dollars(amount: int) -> str:
    """As text, which YAML keeps exact."""
    return f"{to_dollars(amount):f}"


def settings_of(row: Model, settings: dict[str, str], **defaults: Any) -> dict[str, Any]:
    """Those that differ from what an import would give the row: these defaults, then its model's."""
    plain = type(row)(**defaults)
    values = {
        key: getattr(row, name)
        for key, name in settings.items()
        if getattr(row, name) != getattr(plain, name)
    }
    return {key: dollars(value) if key.endswith("Usd") else value for key, value in values.items()}
