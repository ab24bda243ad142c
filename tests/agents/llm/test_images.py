"""Pictures in tools' results, as each provider gets them and as they are paid for."""

import json
from datetime import timedelta
from itertools import pairwise

import pytest

from agents.actions.profiles import update_profile
from agents.core.pictures import Picture
from agents.demo.model_server import Raw, call, in_turn
from agents.llm import requests
from agents.llm.pricing import most_image_tokens, sees_images
from agents.models import Charge, Image, ModelProfile, Run, Step
from agents.runs.retention import empty_old_steps
from agents.runs.transcript import prompt_of
from agents.scheduler.tick import tick
from agents.tools.base import Effect, Tool
from agents.tools.toolbox import all_tools
from tests.support.api import Api
from tests.support.cast import fresh, work_until_quiet
from tests.support.faults import Killed, kill_at
from tests.support.pictures import picture, pictures_in
from tests.support.providers import (
    Anthropic,
    Bedrock,
    Gemini,
    Groq,
    Mistral,
    Ollama,
    OpenAIChat,
    OpenAIResponses,
    OpenRouter,
    XAi,
)
from tests.support.providers.base import Thinking, Turn
from tests.support.providers.claude import without_cache_points
from tests.support.visiting import signed_in

FINISH = call("finish", summary="Done.")


@pytest.fixture(autouse=True)
def _look(monkeypatch):
    """A tool whose picture has its number as its shade of red."""

    def look(context, number: int, side: int = 64) -> str:
        size = (side, side)
        return context.show(Picture(f"view {number}", picture((number, 0, 0), size), "image/png", size))

    monkeypatch.setitem(all_tools(), "look", Tool("look", look, Effect.READ, core=True))
    monkeypatch.setenv("AWS_REGION_NAME", "us-east-1")


def look(number, **more):
    return call("look", number=number, **more)


def seen(prompt):
    return [each.getpixel((0, 0))[0] for each in pictures_in(prompt.body)]


def work(acme, model, *answers, **profile):
    update_profile(acme.owner, profile=acme.profile, **{"sees_images": True} | profile)
    model.script = in_turn(*answers, FINISH) if answers else model.script
    issue = acme.issue(assignee=acme.analyst)
    work_until_quiet()
    return fresh(issue)


@pytest.mark.parametrize(
    "provider",
    [Anthropic, Bedrock, Gemini, Groq, Mistral, Ollama, OpenAIChat, OpenAIResponses, OpenRouter, XAi],
)
def test_each_provider_gets_the_latest_pictures_within_its_rules(acme, provider):
    turns = [
        Turn(Thinking("first"), look(1), call("comment", body="Between")),
        Turn(Thinking("second"), look(2)),
        Turn(Thinking("third"), *map(look, range(3, 24))),
        Turn(Thinking("fourth"), look(24)),
        Turn(FINISH),
    ]
    with provider(lambda prompt: turns.pop(0)) as server:
        agent = acme.hire("Viewer", model=server.profile(acme.owner, sees_images=True))
        issue = acme.issue(assignee=agent)
        work_until_quiet()
    assert (server.refusals, fresh(issue).status) == ([], "done")
    *early, last = map(seen, server.prompts)
    assert early[:3] == [[], [1], [1, 2]] and last == list(range(last[0], 25)) and len(last) >= 4
    assert "view 1 is no longer shown" in json.dumps(server.prompts[-1].body)
    if issubclass(provider, Anthropic):
        before, after = (prompt.body["messages"] for prompt in server.prompts[1:3])
        assert without_cache_points(before) == without_cache_points(after)[: len(before)]
        assert "cache" in json.dumps(after[-1])


def test_a_fallback_that_does_not_see_is_told_so(acme, model, naps):
    def script(prompt):
        return (
            Raw(503)
            if prompt.turn and prompt.body["model"] == "scripted"
            else in_turn(look(7), FINISH)(prompt)
        )

    blind = ModelProfile.objects.get(pk=acme.profile.pk)
    blind.pk, blind.model, blind._state.adding = "0" * 32, "openai/blind", True
    blind.save()
    model.script = script
    assert work(acme, model, fallback=fresh(blind)).status == "done"
    assert seen(model.prompts[1]) == [7] and seen(model.prompts[-1]) == []
    assert "You cannot see pictures, so view 7 is not shown" in model.prompts[-1].results[0]
    stored = prompt_of(Step.objects.filter(kind="model").latest("number"))
    assert stored["messages"][-1]["content"] == model.prompts[-1].results[0]


