"""Replies that are slow, stuck, endless or broken off."""

import gzip
import json
import socket
import threading
import time
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import repeat

import pytest

from agents.actions.agents import update_agent
from agents.actions.profiles import update_profile
from agents.actions.runs import stop_run
from agents.demo.model_server import EVENT_STREAM, Raw, events
from agents.llm import watching
from agents.llm.client import complete
from agents.llm.errors import CallError, ErrorKind
from agents.models import Charge, ModelProfile, Run
from company.actions.secrets import save_secret
from company.models import Company
from tasks.models import Status
from tests.support.cast import agent_of, fresh, work_until_quiet
from tests.support.faults import one_run
from tests.support.providers import Anthropic, Bedrock, Gemini, Ollama, OpenAIChat, OpenAIResponses
from tests.support.providers.base import Turn
from tests.support.waiting import wait_until

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture(autouse=True)
def _quick_looks(monkeypatch):
    monkeypatch.setenv("AWS_REGION_NAME", "us-east-1")
    monkeypatch.setattr("agents.llm.reply.WATCH_SECONDS", 0.02)
    monkeypatch.setattr(watching, "LOOK_EVERY_SECONDS", 0.02)
    monkeypatch.setattr(watching, "PAUSE_GRACE_SECONDS", 0.1)


def chunk(finish_reason=None, **delta):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return {"id": "1", "created": 1, "model": "m", "choices": [choice]}


def event(**delta):
    return f"data: {json.dumps(chunk(**delta))}\n\n".encode()


def ask(url, name="openai/m", timeout=30, **options):
    reach = {"model": name, "api_base": url, "api_key": "none", "timeout": timeout, "max_tokens": 100}
    return complete(ModelProfile(model=name), HELLO, [], **reach | options)


@contextmanager
def serving(pieces, every=0.0):
    """Answers one request with these bytes, then says nothing. The event is set once the caller hangs up."""
    hung_up = threading.Event()

    def answer(server):
        with server.accept()[0] as line, suppress(ConnectionError):
            line.recv(65_536)
            for piece in pieces:
                line.sendall(piece)
                time.sleep(every)
            while line.recv(65_536):
                pass
        hung_up.set()

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=answer, args=[server], daemon=True).start()
        yield f"http://127.0.0.1:{server.getsockname()[1]}/v1", hung_up


def for_ever(head, piece):
    yield head
    yield from repeat(piece)


def words():
    yield HEAD
    for number in range(10**6):
        yield event(content=f"word{number} ")


@pytest.mark.parametrize(
    ("name", "pieces"),
    [
        ("openai/m", []),
        ("openai/m", [HEAD, event(content="I think")]),
        ("openrouter/m", for_ever(HEAD, b": OPENROUTER PROCESSING\n\n")),
        ("anthropic/m", for_ever(HEAD, b'event: ping\ndata: {"type": "ping"}\n\n')),
        ("openai/responses/m", [HEAD]),
    ],
)
def test_silence_ends_the_call_its_socket_and_its_thread(model, name, pieces):
    before = set(threading.enumerate())
    with serving(pieces, every=0.02) as (url, hung_up), pytest.raises(CallError) as raised:
        ask(url, name, timeout=0.6, watch=lambda reply: None)
    assert (raised.value.kind, raised.value.status) == (ErrorKind.TRANSIENT, 408)
    wait_until(lambda: not [each for each in set(threading.enumerate()) - before if "(run)" in each.name])
    assert hung_up.wait(10) or not raised.value.maybe_billed


def test_a_reply_that_keeps_coming_may_outlast_the_timeout(model):
    ask(model.url)
    pieces = [
        HEAD,
        *(event(content=f"{n} ") for n in range(15)),
        event(finish_reason="stop"),
        b"data: [DONE]\n\n",
    ]
    with serving(pieces, every=0.1) as (url, _):
        assert ask(url, timeout=1, watch=lambda reply: None).text.split() == [str(n) for n in range(15)]


@pytest.mark.parametrize(
    "pieces",
    [
        for_ever(HEAD, event(content="a" * 5000) + event(content="b" * 5000)),
        for_ever(HEAD + b"data: ", b"a" * 50_000),
        for_ever(HEAD.replace(b"text/event-stream", b"application/json") + b"{", b" " * 50_000),
        for_ever(HEAD.replace(b"200 OK", b"500 Oops"), b"a" * 50_000),
        [HEAD.replace(b"OK", b"OK\r\nContent-Encoding: gzip"), gzip.compress(b"a" * 10**7)],
    ],
    ids=["events", "one line", "JSON", "an error", "compressed"],
)
def test_an_endless_reply_is_hung_up_on(model, pieces):
    with serving(pieces) as (url, hung_up):
        with pytest.raises(CallError, match="far past its limit"):
            ask(url)
        assert hung_up.wait(10)


