"""OpenAI's Responses API, for an account that stores nothing at OpenAI."""

from itertools import pairwise

from tests.support.providers.base import (
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    TOOL_NAME,
    StandIn,
    Thinking,
    arguments_text,
    halves,
    named_events,
    require,
    require_answered,
    require_plain_object,
)


class OpenAIResponses(StandIn):
    model = "openai/gpt-5.4"
    overflow = "Your input exceeds the context window of this model. Please adjust your input and try again."

    def __init__(self, script=None):
        super().__init__(script)
        self._encrypted = {}
        #: For each function call's own id, the reasoning item that led to it.
        self._reasoning_of = {}

    def check(self, request):
        require("input" in request, "Function tools with reasoning need /v1/responses.")
        for tool in request.get("tools", []):
            require_plain_object(tool["parameters"])
            require(tool.get("strict") is False, "Unless told not to be strict, it fills in every argument.")
        items = request["input"]
        calls = [item for item in items if item.get("type") == "function_call"]
        results = [item["call_id"] for item in items if item.get("type") == "function_call_output"]
        require_answered([call["call_id"] for call in calls], results)
        for call in calls:
            require(TOOL_NAME.fullmatch(call["name"]), "A function's name is not valid.")
            require(len(call["call_id"]) <= 64, "A call's id is too long.")
            if needed := self._reasoning_of.get(call.get("id")):
                require(needed in [item.get("id") for item in items], "A call lacks its reasoning item.")
        for item, following in pairwise([*items, {}]):
            if item.get("type") == "reasoning":
                encrypted = self._encrypted.get(item.get("id"))
                is_whole = encrypted and item.get("encrypted_content") == encrypted
                require(is_whole or "id" not in item, "Item not found.")
                is_followed = following.get("role") == "assistant" or following.get("type") in (
                    *("function_call", "reasoning"),
                )
                require(is_followed, "A reasoning item was provided without its required following item.")

    def stream(self, turn, request):
        head = {"id": self.new_id("resp_"), "object": "response", "created_at": 1, "model": "gpt-5.4"}
        events = [{"type": "response.created", "response": head | {"status": "in_progress", "output": []}}]
        output, reasoning = [], None
        for index, part in enumerate(turn.parts):
            item, empty, kind, text = self._item(part, request)
            reasoning = item["id"] if item["type"] == "reasoning" else reasoning
            self._reasoning_of[item["id"]] = reasoning
            place = {"output_index": index, "item_id": item["id"], "content_index": 0, "summary_index": 0}
            events.append({"type": "response.output_item.added", "output_index": index, "item": item | empty})
            events += [{"type": f"response.{kind}.delta", "delta": half} | place for half in halves(text)]
            events.append({"type": "response.output_item.done", "output_index": index, "item": item})
            output.append(item)
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
        status = "incomplete" if turn.cut_off else "completed"
        response = head | {
            "status": status,
            "incomplete_details": {"reason": "max_output_tokens"} if turn.cut_off else None,
            "error": None,
            "output": output,
            "usage": usage | {"total_tokens": sum(usage.values())},
        }
        events.append({"type": f"response.{status}", "response": response})
        return named_events(event | {"sequence_number": number} for number, event in enumerate(events))

    def _item(self, part, request):
        """The item, what it lacks at its start, and the kind and the text of its deltas."""
        if isinstance(part, Thinking):
            summary = [{"type": "summary_text", "text": part.text}]
            item = {"type": "reasoning", "id": self.new_id("rs_"), "summary": summary}
            if "reasoning.encrypted_content" in request.get("include", []):
                item["encrypted_content"] = self._encrypted[item["id"]] = self.new_id("encrypted")
            return item, {"summary": []}, "reasoning_summary_text", part.text
        if isinstance(part, str):
            content = [{"type": "output_text", "text": part, "annotations": []}]
            item = {"type": "message", "id": self.new_id("msg_"), "role": "assistant", "content": content}
            return item | {"status": "completed"}, {"content": []}, "output_text", part
        text = arguments_text(part)
        item = {"type": "function_call", "id": self.new_id("fc_"), "call_id": self.new_id("call_")}
        return (
            item | {"name": part.name, "arguments": text},
            {"arguments": ""},
            "function_call_arguments",
            text,
        )
