"""OpenAI's Chat Completions, and the providers that have their own rules for it."""

import json
import re
from itertools import pairwise, takewhile

from agents.demo.model_server import Raw, events
from tests.support.pictures import pictures_in
from tests.support.providers.base import (
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    TOOL_NAME,
    StandIn,
    Thinking,
    arguments_text,
    halves,
    require,
    require_answered,
    require_plain_object,
)


def assistant_turns(request):
    return [message for message in request["messages"] if message["role"] == "assistant"]


def require_only(request, *fields):
    for message in assistant_turns(request):
        require(set(message) <= {"role", "content", "tool_calls", *fields}, f"Unknown fields: {set(message)}")
        for call in message.get("tool_calls", []):
            require(set(call) <= {"id", "type", "function"}, f"Unknown fields: {set(call)}")


class OpenAIChat(StandIn):
    model, wants_reasoning = "openai/gpt-4.1", False
    overflow = (
        "This model's maximum context length is 128000 tokens. However, your messages resulted in more."
    )
    id_prefix = "call_"
    usage = {
        "prompt_tokens": INPUT_TOKENS,
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }

    def check(self, request):
        for tool in request.get("tools", []):
            require_plain_object(tool["function"]["parameters"])
        messages = request["messages"]
        for place, message in enumerate(messages):
            calls = message.get("tool_calls", [])
            require(message.get("content") or calls, "A message needs content or tool calls.")
            require(message["role"] == "user" or not pictures_in(message), "Only a user sends pictures.")
            require("images" not in message, "Unknown field.")
            if message["role"] != "tool":
                results = takewhile(lambda each: each["role"] == "tool", messages[place + 1 :])
                require_answered([each["id"] for each in calls], [each["tool_call_id"] for each in results])
            for call in calls:
                require(TOOL_NAME.fullmatch(call["function"]["name"]), "A function's name is not valid.")
                require(len(call["id"]) <= 40, "A call's id is too long.")
                require(isinstance(json.loads(call["function"]["arguments"]), dict), "Bad arguments.")
        self.check_own_rules(request)

    def check_own_rules(self, request):
        require_only(request)

    def thinking_deltas(self, text, index):
        return []

    def call_deltas(self, call, index):
        function = {"name": call.name, "arguments": ""}
        yield {"index": index, "id": self.new_id(self.id_prefix), "type": "function", "function": function}
        for half in halves(arguments_text(call)):
            yield {"index": index, "function": {"arguments": half}}

    def chunk(self, delta=None, finish_reason=None, **more):
        choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
        head = {"id": "chat-1", "object": "chat.completion.chunk", "created": 1}
        return head | {"model": self.model.partition("/")[2], "choices": choices} | more

    def stream(self, turn, request):
        deltas = [{"role": "assistant", "content": ""}]
        for index, part in enumerate(turn.parts):
            if isinstance(part, Thinking):
                deltas += self.thinking_deltas(part.text, index)
            elif isinstance(part, str):
                deltas += [{"content": half} for half in halves(part)]
            else:
                deltas += [{"tool_calls": [each]} for each in self.call_deltas(part, turn.calls.index(part))]
        reason = "length" if turn.cut_off else "tool_calls" if turn.calls else "stop"
        return events([*map(self.chunk, deltas), *self.ending(reason, request)])

    def ending(self, reason, request):
        yield self.chunk({}, reason)
        if request.get("stream_options", {}).get("include_usage"):
            yield self.chunk(usage=self.usage)


class UsageUnasked(OpenAIChat):
    def ending(self, reason, request):
        yield self.chunk({}, reason, usage=self.usage)


class DeepSeek(UsageUnasked):
    model, wants_reasoning = "deepseek/deepseek-v4-pro", True

    def check_own_rules(self, request):
        for message in assistant_turns(request):
            require("reasoning_content" in message, "The reasoning_content must be passed back.")

    def thinking_deltas(self, text, index):
        return [{"reasoning_content": half} for half in halves(text)]


