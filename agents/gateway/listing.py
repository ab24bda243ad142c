"""What the gateway answers without calling a model: which one it has, and about how long a prompt is."""

import orjson

from agents.adapters.gateway import Gateway
from agents.core.tokens import BYTES_PER_TOKEN
from agents.gateway.protocols.base import Json, Protocol
from agents.gateway.senders import Incoming
from agents.gateway.upstream import bare_name, protocols_of
from agents.llm.pricing import most_output_of, window_of
from agents.models import ModelProfile

_TOKENS_PER_FILE = 1600


def gateway_for(profile: ModelProfile, url: str, key: str) -> Gateway:
    protocol = (*protocols_of(profile), "chat")[0]
    return Gateway(url, key, bare_name(profile), protocol, window_of(profile), most_output_of(profile))


def model(profile: ModelProfile) -> Json:
    """OpenAI's and Anthropic's clients ask at the same address, so it has the fields of both."""
    for_openai = {"id": bare_name(profile), "object": "model", "owned_by": "pulseboard"}
    for_anthropic = {"type": "model", "display_name": profile.name, "created_at": profile.created_at}
    limits = {"max_input_tokens": window_of(profile), "max_tokens": most_output_of(profile)}
    return for_openai | {"created": int(profile.created_at.timestamp())} | for_anthropic | limits


def models(profile: ModelProfile) -> Json:
    name = bare_name(profile)
    # Codex reads `models`, and uses what it knows itself when that is empty.
    return {
        "object": "list",
        "data": [model(profile)],
        "models": [],
        "has_more": False,
        "first_id": name,
        "last_id": name,
    }


def gemini_model(profile: ModelProfile) -> Json:
    return {
        "name": f"models/{bare_name(profile)}",
        "displayName": profile.name,
        "inputTokenLimit": window_of(profile),
        "outputTokenLimit": most_output_of(profile),
        "supportedGenerationMethods": ["generateContent", "countTokens"],
    }


def gemini_models(profile: ModelProfile) -> Json:
    return {"models": [gemini_model(profile)]}


def count_tokens(protocol: Protocol, raw: bytes) -> Json:
    """The estimate that the built-in loop goes by, which errs on the high side."""
    body = Incoming.parse(protocol, raw, {}).body
    files = protocol.attachments(body)
    text = len(orjson.dumps(body)) - sum(file.length for file in files)
    tokens = text // BYTES_PER_TOKEN + len(files) * _TOKENS_PER_FILE
    return {"totalTokens" if protocol.name == "gemini" else "input_tokens": tokens}
