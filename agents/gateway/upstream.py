"""Which protocols a model speaks itself, and where."""

from collections.abc import Mapping
from typing import Any

from agents.adapters.gateway import ProtocolName
from agents.core.replay import is_claude, may_use_responses_api
from agents.llm.client import load_litellm
from agents.llm.pricing import listing_of
from agents.models import ModelProfile

_PASSED_ON = {"anthropic": ("anthropic-beta", "anthropic-version"), "responses": ("openai-beta",)}


def bare_name(profile: ModelProfile) -> str:
    return (profile.model.partition("/")[2] or profile.model).removeprefix("responses/")


def provider_of(profile: ModelProfile) -> str:
    prefix, slash, _ = profile.model.partition("/")
    return prefix if slash else listing_of(profile.model).get("litellm_provider", "")


def protocols_of(profile: ModelProfile) -> tuple[ProtocolName, ...]:
    """The best first. A model that speaks none is reached through LiteLLM alone."""
    match provider_of(profile):
        case "anthropic":
            return ("anthropic",)
        case "gemini":
            return ("gemini",)
        case "openai" if (
            "responses/" in profile.model or listing_of(profile.model).get("mode") == "responses"
        ):
            return ("responses",)
        case "openai":
            return ("chat",) if profile.api_base else ("responses", "chat")
    return ()


def is_compatible_server(profile: ModelProfile) -> bool:
    """A server with OpenAI's Chat Completions, and a model that needs nothing of its own."""
    is_known = listing_of(profile.model) or may_use_responses_api(profile.model) or is_claude(profile.model)
    return protocols_of(profile) == ("chat",) and not is_known


def may_speak_responses(profile: ModelProfile) -> bool:
    """One of OpenAI's models behind an owner's address, which only a call can tell about."""
    is_from_openai = may_use_responses_api(profile.model) and bool(listing_of(profile.model))
    return is_from_openai and protocols_of(profile) == ("chat",)


def endpoint_of(
    profile: ModelProfile, protocol: ProtocolName, connection: dict[str, Any], *, is_streamed: bool
) -> tuple[str, dict[str, str]]:
    """The address and the headers. As in LiteLLM, the environment has what the settings lack."""
    litellm = load_litellm()
    base, key = connection.get("api_base"), connection.get("api_key")
    if protocol == "anthropic":
        known = litellm.AnthropicModelInfo
        url = known.get_api_base(base).rstrip("/").removesuffix("/v1/messages").removesuffix("/v1")
        return f"{url}/v1/messages", {
            "x-api-key": known.get_api_key(key) or "",
            "anthropic-version": "2023-06-01",
        }
    if protocol == "gemini":
        known = litellm.GeminiModelInfo
        url = (base or f"{known.get_api_base()}/v1beta").rstrip("/")
        method = "streamGenerateContent?alt=sse" if is_streamed else "generateContent"
        return f"{url}/models/{bare_name(profile)}:{method}", {"x-goog-api-key": known.get_api_key(key) or ""}
    known = litellm.OpenAIGPTConfig
    path = "responses" if protocol == "responses" else "chat/completions"
    return f"{known.get_api_base(base).rstrip('/')}/{path}", {
        "authorization": f"Bearer {known.get_api_key(key)}"
    }


def passed_on(protocol: ProtocolName, headers: Mapping[str, str]) -> dict[str, str]:
    """The program's headers that say what its request means."""
    return {name: headers[name] for name in _PASSED_ON.get(protocol, ()) if headers.get(name, "é").isascii()}
