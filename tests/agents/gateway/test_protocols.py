"""Each protocol on each kind of model, from an agent that has only its own key."""

import json
import threading

import pytest

from agents.actions.profiles import create_profile
from agents.demo.model_server import EVENT_STREAM, Raw, call, events
from agents.models import Charge
from tests.support.api import Api
from tests.support.cast import fresh
from tests.support.gateway import (
    HTTP,
    PROGRAMS,
    AnthropicProgram,
    ChatProgram,
    GeminiProgram,
    ResponsesProgram,
    booked,
    chat_chunk,
    key_for,
    key_of,
)
from tests.support.providers import Anthropic, Bedrock, Gemini, OpenAIResponses
from tests.support.providers.base import Thinking, Turn

CALLS = [call("shell", command="ls"), call("shell", command="pwd")]
MADE = [(each.name, each.arguments) for each in CALLS]


def test_every_protocol_works_on_a_server_that_has_only_chat_completions(live_server, acme, model):
    model.script = lambda prompt: "There is a.txt." if prompt.results else CALLS
    key = key_for(acme, acme.profile)
    for kind in PROGRAMS:
        for stream in (True, False):
            program = kind(live_server.url, key, stream=stream)
            assert [program.turn(), program.turn()] == [("", MADE), ("There is a.txt.", [])], (kind, stream)
            assert model.prompts[-1].results[0] in ("a.txt", '{"output": "a.txt"}')
    sent = {(each.path, each.body["model"], each.body["max_tokens"], *each.tools) for each in model.prompts}
    assert sent == {("/v1/chat/completions", "scripted", 1000, "shell")}
    assert all("You run commands." in each.text and key not in str(each.headers) for each in model.prompts)
    assert not any("cache_control" in str(each.body) for each in model.prompts)
    assert booked() == model.billed and len(model.billed) == 16


@pytest.mark.parametrize("provider", [Anthropic, Bedrock, Gemini, OpenAIResponses])
def test_every_protocol_holds_a_conversation_that_a_strict_provider_takes(live_server, acme, provider):
    turns = [Turn(Thinking("Look first."), "Looking.", *CALLS), Turn("There is a.txt.")]
    with provider(lambda prompt: turns[len(server.billed) % 2]) as server:
        key = key_for(acme, server.profile(acme.owner))
        for kind in PROGRAMS:
            if (kind, provider) == (ChatProgram, OpenAIResponses):
                # That would be passed through to an API which this stand-in lacks.
                continue
            program = kind(live_server.url, key)
            assert [program.turn(), program.turn()] == [("Looking.", MADE), ("There is a.txt.", [])], kind
    assert (server.refusals, booked()) == ([], server.billed)


def test_a_request_in_the_models_own_protocol_goes_through_whole(live_server, acme):
    with Anthropic(lambda prompt: Turn(Thinking("A line\u2028break."), "Hi.")) as server:
        program = AnthropicProgram(
            live_server.url, key_for(acme, server.profile(acme.owner, max_output_tokens=8000))
        )
        asked = {"thinking": {"type": "enabled", "budget_tokens": 31_999}, "new_field": {"of": "next year"}}
        response = program.post(headers={"anthropic-beta": "interleaved-thinking", "cookie": "a=b"}, **asked)
        [sent] = server.prompts
        assert response.content == b"".join(server.stream(server.script(sent), sent.body))
    lowered = {
        "model": "claude-sonnet-5-5",
        "max_tokens": 8000,
        "thinking": {"type": "enabled", "budget_tokens": 6000},
    }
    assert (sent.path, sent.body) == ("/v1/messages", program.body() | asked | lowered)
    assert (sent.headers["anthropic-beta"], sent.headers["x-api-key"]) == ("interleaved-thinking", "made-up")
    assert "cookie" not in sent.headers and program.key not in str(sent.headers)


def test_a_reply_that_is_not_streamed_comes_back_whole_and_is_booked(live_server, acme, model):
    message = {"type": "message", "content": [{"type": "text", "text": "Hi."}], "stop_reason": "end_turn"}
    output = [{"type": "message", "content": [{"type": "output_text", "text": "Hi."}]}]
    candidate = {"content": {"parts": [{"text": "Hi."}]}, "finishReason": "STOP"}
    counts = {
        "promptTokenCount": 70,
        "candidatesTokenCount": 2,
        "thoughtsTokenCount": 3,
        "totalTokenCount": 75,
    }
    usage = {"usage": {"input_tokens": 70, "output_tokens": 5, "total_tokens": 75}}
    cases = [
        (AnthropicProgram, "anthropic/claude-haiku-4-5", "/v1/messages", message | usage),
        (ResponsesProgram, "openai/gpt-5.4", "/v1/responses", {"output": output, "error": None} | usage),
        (GeminiProgram, "gemini/gemini-flash-latest", "/v1/models/gemini-flash-latest:generateContent",
         {"candidates": [candidate], "usageMetadata": counts}),
    ]  # fmt: skip
    for kind, name, path, body in cases:
        model.script = lambda prompt, body=body: Raw(200, body)
        profile = create_profile(acme.owner, name=name, model=name, api_base=model.url, api_key="made-up")
        assert kind(live_server.url, key_for(acme, profile), stream=False).post().json() == body
        assert model.prompts[-1].path == path
    assert booked() == [(70, 5)] * 3 and not Charge.objects.filter(amount=0).exists()


