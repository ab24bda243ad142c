"""How much a model may write and think in one call, in LiteLLM's terms."""

from typing import Any

from agents.core.replay import Message, is_claude, keeps_reasoning
from agents.llm.pricing import Pricing, is_ollama, listing_of, window_of
from agents.models import ModelProfile

Effort = ModelProfile.ReasoningEffort


def size_options(pricing: Pricing) -> dict[str, int]:
    # Unless told otherwise, Ollama cuts a prompt down to a few thousand tokens without a word.
    window = {"num_ctx": window_of(pricing.profile)} if is_ollama(pricing.profile) else {}
    return {"max_tokens": pricing.max_output, **window}


def reasoning_options(profile: ModelProfile, messages: list[Message], asked: str = "") -> dict[str, Any]:
    """`asked` is a program's effort. It counts only for a model that is known to think."""
    listing = listing_of(profile.model)
    effort = profile.reasoning_effort or (asked if listing.get("supports_reasoning") else "")
    effort = effort or (Effort.MEDIUM.value if _thinks_only_if_asked(listing) else "")
    if not effort or (_needs_earlier_thinking(profile.model) and _lacks_thinking(messages, profile.model)):
        return {}
    # LiteLLM would drop it for a compatible server's model, which it does not know to think.
    is_unknown = profile.model.startswith("openai/") and not listing
    return {"reasoning_effort": effort} | (
        {"allowed_openai_params": ["reasoning_effort"]} if is_unknown else {}
    )


def _thinks_only_if_asked(listing: dict[str, Any]) -> bool:
    if listing.get("supports_adaptive_thinking"):
        return not (listing.get("thinking_on_by_default") or listing.get("thinking_always_on"))
    return listing.get("default_reasoning_effort") == "none"


def _needs_earlier_thinking(model: str) -> bool:
    """Claude with a thinking budget refuses to think in a tool loop that it did not start by thinking."""
    is_direct = is_claude(model) and not model.startswith(("openrouter/", "openai/"))
    return is_direct and not listing_of(model).get("supports_adaptive_thinking")


def _lacks_thinking(messages: list[Message], model: str) -> bool:
    first = next((message for message in messages if message["role"] == "assistant"), None)
    return first is not None and not (first.get("thinking_blocks") and keeps_reasoning(first, model))
