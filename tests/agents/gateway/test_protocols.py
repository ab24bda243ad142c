"""Each protocol on each kind of model, from an agent that has only its own key."""

import pytest

from agents.actions.agents import update_agent
from agents.demo.model_server import call
from agents.models import Charge
from tests.support.cast import agent_of
from tests.support.gateway import PROGRAMS, key_of
from tests.support.providers import Anthropic, Bedrock, Gemini, OpenAIResponses
from tests.support.providers.base import Thinking, Turn

CALLS = [call("shell", command="ls"), call("shell", command="pwd")]
MADE = [(each.name, each.arguments) for each in CALLS]


def booked():
    return list(Charge.objects.order_by("created_at").values_list("input_tokens", "output_tokens"))


def test_every_protocol_works_on_a_server_that_has_only_chat_completions(live_server, acme, model):
    model.script = lambda prompt: "There is a.txt." if prompt.results else CALLS
    key = key_of(acme.hire("Outside", adapter="external", model=acme.profile))
    for kind in PROGRAMS:
        for stream in (True, False):
            program = kind(live_server.url, key, stream=stream)
            assert [program.turn(), program.turn()] == [("", MADE), ("There is a.txt.", [])], (kind, stream)
            assert model.prompts[-1].results[0] in ("a.txt", '{"output": "a.txt"}')
    sent = {(each.path, each.body["model"], each.body["max_tokens"], *each.tools) for each in model.prompts}
    assert sent == {("/v1/chat/completions", "scripted", 1000, "shell")}
    assert all("You run commands." in each.text and key not in str(each.headers) for each in model.prompts)
    assert booked() == model.billed and len(model.billed) == 16


@pytest.mark.parametrize("provider", [Anthropic, Bedrock, Gemini, OpenAIResponses])
def test_every_protocol_holds_a_conversation_that_a_strict_provider_takes(live_server, acme, provider):
    member = acme.hire("Outside", adapter="external")
    turns = [Turn(Thinking("Look first."), "Looking.", *CALLS), Turn("There is a.txt.")]
    with provider(lambda prompt: turns[len(server.billed) % 2]) as server:
        update_agent(acme.owner, agent=agent_of(member), model=server.profile(acme.owner))
        for kind in PROGRAMS:
            if (kind.__name__, provider) == ("ChatProgram", OpenAIResponses):
                continue
            program = kind(live_server.url, key_of(member))
            assert [program.turn(), program.turn()] == [("Looking.", MADE), ("There is a.txt.", [])], kind
    assert (server.refusals, booked()) == ([], server.billed)