def test_one_of_openais_models_is_translated_where_its_server_has_no_responses_api(live_server, acme, model):
    model.script = lambda prompt: "Hi." if prompt.path.endswith("/chat/completions") else Raw(404)
    profile = create_profile(acme.owner, name="Proxy", model="openai/gpt-4.1", api_base=f"{model.url}/old")
    program = ResponsesProgram(live_server.url, key_for(acme, profile))
    assert program.turn() == program.turn() == ("Hi.", [])
    assert [each.path.rpartition("/")[2] for each in model.prompts] == [
        "responses",
        "completions",
        "completions",
    ]
    assert not fresh(profile).incident


def test_words_arrive_while_the_model_writes_and_untidy_calls_arrive_whole(live_server, acme, model):
    heard = threading.Event()

    def chunks():
        yield chat_chunk(content="Look")
        yield chat_chunk(content="ing")
        assert heard.wait(30)
        # No ids, one index for both, no finish reason and no usage.
        for command in ("ls", "pwd"):
            function = {"name": "shell", "arguments": json.dumps({"command": command})}
            yield chat_chunk(tool_calls=[{"index": 0, "function": function}])

    model.script = lambda prompt: Raw(200, events(chunks()), EVENT_STREAM)
    key = key_for(acme, acme.profile)
    for kind in (AnthropicProgram, ResponsesProgram, GeminiProgram):
        heard.clear()
        program, text = kind(live_server.url, key), ""
        with program.open() as response:
            for piece in response.iter_text():
                text += piece
                if 'ing"' in text:
                    heard.set()
        assert program.take(program.assemble(text)) == ("Looking", MADE)
    assert {charge.state for charge in Charge.objects.all()} == {"estimate"}


def test_it_names_its_model_and_counts_tokens_for_free(client, acme, model):
    def ask(path, body=None):
        method = "POST" if body else "GET"
        return client.generic(
            method, f"/api/gateway{path}", json.dumps(body), headers={"x-api-key": key}
        ).json()

    key = key_for(acme, acme.profile)
    assert (
        [each["id"] for each in ask("/v1/models?client_version=1")["data"]]
        == [ask("/v1/models/a/b")["id"]]
        == ["scripted"]
    )
    assert ask("/v1beta/models")["models"] == [ask("/v1beta/models/any")]
    assert ask("/v1beta/models/any")["outputTokenLimit"] == 1000
    text = "word " * 1000
    contents = {"contents": [{"role": "user", "parts": [{"text": text}]}]}
    counts = [
        ask("/v1/messages/count_tokens", {"messages": [{"role": "user", "content": text}]})["input_tokens"],
        ask("/v1/responses/input_tokens", {"input": text})["input_tokens"],
        ask("/v1beta/models/any:countTokens", contents)["totalTokens"],
        ask("/v1beta/models/any:countTokens", {"generateContentRequest": contents})["totalTokens"],
    ]
    assert all(1000 < count < 2000 for count in counts) and not model.prompts and not booked()


def test_a_bad_key_or_request_gets_an_error_in_its_protocol_and_harms_no_model(live_server, acme, model):
    def refusal(program, **fields):
        response = program.post(**fields)
        return response.status_code, response.json()["error"]["message"]

    key, url = key_for(acme, acme.profile), live_server.url
    without_model, persons = key_of(acme.hire("Plain", adapter="external")), Api.of(acme.owner).token
    assert refusal(ChatProgram(url, without_model)) == (
        422,
        "Plain has no model, so the gateway has none to call. Set its modelId.",
    )
    assert [refusal(ChatProgram(url, each))[0] for each in ("wrong", persons)] == [401, 403]
    assert AnthropicProgram(url, "wrong").post().json()["error"]["type"] == "authentication_error"
    assert GeminiProgram(url, "wrong").post().json()["error"]["status"] == "UNAUTHENTICATED"
    for kind in PROGRAMS:
        program = kind(url, key)
        field = {ResponsesProgram: "input", GeminiProgram: "contents"}.get(kind, "messages")
        for wrong in ({field: []}, {field: None}, {field: [7]}, {"tools": 7}, {"tools": [7]}):
            assert refusal(program, **wrong)[0] == 400, (kind, wrong)
        for body in (b"", b"{", b"[]", b"{}", b"[" * 5000):
            assert HTTP.post(**program.request() | {"content": body}).status_code == 400
    assert refusal(ChatProgram(url, key), max_tokens=-1)[0] == 400
    assert not model.prompts and not booked()

    model.script = lambda prompt: Raw(400, {"error": {"message": "Over the maximum context length."}})
    assert refusal(AnthropicProgram(url, key)) == (
        400,
        "prompt is too long: Over the maximum context length.",
    )
    assert ResponsesProgram(url, key).post().json()["error"]["code"] == "context_length_exceeded"
    assert (fresh(acme.profile).failures, fresh(acme.profile).incident, len(model.prompts)) == (0, "", 2)


def test_an_emoji_that_comes_in_two_halves_is_passed_on(live_server, acme, model):
    halves = [chat_chunk(content="Done \ud83c"), chat_chunk("stop", usage=(9, 9), content="\udf89")]
    model.script = lambda prompt: Raw(200, events(halves), EVENT_STREAM)
    key = key_for(acme, acme.profile)
    for kind in PROGRAMS:
        text = kind(live_server.url, key).post().text
        assert "ud83c" in text and "udf89" in text and '"error":{' not in text, text
    assert booked() == [(9, 9)] * 4
