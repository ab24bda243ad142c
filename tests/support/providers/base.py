import json
import re
from dataclasses import dataclass

from agents.actions.profiles import create_profile
from agents.demo.model_server import EVENT_STREAM, Call, ModelServer, Raw
from tests.support.pictures import pictures_in

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 50
TOOL_NAME = re.compile("[a-zA-Z0-9_-]{1,64}")


@dataclass(frozen=True)
class Thinking:
    text: str


class Turn:
    """What the model writes, in order: `Thinking`, prose and `Call`s."""

    def __init__(self, *parts, cut_off=False):
        self.parts, self.cut_off = parts, cut_off
        self.calls = [part for part in parts if isinstance(part, Call)]


class Refusal(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Refusal(message)


def require_plain_object(schema):
    at_the_top = {"anyOf", "oneOf", "allOf", "enum", "not"} & set(schema)
    require(schema.get("type") == "object" and not at_the_top, "A schema must be a plain object at the top.")


def require_answered(call_ids, result_ids):
    require(len(set(call_ids)) == len(call_ids), "Call ids must be unique.")
    require(sorted(call_ids) == sorted(result_ids), "Each call needs one result, straight after it.")


def halves(text):
    return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


def arguments_text(call):
    return call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)


def arguments_object(call):
    return {} if isinstance(call.arguments, str) else call.arguments


def named_events(events):
    return (f"event: {each['type']}\ndata: {json.dumps(each)}\n\n".encode() for each in events)


class StandIn(ModelServer):
    """Its script answers with a `Turn`, or with a `Raw` reply."""

    model = ""
    api_path = "/v1"
    headers = EVENT_STREAM
    #: Whether the provider wants its model's reasoning back.
    wants_reasoning = True
    #: How it words a prompt that is too long.
    overflow = ""
    most_images = 100

    def __init__(self, script=None):
        super().__init__(script)
        self.refusals = []
        self._ids = 0

    def profile(self, owner, **fields):
        address = f"http://127.0.0.1:{self.server_port}{self.api_path}"
        given = {"name": type(self).__name__, "model": self.model, "api_base": address, "api_key": "made-up"}
        return create_profile(owner, **given | fields)

    def reply_to(self, prompt, size):
        self.prompts.append(prompt)
        try:
            require(self.is_streamed(prompt), "Every call is to be streamed.")
            self.check(prompt.body)
            require(len(pictures_in(prompt.body)) <= self.most_images, "There are pictures past the limit.")
        except Refusal as refusal:
            self.refusals.append(str(refusal))
            return self.error(400, str(refusal))
        turn = self.script(prompt)
        if isinstance(turn, Raw):
            return turn
        self.billed.append((INPUT_TOKENS, OUTPUT_TOKENS))
        return self.streamed(self.stream(turn, prompt.body))

    def streamed(self, pieces):
        return Raw(200, iter(pieces), self.headers)

    def is_streamed(self, prompt):
        return prompt.body.get("stream")

    def error(self, status, message):
        return Raw(status, {"error": {"message": message, "type": "invalid_request_error"}})

    def new_id(self, prefix):
        self._ids += 1
        return f"{prefix}{self._ids:09}"
