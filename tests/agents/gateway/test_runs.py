"""Programs and web services whose calls belong to a run."""

import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest
from django.db import connection
from django.test import Client

from agents.actions.budgets import set_budget
from agents.actions.profiles import create_profile, update_profile
from agents.demo.model_server import EVENT_STREAM, ModelServer, Raw, call, events
from agents.gateway.payers import MOST_FAILURES
from agents.llm import retries
from agents.models import Charge, Run, Step
from agents.runs.transcript import prompt_of
from agents.runtimes.process import conversation
from agents.scheduler.heartbeat import execute_run, heartbeat, start_run
from company.core.money import DOLLAR
from company.models import Budget, Company
from tasks.models import Status, Wait
from tests.support.api import Api
from tests.support.cast import fresh, work_until_quiet
from tests.support.gateway import AnthropicProgram, ChatProgram, chat_chunk, key_of
from tests.support.programs import require_program
from tests.support.promises import check_promises
from tests.support.waiting import wait_until

PROVIDERS_KEY = "sk-the-providers-own"
# Plain sockets, since importing a client takes longer than all the rest of a program.
PRELUDE = """
import json, os, socket, sys, time
briefing, env = sys.stdin.read(), os.environ

def post(url, key, body):
    address, _, path = url.removeprefix("http://").partition("/")
    with socket.create_connection(tuple(address.split(":"))) as server:
        text = json.dumps(body)
        head = f"POST /{path} HTTP/1.0\\r\\nHost: {address}\\r\\nAuthorization: Bearer {key}\\r\\n"
        server.sendall(f"{head}Content-Length: {len(text)}\\r\\n\\r\\n{text}".encode())
        return server.makefile().read()

def ask(*texts):
    messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
    body = {"model": "any", "max_tokens": 128000, "stream": True, "system": "Be brief.", "messages": messages}
    return post(env["ANTHROPIC_BASE_URL"] + "/v1/messages", env["ANTHROPIC_AUTH_TOKEN"], body)

def chat(text):
    body = {"model": "any", "messages": [{"role": "user", "content": text}]}
    return post(env["OPENAI_BASE_URL"] + "/chat/completions", env["OPENAI_API_KEY"], body)
"""
NEVER_STOPS = "while True: ask('More.')"


@pytest.fixture
def hire(transactional_db, acme):
    require_program("bwrap")
    update_profile(acme.owner, profile=acme.profile, api_key=PROVIDERS_KEY)

    def hire(source, name="Program", config=None, **fields):
        program = {"command": sys.executable, "args": ["-Sc", PRELUDE + source], "readable": [sys.prefix]}
        fields = {
            "adapter": "process",
            "adapter_config": program | (config or {}),
            "model": acme.profile,
        } | fields
        return acme.hire(name, **fields)

    return hire


def trace():
    return "\n".join(Step.objects.filter(kind="note").order_by("id").values_list("text", flat=True))


def bill_of(model):
    return sum(asked + 2 * answered for asked, answered in model.billed) * DOLLAR // 10**6


def beat(member):
    try:
        heartbeat(member.id)
    finally:
        connection.close()