class XAi(OpenAIChat):
    model = "xai/grok-4.7"
    overflow = "This model's maximum prompt length is 131072 but the request contains 537812 tokens."
    thinking_deltas = DeepSeek.thinking_deltas
    #: Neither the output limit nor `completion_tokens` includes these.
    reasoning_tokens = 20

    @property
    def usage(self):
        return {
            "prompt_tokens": INPUT_TOKENS,
            "completion_tokens": OUTPUT_TOKENS - 20,
            "completion_tokens_details": {"reasoning_tokens": self.reasoning_tokens},
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS - 20 + self.reasoning_tokens,
        }

    def check_own_rules(self, request):
        require_only(request, "reasoning_content")

    def error(self, status, message):
        return Raw(status, {"code": "Client specified an invalid argument", "error": message})


class Groq(OpenAIChat):
    model = "groq/qwen/qwen3.8-27b"
    overflow = "Please reduce the length of the messages or completion."
    tokens_a_minute, most_images = 250_000, 5

    def reply_to(self, prompt, size):
        asked = size // 4 + (prompt.body.get("max_tokens") or prompt.body["max_completion_tokens"])
        if asked <= self.tokens_a_minute:
            return super().reply_to(prompt, size)
        self.prompts.append(prompt)
        limit = f"on tokens per minute (TPM): Limit {self.tokens_a_minute}, Requested {asked}"
        return self.error(413, f"Request too large for model `qwen` in service tier `on_demand` {limit}")

    def thinking_deltas(self, text, index):
        return [{"reasoning": half} for half in halves(text)]

    def ending(self, reason, request):
        yield self.chunk({}, reason, x_groq={"id": "req_1", "usage": self.usage}, usage=self.usage)


class Mistral(UsageUnasked):
    model, wants_reasoning, id_prefix = "mistral/mistral-large-latest", True, ""
    overflow = "Prompt contains 300000 tokens, too large for model with 131072 maximum context length"
    most_images = 8

    def check_own_rules(self, request):
        require_only(request)
        for before, message in pairwise(request["messages"]):
            require((before["role"], message["role"]) != ("tool", "user"), "Unexpected role 'user'.")
            for call in message.get("tool_calls", []):
                require(re.fullmatch("[a-zA-Z0-9]{9}", call["id"]), "An id must be 9 letters and digits.")
        require(request["messages"][-1]["role"] in ("user", "tool"), "Expected last role User or Tool.")

    def thinking_deltas(self, text, index):
        return [
            {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": half}]}]}
            for half in halves(text)
        ]

    def call_deltas(self, call, index):
        """A whole call comes at once, and older models give every call the index 0."""
        function = {"name": call.name, "arguments": arguments_text(call)}
        yield {"index": 0, "id": self.new_id(""), "function": function}

    def error(self, status, message):
        return Raw(status, {"object": "error", "message": message, "type": "invalid_request_error"})


class OpenRouter(UsageUnasked):
    model, wants_reasoning = "openrouter/deepseek/deepseek-v4-pro", True
    overflow = "This endpoint's maximum context length is 200000 tokens. However, you requested more."

    def __init__(self, script=None):
        super().__init__(script)
        self._details = []

    def check_own_rules(self, request):
        require_only(request, "reasoning_details", "reasoning_content")
        for message in assistant_turns(request):
            if "reasoning_details" in message:
                require(message["reasoning_details"] in self._details, "The reasoning blocks were changed.")

    def stream(self, turn, request):
        self._details.append([])
        return [b": OPENROUTER PROCESSING\n\n", *super().stream(turn, request)]

    def thinking_deltas(self, text, index):
        block = {"type": "reasoning.text", "format": "unknown", "index": index}
        signature = {"signature": self.new_id("signed")}
        self._details[-1].append(block | {"text": text} | signature)
        pieces = [{"reasoning": half, "reasoning_details": [block | {"text": half}]} for half in halves(text)]
        return [*pieces, {"reasoning_details": [block | signature]}]

    def error(self, status, message):
        return Raw(status, {"error": {"message": message, "code": status}})
