"""No overspend, whatever a program asks for and whenever it hangs up."""

import json
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.db import connection

from agents.actions.budgets import set_budget
from agents.actions.profiles import create_profile
from agents.demo.model_server import EVENT_STREAM, Raw, events
from agents.gateway import relay
from agents.models import Charge
from company.core.money import DOLLAR
from company.models import Budget, Company
from tests.support.api import Api
from tests.support.cast import fresh
from tests.support.gateway import (
    AnthropicProgram,
    ChatProgram,
    GeminiProgram,
    ResponsesProgram,
    booked,
    chat_chunk,
    key_for,
    key_of,
)
from tests.support.promises import check_promises
from tests.support.providers import Anthropic
from tests.support.providers.base import Turn
from tests.support.waiting import wait_until

ADDRESS = "http://files.invalid/large.pdf"
NATIVE = {
    AnthropicProgram: "anthropic/claude-haiku-4-5",
    ResponsesProgram: "openai/gpt-5.4",
    ChatProgram: "openai/gpt-4.1",
    GeminiProgram: "gemini/gemini-flash-latest",
}


@pytest.fixture
def programs(live_server, acme, model):
    """Each on a model of its own protocol, whose server refuses what it gets."""
    model.script = lambda prompt: Raw(400)
    profiles = {
        kind: create_profile(acme.owner, name=name, model=name, api_base=model.url, api_key="made-up")
        for kind, name in NATIVE.items()
    }
    return {kind: kind(live_server.url, key_for(acme, profile)) for kind, profile in profiles.items()}


def user(*parts):
    return [{"role": "user", "content": list(parts)}]


def test_what_bills_besides_tokens_never_reaches_the_provider(programs, model):
    def search(kind):
        return {"type": kind, "name": "web_search"}

    extras = {
        AnthropicProgram: {
            "tools": [
                search("web_search_20250305"),
                search("code_execution_20250825"),
                search("advisor_2026"),
            ],
            "tool_choice": {"type": "tool", "name": "web_search"},
            "context_management": {"edits": [{"type": "compact_20260112"}]},
            "mcp_servers": [{"url": ADDRESS}],
            "service_tier": "auto",
        },
        ResponsesProgram: {
            "tools": [
                search("web_search"),
                search("mcp"),
                {"type": "shell", "environment": {"type": "container_auto"}},
            ],
            "input": [{"type": "additional_tools", "tools": [search("image_generation")]}, *user()],
            "service_tier": "priority",
            "background": True,
            "store": True,
            "prompt_cache_options": {"ttl": "12h"},
        },
        ChatProgram: {
            "tools": [search("web_search"), {"google_search": {}}],
            "web_search_options": {},
            "service_tier": "priority",
            "prediction": {"content": "…"},
            "modalities": ["audio"],
        },
        GeminiProgram: {
            "tools": [{"googleSearch": {}}, {"code_execution": {}}],
            "service_tier": "priority",
            "generation_config": {
                "response_modalities": ["IMAGE"],
                "response_format": {"image": {"size": "dearer"}},
                "max_output_tokens": 10**6,
            },
        },
    }
    # A router or a compatible server takes its own fields in any protocol.
    routed = {
        "models": ["a-dearer-one"],
        "providerOptions": {"gateway": {"models": ["a-dearer-one"]}},
        "venice_parameters": {"enable_web_search": "on"},
        "speed": "fast",
    }
    billing = [
        "web_search",
        "code_exec",
        "advisor",
        "compact",
        "mcp",
        "fast",
        "tier",
        "container",
        "image_gen",
    ]
    billing += [
        "background",
        '"store": true',
        "12h",
        "prediction",
        "modalities",
        "dearer",
        "google",
        "1000000",
    ]
    for kind, extra in extras.items():
        own_tools = programs[kind].body()["tools"]
        programs[kind].post(**routed | extra | {"tools": [*own_tools, *extra["tools"]]})
        sent = model.prompts[-1].body
        assert sent["tools"] == own_tools
        assert [word for word in billing if word in json.dumps(sent).lower()] == [], kind
    assert len(model.prompts) == 4