@pytest.mark.long
def test_ten_programs_that_never_stop_keep_to_a_shared_budget_and_the_books_equal_the_bill(acme, hire, model):
    # Each makes two calls at a time, in two protocols.
    source = f"""
import _thread
_thread.start_new_thread(lambda: [chat("More.") for _ in range(999)], ())
{NEVER_STOPS}
"""
    model.script = lambda prompt: "And so on. " * 400
    members = [hire(source, f"Program {n}") for n in range(10)]
    issues = [acme.issue(assignee=member) for member in members]
    budget = Budget.objects.get(pk=acme.company.id)
    for limit in (DOLLAR // 10, DOLLAR // 7):
        calls_before = len(model.billed)
        set_budget(acme.owner, budget=budget, limit=limit)
        with ThreadPoolExecutor(10) as pool:
            list(pool.map(beat, members))
        budget = fresh(budget)
        assert limit * 0.95 < budget.booked == bill_of(model) <= limit, trace()
        assert budget.reserved == 0 and len(model.billed) > calls_before + 10
        assert not Run.objects.exclude(status="parked", parked_for=Wait.BUDGET).exists(), trace()
        assert all(run.cost == sum(step.cost for step in run.steps.all()) for run in Run.objects.all())
        check_promises(acme.company)
    assert Run.objects.count() == len(issues)


def test_a_program_has_a_key_for_its_run_and_neither_the_providers_nor_a_network(
    acme, hire, model, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", PROVIDERS_KEY)
    source = f"""
import glob
seen = briefing + ask("My key is " + env["OPENAI_API_KEY"]) + chat("Quote the key.")
for file in glob.glob("/proc/*/environ") + glob.glob("/proc/*/cmdline"):
    try: seen += open(file).read()
    except OSError: pass
print("Sees:", "providers-" + "own" in seen, "ANTHROPIC_AUTH_TOKEN=" in seen, "Bad request for" in seen)
print("Reaches:", socket.socket().connect_ex(("127.0.0.1", {model.server_port})) == 0)
print("Pages:", post(env["PULSEBOARD_API_URL"] + "/admin/", "", 0).split()[1])
"""
    quoting = Raw(400, {"error": {"message": f"Bad request for {PROVIDERS_KEY}."}})
    model.script = lambda prompt: quoting if "Quote" in prompt.text else "Hi."
    member = hire(source)
    acme.issue(assignee=member)
    execute_run(start_run(acme.company.id, member.id))
    assert "Sees: False True True\nReaches: False\nPages: 404" in trace()
    assert {prompt.headers["authorization"] for prompt in model.prompts} == {f"Bearer {PROVIDERS_KEY}"}
    key = model.prompts[0].text.split()[-1]
    assert key.startswith("pb_") and key not in str(list(Step.objects.values()))
    assert Client().get("/api/gateway/v1/models", headers={"x-api-key": key}).status_code == 401


def test_each_call_is_a_step_that_stores_only_what_it_adds(acme, hire, model):
    turns = [f"Turn {n}. " * 200 for n in range(9)]
    source = f"""
turns = [f"Turn {{n}}. " * 200 for n in range(9)]
for count in (1, 3, 5):
    ask(*turns[:count])
    chat("Name this conversation.")
ask("A summary.", *turns[3:])
{NEVER_STOPS}
"""
    model.script = lambda prompt: call("shell", command="ls") if prompt.turn else "Hi."
    member = hire(source, max_model_calls=7)
    issue = acme.issue(assignee=member)
    heartbeat(member.id)
    run = Run.objects.get()
    assert (run.outcome, run.model_calls, len(model.prompts), fresh(issue).assignee) == (
        "limit",
        7,
        7,
        acme.ceo,
    )
    steps = list(run.steps.filter(kind="model").order_by("number"))
    assert [prompt_of(step)["messages"] for step in steps] == [
        prompt.body["messages"] for prompt in model.prompts
    ]
    stored = str([step.data for step in steps])
    assert [stored.count(turn) for turn in turns] == [1] * 9
    assert [(step.input_tokens, step.output_tokens) for step in steps] == model.billed
    assert run.cost == sum(step.cost for step in steps) == bill_of(model)
    browser = Client()
    browser.force_login(acme.owner.member.user)
    page = browser.get(f"/ACM/runs/{run.id}/steps/{steps[-1].number}").text
    assert "A summary." in page and "Turn 3." in page and "shell" in page and "Turn 2." not in page


def test_a_steps_page_shows_every_part_of_a_prompt_but_not_the_bytes_of_a_picture(acme, hire, model):
    source = """
picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 4000}}
chat([{"type": "text", "text": "What is this?"}, picture, {"type": "note", "words": "Of next year."}])
"""
    member = hire(source)
    acme.issue(assignee=member)
    execute_run(start_run(acme.company.id, member.id))
    step, browser = Step.objects.get(kind="model"), Client()
    browser.force_login(acme.owner.member.user)
    page = browser.get(f"/ACM/runs/{step.run_id}/steps/{step.number}").text
    assert all(part in page for part in ("What is this?", "4,022 characters of base64", "Of next year."))


def test_a_run_whose_time_is_used_up_ends_at_its_next_call(acme, hire, model):
    member = hire(NEVER_STOPS, max_run_seconds=60)
    acme.issue(assignee=member)
    run = start_run(acme.company.id, member.id)
    Run.objects.update(seconds=60)
    execute_run(run)
    assert (fresh(run).outcome, model.prompts) == ("limit", [])


def test_a_silent_program_is_ended_when_its_runs_time_is_used_up(acme, hire, monkeypatch):
    monkeypatch.setattr(conversation, "GRACE_SECONDS", 0)
    member = hire("time.sleep(20)", max_run_seconds=1)
    issue = acme.issue(assignee=member)
    heartbeat(member.id)
    [run] = Run.objects.all()
    assert (run.outcome, fresh(issue).assignee) == ("limit", acme.ceo) and run.seconds >= 1


@pytest.mark.parametrize(
    "fields",
    [{"run_cap": DOLLAR // 100}, {"config": {"maxCostUsd": 0.01}}],
    ids=["runCapCents", "maxCostUsd"],
)
def test_a_runs_cap_holds_call_by_call(acme, hire, model, fields):
    model.script = lambda prompt: "And so on. " * 400
    member = hire(NEVER_STOPS, **fields)
    acme.issue(assignee=member)
    heartbeat(member.id)
    run = Run.objects.get()
    assert run.outcome == "limit" and "cap of $0.01" in run.reason
    assert DOLLAR // 200 < run.cost == bill_of(model) <= DOLLAR // 100


@pytest.mark.long
def test_failures_are_retried_then_go_to_the_fallback_and_then_park_the_run(acme, hire, model, monkeypatch):
    def broken():
        yield from list(events([chat_chunk(content="Half of it")]))[:1]
        # Until the program has the first half.
        wait_until(lambda: Charge.objects.exclude(preview="").exists())
        connection.close()

    monkeypatch.setattr(retries, "QUICK_DELAYS", (0,))
    prices = {"input_price": DOLLAR, "output_price": DOLLAR}
    spare = create_profile(acme.owner, name="Spare", model="openai/spare", api_base=model.url, **prices)
    update_profile(acme.owner, profile=acme.profile, fallback=spare)
    answers = iter([Raw(503), "Retried.", Raw(503), Raw(503), "Spare.", Raw(200, broken(), EVENT_STREAM)])
    model.script = lambda prompt: next(answers, Raw(503))
    source = f"""
one, two, three = [ask("Hi.") for _ in range(3)]
assert "Retried." in one and "Spare." in two and "Half" in three and "event: error" in three
{NEVER_STOPS}
"""
    member = hire(source)
    acme.issue(assignee=member)
    heartbeat(member.id)
    run = Run.objects.get()
    assert (run.status, run.parked_for, run.deferrals, run.fallback_calls) == ("parked", Wait.RETRY, 1, 1)
    asked = [prompt.body["model"][:2] for prompt in model.prompts]
    assert asked == ["sc", "sc", "sc", "sc", "sp", "sc", "sc", "sc", "sp", "sp"]


def test_a_program_that_keeps_sending_a_bad_request_is_stopped(acme, hire, model):
    model.script = lambda prompt: Raw(400, {"error": {"message": "No such parameter."}})
    member = hire("while True: print(ask('Hi.'), flush=True)")
    issue = acme.issue(assignee=member)
    heartbeat(member.id)
    assert (len(model.prompts), Run.objects.get().outcome) == (MOST_FAILURES, "failure")
    assert "No such parameter." in Run.objects.get().reason and fresh(issue).waits_on == acme.owner.member


@pytest.mark.long
def test_the_stop_switch_breaks_a_programs_call_off(acme, hire, model):
    def endless():
        try:
            yield chat_chunk(content="Hello")
            Company.objects.update(paused=True)
            connection.close()
            while not ended.wait(0.05):
                yield chat_chunk(content=" again")
        finally:
            ended.set()

    ended = threading.Event()
    model.script = lambda prompt: Raw(200, events(endless()), EVENT_STREAM)
    member = hire(NEVER_STOPS)
    acme.issue(assignee=member)
    heartbeat(member.id)
    assert ended.wait(30) and len(model.prompts) == 1
    assert (Run.objects.get().status, Charge.objects.get().state) == ("parked", "estimate")
    check_promises(acme.company)


def test_a_reply_that_outlasts_its_run_is_booked_and_leaves_no_thread_behind(live_server, acme, model):
    def chunks():
        yield chat_chunk(content="Hello")
        has_begun.wait(30)
        yield chat_chunk("stop", usage=(100, 50))

    def translators():
        stacks = map(traceback.extract_stack, sys._current_frames().values())
        return [frame for stack in stacks for frame in stack if frame.name == "_write_events"]

    has_begun = threading.Event()
    model.script = lambda prompt: Raw(200, events(chunks()), EVENT_STREAM)
    member = acme.hire("Service", adapter="http", adapter_config={"url": model.url}, model=acme.profile)
    acme.issue(assignee=member)
    run = start_run(acme.company.id, member.id)
    with AnthropicProgram(live_server.url, key_of(member)).open() as response:
        assert translators()
        Run.objects.update(lease_token=uuid4())
        has_begun.set()
        text = response.read().decode()
    assert "event: error" in text and "message_stop" not in text and fresh(run).cost > 0
    wait_until(lambda: not translators(), 5)


def test_a_web_services_calls_with_its_own_key_are_steps_of_its_run(live_server, acme, model):
    def service(prompt):
        run = {"X-Paperclip-Run-Id": prompt.body["runId"]}
        assert ChatProgram(live_server.url, key).turn() == AnthropicProgram(live_server.url, key).turn(
            headers=run
        )
        api = Api(key, **run)
        api.post(
            f"companies/{acme.company.id}/cost-events",
            {"agentId": member.id, "provider": "p", "model": "m", "costCents": 1},
        )
        api.patch(f"issues/{issue.id}", {"status": "done", "comment": "Done."})
        connection.close()
        return Raw(200, {})

    model.script = lambda prompt: "Hi."
    with ModelServer(service) as server:
        config = {"url": server.url, "maxCostUsd": 0.02}
        member = acme.hire("Service", adapter="http", adapter_config=config, model=acme.profile)
        key, issue = key_of(member), acme.issue(assignee=member)
        work_until_quiet()
    run = Run.objects.get()
    assert (fresh(issue).status, run.model_calls, run.cost) == (
        Status.DONE,
        2,
        bill_of(model) + DOLLAR // 100,
    )
    assert list(run.steps.order_by("number").values_list("kind", flat=True)) == ["model", "model", "note"]
    assert (
        ChatProgram(live_server.url, key).post(headers={"X-Paperclip-Run-Id": str(run.id)}).status_code == 403
    )
    check_promises(acme.company)
