"""The fields that set up an outside agent. Together they are its `adapterConfig`."""

import shlex
from typing import Any

from django import forms
from pydantic.alias_generators import to_camel
from unfold.widgets import (
    UnfoldAdminDecimalFieldWidget,
    UnfoldAdminIntegerFieldWidget,
    UnfoldAdminSelectWidget,
    UnfoldAdminTextareaWidget,
    UnfoldAdminTextInputWidget,
)

from agents.adapters.presets import CODING_AGENTS
from agents.admin.lines import SEALED, as_lines, pairs_in, words_in
from agents.models import Agent, ModelProfile
from company.core.errors import Refusal
from company.web.admin.forms import ActionForm

_OF_PROGRAM = (
    *("preset", "command", "args", "env", "fallback_model_id", "readable", "sign_in_folder"),
    *("input_usd_per_mtok", "output_usd_per_mtok"),
)
_OF_SERVICE = ("url", "headers", "secret")
_OF_BOTH = ("timeout_seconds", "max_cost_usd")
_FIELDS_OF: dict[str, tuple[str, ...]] = {
    Agent.Adapter.PROCESS: (*_OF_PROGRAM, *_OF_BOTH),
    Agent.Adapter.HTTP: (*_OF_SERVICE, *_OF_BOTH),
}
FIELDS = (*_OF_PROGRAM, *_OF_SERVICE, *_OF_BOTH)
#: For the page's script, which shows only the fields of the chosen kind.
SHOWN_WHEN = {
    name: " || ".join(f"adapter == '{kind}'" for kind, own in _FIELDS_OF.items() if name in own)
    for name in FIELDS
}
_PRESETS = [
    ("", "None: a command of your own"),
    *((name, preset.title) for name, preset in CODING_AGENTS.items()),
    ("acp", "Any that speaks the Agent Client Protocol"),
]


def _line(label: str, help_text: str) -> forms.CharField:
    return forms.CharField(
        label=label, help_text=help_text, required=False, widget=UnfoldAdminTextInputWidget
    )


def _lines(label: str, help_text: str) -> forms.CharField:
    widget = UnfoldAdminTextareaWidget({"rows": 2})
    return forms.CharField(label=label, help_text=help_text, required=False, widget=widget)


def _dollars(label: str, help_text: str = "") -> forms.FloatField:
    return forms.FloatField(
        label=label, help_text=help_text, required=False, min_value=0, widget=UnfoldAdminDecimalFieldWidget
    )


class OutsideForm(ActionForm):
    preset = forms.ChoiceField(
        choices=_PRESETS,
        label="Coding agent",
        required=False,
        widget=UnfoldAdminSelectWidget,
        help_text="It calls the model chosen above, within its budgets. With none, it uses the subscription "
        "that “pulseboard signin” has signed it in to.",
    )
    command = _line("Command", "Left empty: the coding agent's usual one.")
    args = _lines("Arguments", "As you would type them in a shell. They follow the coding agent's own.")
    env = _lines("Variables", SEALED)
    fallback_model_id = forms.ModelChoiceField(
        ModelProfile.objects.order_by("name"),
        label="At its plan's limit",
        required=False,
        widget=UnfoldAdminSelectWidget,
        empty_label="Wait for the reset",
        help_text="Or go on with this model, which is paid for from its budgets.",
    )
    readable = _lines("Readable paths", "More of the server's files and folders, one on each line.")
    sign_in_folder = _line("Sign-in folder", "Left empty: the one that “pulseboard signin” uses.")
    input_usd_per_mtok = _dollars(
        "$ per million tokens in", "Only if it has its own key and reports no cost."
    )
    output_usd_per_mtok = _dollars("$ per million tokens out")
    url = _line("Address", "It gets a signed POST for each run.")
    headers = _lines("Headers", SEALED)
    secret = _line("Signing secret", "Left empty: calls are signed with a key pair.")
    timeout_seconds = forms.IntegerField(
        label="Deadline (seconds)",
        required=False,
        help_text="Left empty: 900, or 3,600 for a coding agent.",
        widget=UnfoldAdminIntegerFieldWidget,
    )
    max_cost_usd = _dollars("Cap ($)", "For one run. Left empty: 5 for a coding agent that has its own key.")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        config = self.instance.adapter_config
        self.initial = dict(self.initial) | {
            name: _typed(name, config[to_camel(name)]) for name in FIELDS if to_camel(name) in config
        }
        if public_key := config.get("publicKey"):
            self.fields["secret"].help_text = f"Left empty: calls are signed for the public key {public_key}"

    def _field_of(self, refusal: Refusal) -> str | None:
        named = str(refusal.details.get("field", "")).split(".")
        own = (name for name in FIELDS if named[:2] == ["adapterConfig", to_camel(name)])
        return next(own, None) or super()._field_of(refusal)


def with_adapter_config(values: dict[str, Any], agent: Agent | None = None) -> dict[str, Any]:
    """The form's values as the actions take them. Only the fields that were changed replace stored ones."""
    given = {name: values[name] for name in FIELDS if name in values}
    values = {name: value for name, value in values.items() if name not in given}
    adapter = values.get("adapter", agent.adapter if agent else "")
    stored = agent.adapter_config if agent and agent.adapter == adapter else {}
    changes = {
        to_camel(name): _parsed(name, given[name]) for name in _FIELDS_OF.get(adapter, ()) if name in given
    }
    if "preset" in changes and (former := CODING_AGENTS.get(stored.get("preset", ""))):
        # The command that came with the former preset goes with it.
        changes = ({"command": None} if stored["command"] == former.command else {}) | changes
    if changes or "adapter" in values:
        values["adapter_config"] = {
            name: value for name, value in (stored | changes).items() if value is not None
        }
    return values


def _typed(name: str, value: Any) -> Any:
    if isinstance(value, list):
        return shlex.join(value) if name == "args" else "\n".join(value)
    return as_lines(value) if isinstance(value, dict) else value


def _parsed(name: str, value: Any) -> Any:
    match name:
        case "args":
            return words_in(value, name)
        case "readable":
            return [line.strip() for line in value.splitlines() if line.strip()]
        case "env" | "headers":
            return pairs_in(value, name)
        case "fallback_model_id":
            return value and str(value.pk)
    return None if value == "" else value