def test_what_has_no_bound_is_refused_with_its_name(programs, live_server, acme, model):
    by_address = {"type": "document", "source": {"type": "url", "url": ADDRESS}}
    result = {"type": "tool_result", "tool_use_id": "1", "content": [by_address]}
    searching = {"type": "tool_definition", "definition": {"type": "web_search_20250305", "name": "search"}}
    refused = [
        (AnthropicProgram, {"messages": user({"type": "tool_addition", "tool": searching})}, "tool_addition"),
        (GeminiProgram, {"continuation_token": "1"}, "continuationToken"),
        (AnthropicProgram, {"messages": user(result)}, "address"),
        (
            AnthropicProgram,
            {"messages": user({"type": "image", "source": {"type": "file", "file_id": "1"}})},
            "id",
        ),
        (AnthropicProgram, {"thread": {"type": "continue", "previous_message_id": "1"}}, "thread"),
        (AnthropicProgram, {"inference_geo": "us"}, "inference_geo"),
        (ResponsesProgram, {"previous_response_id": "resp_1"}, "previous_response_id"),
        (ResponsesProgram, {"conversation": "conv_1"}, "conversation"),
        (ResponsesProgram, {"input": [{"id": "msg_1"}]}, "item_reference"),
        (ResponsesProgram, {"input": user({"type": "input_file", "file_url": ADDRESS})}, "address"),
        (ResponsesProgram, {"input": user({"type": "input_image", "image_url": ADDRESS})}, "address"),
        (ChatProgram, {"n": 8}, "n must be 1"),
        (ChatProgram, {"messages": user({"type": "image_url", "image_url": {"url": ADDRESS}})}, "address"),
        (ChatProgram, {"messages": user({"type": "file", "file": {"file_data": ADDRESS}})}, "address"),
        (ChatProgram, {"messages": user({"type": "input_audio", "input_audio": {}})}, "sound"),
        (GeminiProgram, {"generationConfig": {"candidate_count": 8}}, "candidateCount must be 1"),
        (GeminiProgram, {"cached_content": "cachedContents/1"}, "cachedContent"),
        (GeminiProgram, {"contents": [{"parts": [{"file_data": {"file_uri": ADDRESS}}]}]}, "address"),
    ]
    translated = key_for(acme, acme.profile)
    for kind, fields, named in refused:
        for program in (programs[kind], kind(live_server.url, translated)):
            response = program.post(**fields)
            assert response.status_code == 400 and named in response.json()["error"]["message"], fields
    assert not model.prompts and not booked()


def test_a_program_cannot_send_the_providers_key_elsewhere(live_server, acme, model):
    model.script = lambda prompt: "Hi."
    profile = create_profile(
        acme.owner, name="D", model="deepseek/deepseek-chat", api_base=model.url, api_key="real"
    )
    options = {"base_url": f"{model.url}/else", "extra_headers": {"x-else": "1"}, "mock_response": "Free."}
    assert ChatProgram(live_server.url, key_for(acme, profile)).turn(**options) == ("Hi.", [])
    [sent] = model.prompts
    assert sent.path == "/v1/chat/completions" and "x-else" not in sent.headers


def test_pictures_and_documents_are_reserved_by_their_tokens_and_not_their_bytes(programs):
    def reserved_tokens(kind, media_type, length):
        source = {"type": "base64", "media_type": media_type, "data": "A" * length}
        programs[AnthropicProgram].post(messages=user({"type": kind, "source": source}), max_tokens=1)
        return Charge.objects.latest("created_at").reserved / (1.25 * DOLLAR / 10**6)

    assert (
        4784
        < reserved_tokens("image", "image/png", 100)
        == reserved_tokens("image", "image/png", 10**7)
        < 8000
    )
    assert reserved_tokens("document", "application/pdf", 100) > 200_000