@pytest.mark.parametrize(
    ("most", "refusal"),
    [
        (1, Raw(400, {"error": {"message": "At most 1 image(s) may be provided in one request."}})),
        (0, Raw(404, {"error": {"message": "No endpoints found that support image input"}})),
        (0, Raw(500, {"error": {"message": "image input is not supported - hint: provide the mmproj"}})),
    ],
)
def test_a_server_that_refuses_pictures_gets_fewer(acme, model, most, refusal):
    answer = in_turn([look(1), look(2)], FINISH)
    model.script = lambda prompt: refusal if len(seen(prompt)) > most else answer(prompt)
    assert work(acme, model).status == "done" and not fresh(acme.profile).incident
    assert seen(model.prompts[-1]) == [2] * most


def test_the_reservation_covers_a_picture_by_its_size(acme, model):
    work(acme, model, look(1, side=1568))
    before, after = Charge.objects.order_by("created_at").values_list("reserved", flat=True)
    a_token = acme.profile.input_price / 10**6
    # Pixtral bills 98 rows of 99 tokens for it.
    assert 98 * 99 < (after - before) / a_token < 11_000


def test_the_bound_covers_the_providers_own_figures():
    assert most_image_tokens("openai/gpt-4o-mini", (1568, 600)) > 2833 + 8 * 5667
    assert most_image_tokens("openai/gpt-4.1-nano", (1568, 1568)) > 1536 * 2.46
    assert most_image_tokens("gemini/gemini-3-pro", (32, 32)) > 2240
    assert most_image_tokens("anthropic/claude-sonnet-5", (1568, 1568)) > 1568 * 1568 / 750
    assert most_image_tokens("anthropic/claude-sonnet-5") > 4784


def test_pictures_take_room_in_the_window_and_old_ones_go_at_a_compaction(acme, model):
    numbers = iter(range(1, 9))

    def script(prompt):
        if "your own summary of it" in prompt.text:
            return "I have looked at some."
        return look(number, side=1568) if (number := next(numbers, 0)) else FINISH

    model.script = script
    assert work(acme, model, context_window=24_000).status == "done"
    counts = [len(seen(prompt)) for prompt in model.prompts]
    assert max(counts) <= 5 and any(later < earlier for earlier, later in pairwise(counts))
    assert seen(model.prompts[-1])[-1] == 8 and "I have looked at some." in model.prompts[-1].text


def test_a_picture_outlasts_a_crash_shows_to_owners_and_goes_with_its_step(
    clock, acme, model, monkeypatch, outsider
):
    kill_at(monkeypatch, requests, "complete", when=lambda _, messages, *rest, **more: len(messages) > 2)
    with pytest.raises(Killed):
        work(acme, model, [look(9), look(9)])
    clock.shift(timedelta(minutes=20))
    tick()
    work_until_quiet()
    assert seen(model.prompts[-1]) == [9, 9]
    run, image, owner = Run.objects.get(), Image.objects.get(), signed_in(acme.owner)
    page = f"/ACM/runs/{run.id}"
    address, last_call = f"{page}/images/{image.id}", run.steps.filter(kind="model").latest("number").number
    for shown in (page, f"{page}/steps/{last_call}"):
        assert owner.get(shown).text.count(f'<img src="{address}"') == 2
    assert owner.get(address).content == picture((9, 0, 0), (64, 64))
    member = signed_in(acme.person("Ivan"))
    assert "Only owners see this picture" in member.get(page).text
    assert (member.get(address).status_code, signed_in(outsider).get(address).status_code) == (403, 404)
    clock.shift(timedelta(days=400))
    empty_old_steps()
    assert not Image.objects.exists()


def test_whether_a_model_sees_is_as_listed_unless_its_owner_says(acme):
    api, body = Api.of(acme.owner), {"name": "Eyes", "model": "openai/gpt-4.1", "apiKey": "made-up"}
    made = api.post(f"companies/{acme.company.id}/models", body, status=201)
    assert made["seesImages"] is None and sees_images(ModelProfile.objects.get(pk=made["id"]))
    assert api.patch(f"models/{made['id']}", {"seesImages": False})["seesImages"] is False
    assert not sees_images(ModelProfile.objects.get(pk=made["id"])) and not sees_images(acme.profile)
