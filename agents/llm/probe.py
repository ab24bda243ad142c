"""A test call, which says in words whether a model can be used and what to do if it cannot."""

import json
import os
import subprocess
import sys
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from agents.llm.client import Completion, complete
from agents.llm.errors import CallError, ErrorKind
from agents.llm.options import reasoning_options, size_options
from agents.llm.pricing import Pricing, pricing_of
from agents.models import ModelProfile
from agents.spend.unbooked import Spend
from company.access.masking import Mask, is_placeholder
from company.core.money import MOST, exactly, in_words

# A local server may first have to load the model.
TIMEOUT_SECONDS = 90
MOST_TOKENS = 500
_CHILD_FIELDS = (
    *("model", "api_base", "uses_host", "input_price", "cached_input_price", "output_price"),
    *("reasoning_effort", "max_output_tokens", "context_window"),
)
_ASK = [{"role": "user", "content": "Call the tool `ready` now."}]
_READY = {"name": "ready", "description": "Say that you are ready."}
_TOOLS = [{"type": "function", "function": _READY | {"parameters": {"type": "object", "properties": {}}}}]
_REQUEST_BYTES = len(json.dumps([_ASK, _TOOLS]))
_ADVICE = {
    401: "The provider did not accept the key. Check that it is whole, and is this provider's.",
    403: "The key is not allowed to use this model.",
    404: "The server knows no such model, or the address is wrong. Check both.",
    429: "The provider is limiting this key. Wait a minute, then try again.",
    408: f"No answer came within {TIMEOUT_SECONDS} seconds. The model may be too large for its machine.",
}
_CHILD = "import django; django.setup(); from agents.llm.probe import serve_parent; serve_parent()"


@dataclass(frozen=True)
class Verdict:
    #: `success`, `warning` or `error`.
    level: str
    words: str
    #: What the provider said.
    detail: str = ""
    #: None if the test cost nothing.
    spend: Spend | None = None


def try_model(profile: ModelProfile, connection: dict[str, Any], budget: int = MOST) -> Verdict:
    """`connection` is what `connection_of` gives. The profile need not be stored."""
    if "litellm" in sys.modules:
        return _call(profile, connection, budget)
    # A process that only serves pages would never free LiteLLM's 200 MB, so a child makes the call.
    search_path = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
    child = subprocess.run(
        [sys.executable, "-P", "-c", _CHILD],
        input=json.dumps([{name: getattr(profile, name) for name in _CHILD_FIELDS}, connection, budget]),
        env=os.environ | {"PYTHONPATH": os.pathsep.join(search_path)},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        timeout=2 * TIMEOUT_SECONDS,
    )
    fields = json.loads(child.stdout.splitlines()[-1])
    return Verdict(**fields | {"spend": fields["spend"] and Spend(**fields["spend"])})


def serve_parent() -> None:
    fields, connection, budget = json.load(sys.stdin)
    print("\n" + json.dumps(asdict(_call(ModelProfile(**fields), connection, budget))))


def _call(profile: ModelProfile, connection: dict[str, Any], budget: int) -> Verdict:
    try:
        pricing = pricing_of(profile)
    except CallError:
        # No list has the prices of somebody's own server, whatever its model is called.
        advice = "Type" if profile.api_base else "Check the name, which starts with its provider, or type"
        unknown = f"The price of {profile.model} is not known, so no budget could hold."
        return Verdict("error", f"{unknown} {advice} the two prices; 0 for a free model.")
    # Groq counts the output limit against the plan's tokens a minute, so a small one would hide a small plan.
    most = pricing.max_output if profile.model.startswith("groq/") else min(pricing.max_output, MOST_TOKENS)
    options: dict[str, Any] = connection | size_options(pricing) | reasoning_options(profile, _ASK)
    options |= {"timeout": TIMEOUT_SECONDS, "max_tokens": most}
    pricing = replace(pricing, max_output=most)
    if (worst := pricing.worst_case(_REQUEST_BYTES)) > budget:
        why = f"that may cost {in_words(worst)}, which the budget cannot cover"
        return Verdict("warning", f"{profile.model} was not tested: {why}.")
    started = time.monotonic()
    try:
        completion = complete(profile, _ASK, _TOOLS, **options)
    except CallError as error:
        key, advice = connection.get("api_key", ""), _advice(error)
        said = Mask([] if is_placeholder(key) else [key])(str(error))
        verdict = Verdict("error", said) if advice == str(error) else Verdict("error", advice, said)
        return replace(verdict, spend=_estimated(pricing, error.so_far) if error.maybe_billed else None)
    verdict = _judge(pricing, completion, time.monotonic() - started)
    if (cost := pricing.cost_of(completion)) is None:
        return replace(verdict, spend=_estimated(pricing, completion))
    spend = Spend(profile.model, cost, False, completion.input_tokens, completion.output_tokens)
    return replace(verdict, spend=spend if cost else None)


def _estimated(pricing: Pricing, so_far: Completion) -> Spend | None:
    amount = pricing.estimate(so_far, _REQUEST_BYTES)
    return Spend(pricing.profile.model, amount, is_estimate=True) if amount else None


def _judge(pricing: Pricing, completion: Completion, seconds: float) -> Verdict:
    answered = f"{pricing.profile.model} answered in {seconds:.1f} s"
    if not completion.data.get("tool_calls"):
        return Verdict(
            "warning", f"{answered}, but did not call the test tool. Agents work only through tools."
        )
    if not (pricing.input_price or pricing.output_price):
        return Verdict("success", f"{answered} and can call tools. It counts as free.")
    prices = f"{exactly(pricing.input_price)} in and {exactly(pricing.output_price)} out"
    return Verdict("success", f"{answered} and can call tools. A million tokens cost at most {prices}.")


def _advice(error: CallError) -> str:
    status = error.status
    if error.kind == ErrorKind.INCIDENT and status in (0, 413):
        return str(error)
    if error.kind == ErrorKind.INCIDENT and status not in (401, 403, 404):
        return "The account behind this key has no credit left. Add some at the provider."
    if status in _ADVICE:
        return _ADVICE[status]
    if error.kind == ErrorKind.TRANSIENT:
        return "The server could not be reached, or failed. Check the address, and that it is running."
    return "The provider refused the request. Check the model's name, and that the model can call tools."