@pytest.mark.parametrize("prices", [{}, {"input_price": 3 * DOLLAR, "output_price": 15 * DOLLAR}])
def test_input_that_is_cached_for_an_hour_is_reserved_and_booked_at_its_price(live_server, acme, prices):
    with Anthropic(lambda prompt: Turn("Hi.")) as server:
        lifetimes = {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 50_000}
        server.usage = {"input_tokens": 0, "cache_creation_input_tokens": 50_000, "cache_creation": lifetimes}
        profile = server.profile(acme.owner, model="anthropic/claude-sonnet-4-5", **prices)
        system = [{"type": "text", "text": "x" * 50_000, "cache_control": {"type": "ephemeral", "ttl": "1h"}}]
        AnthropicProgram(live_server.url, key_for(acme, profile)).turn(system=system, max_tokens=50)
    charge = Charge.objects.get()
    assert charge.reserved >= charge.amount == (50_000 * 6 + 50 * 15) * DOLLAR // 10**6


def test_a_reply_is_read_on_for_a_while_after_a_hang_up_so_that_the_books_are_exact(
    live_server, acme, model, monkeypatch
):
    hung_up = threading.Event()

    def chunks(count):
        yield chat_chunk(content="Hello")
        assert hung_up.wait(30)
        for _ in range(count):
            threading.Event().wait(0.02)
            yield chat_chunk(content=" again")
        yield chat_chunk("stop", usage=(40, 30))

    def hang_up(kind, count):
        hung_up.clear()
        model.script = lambda prompt: Raw(200, events(chunks(count)), EVENT_STREAM)
        with kind(live_server.url, key).open() as response:
            next(response.iter_raw())
        hung_up.set()
        wait_until(lambda: not Charge.objects.filter(state="reserved").exists())
        return Charge.objects.latest("created_at")

    key = key_for(acme, acme.profile)
    assert [hang_up(kind, 20).state for kind in (ChatProgram, ResponsesProgram)] == ["settled"] * 2
    assert booked() == [(40, 30)] * 2
    monkeypatch.setattr(relay, "DRAIN_SECONDS", 0)
    endless = hang_up(AnthropicProgram, 10**6)
    assert (endless.state, endless.amount) == ("estimate", endless.reserved)
    assert fresh(acme.profile).failures == 0
    wait_until(lambda: not threads_in_the_gateway())


def threads_in_the_gateway():
    stacks = map(traceback.extract_stack, sys._current_frames().values())
    folder = str(Path(relay.__file__).parent)
    return [stack for stack in stacks if any(frame.filename.startswith(folder) for frame in stack)]


def test_calls_at_once_wait_for_room_and_count_against_the_issue_that_their_key_holds(
    live_server, acme, model
):
    def script(prompt):
        held.append(Budget.objects.get(pk=member.pk))
        connection.close()
        return Raw(200, events([chat_chunk("stop", usage=(200, 1000), content="Hi.")]), EVENT_STREAM)

    model.script, held = script, []
    member = acme.hire("Outside", adapter="external", model=acme.profile)
    key, issue, cost = key_of(member), acme.issue(), (200 + 2 * 1000) * DOLLAR // 10**6
    Api(key).post(f"issues/{issue.id}/checkout")
    set_budget(acme.owner, budget=Budget.objects.get(pk=member.pk), limit=6 * cost - 1)
    with ThreadPoolExecutor(12) as pool:
        responses = list(pool.map(lambda _: ChatProgram(live_server.url, key).post(), range(12)))
    assert sorted(response.status_code for response in responses) == [200] * 5 + [402] * 7
    assert "Outside" in max(responses, key=lambda each: each.status_code).json()["error"]["message"]
    assert all(budget.booked + budget.reserved <= budget.limit for budget in held)
    assert fresh(issue).cost == fresh(held[0]).booked == 5 * cost
    check_promises(acme.company)

    Company.objects.update(paused=True)
    assert ChatProgram(live_server.url, key).post(max_tokens=1).status_code == 403
    assert len(model.prompts) == 5