@pytest.mark.parametrize("kind", [Anthropic, Bedrock, Gemini, Ollama, OpenAIChat, OpenAIResponses])
def test_a_stream_that_stops_half_way_is_no_reply(kind):
    def script(prompt):
        pieces = list(server.stream(Turn("One sentence.", "And a second.", "A third."), prompt.body))
        return server.streamed(pieces[: len(pieces) * 2 // 3])

    bridged = {"model": "openai/responses/gpt-5.4"}
    options = {Ollama: {"num_ctx": 1000}, OpenAIResponses: bridged}.get(kind, {})
    with kind(script) as server, pytest.raises(CallError) as raised:
        ask(f"http://127.0.0.1:{server.server_port}{kind.api_path}", kind.model, **options)
    assert (server.refusals, raised.value.kind, raised.value.maybe_billed) == ([], ErrorKind.TRANSIENT, True)


@pytest.mark.parametrize("kind", [Anthropic, OpenAIChat])
def test_calls_share_a_connection(kind):
    with kind(lambda prompt: Turn("Hello.")) as server:
        accept, accepted = server.get_request, []
        server.get_request = lambda: accepted.append(1) or accept()
        for _ in range(3):
            ask(f"http://127.0.0.1:{server.server_port}{kind.api_path}", kind.model)
    assert accepted == [1]


def test_a_stream_without_usage_is_charged_as_an_estimate(acme, model):
    finish = {"index": 0, "id": "a", "function": {"name": "finish", "arguments": '{"summary": "Done."}'}}
    model.script = lambda prompt: Raw(200, events([chunk("tool_calls", tool_calls=[finish])]), EVENT_STREAM)
    issue = acme.issue(assignee=acme.analyst)
    work_until_quiet()
    assert (fresh(issue).status, Charge.objects.get().state) == (Status.DONE, "estimate")


def once_it_shows(monkeypatch, words, happening):
    """Let something happen, in the run's own thread, once the stored preview has these words."""
    look, done = watching.Watch.__call__, []

    def watch(self, reply):
        look(self, reply)
        if not done and Charge.objects.filter(preview__contains=words).exists():
            done.append(happening())

    monkeypatch.setattr(watching.Watch, "__call__", watch)


@pytest.mark.parametrize(
    ("how", "status", "outcome"),
    [("stop", "cancelled", "stopped"), ("pause", "parked", ""), ("deadline", "failed", "limit")],
)
def test_a_stop_a_pause_or_the_runs_deadline_hangs_up(acme, monkeypatch, how, status, outcome):
    happenings = {
        "stop": lambda: stop_run(acme.owner, run=Run.objects.get()),
        "pause": lambda: Company.objects.update(paused=True),
        "deadline": lambda: None,
    }
    once_it_shows(monkeypatch, "word1", happenings[how])
    # The reply goes on for hours, so nothing else can end the call.
    update_agent(acme.owner, agent=agent_of(acme.analyst), max_run_seconds=1 if how == "deadline" else 86_400)
    acme.issue(assignee=acme.analyst)
    with serving(words(), every=0.02) as (url, hung_up):
        update_profile(acme.owner, profile=acme.profile, api_base=url)
        run = one_run(acme.analyst)
        assert hung_up.wait(10)
    charge = Charge.objects.get()
    assert (run.status, run.outcome, fresh(acme.profile).failures) == (status, outcome, 0)
    assert (charge.state, charge.amount, charge.preview) == ("estimate", charge.reserved, "")


def test_the_live_run_shows_the_reply_as_it_comes(acme, client, monkeypatch):
    save_secret(acme.owner, name="token", value="canary-1234-secret")
    client.force_login(acme.owner.member.user)
    seen = {}

    def look():
        run, charge = Run.objects.get(), Charge.objects.get()
        seen["page"] = client.get(f"/{acme.company.issue_prefix}/runs/{run.id}").text
        seen["lasts"] = charge.expires_at - charge.created_at
        stop_run(acme.owner, run=run)

    once_it_shows(monkeypatch, "Dear", look)
    thought = event(reasoning_content="Is it <b>canary-1234-secret</b> for bob@example.com? ")
    writing = event(tool_calls=[{"function": {"name": "comment", "arguments": '{"body": "Dear canary-1234'}}])
    acme.issue(assignee=acme.analyst)
    with serving([HEAD, thought, writing], every=0.1) as (url, _):
        update_profile(acme.owner, profile=acme.profile, api_base=url)
        one_run(acme.analyst)
    assert "Is it &lt;b&gt;" in seen["page"] and "comment {&quot;body&quot;: &quot;Dear" in seen["page"]
    assert "canary" not in seen["page"] and "bob@example.com" not in seen["page"]
    assert 'data-revision="live"' in seen["page"]
    # The reservation moves on with the reply, so that a long one is not taken for abandoned.
    assert seen["lasts"] > timedelta(seconds=360.1)
