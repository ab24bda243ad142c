"""People, outside agents, the built-in loop, crashes and time, in any order."""

import os
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from unittest.mock import patch

import time_machine
from django.db import transaction
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from agents.actions.budgets import set_budget
from agents.actions.runs import retry, stop_run
from agents.demo.model_server import Raw, call, in_turn
from agents.llm import requests, retries
from agents.models import Run
from agents.scheduler.heartbeat import execute_run, start_run
from agents.scheduler.tick import tick
from company.actions.companies import set_paused, update_company
from company.core.errors import Refusal
from company.core.money import CENT
from company.models import Budget, Member
from tasks.actions.approvals import decide
from tasks.actions.checkout import check_out, release
from tasks.actions.comments import add_comment
from tasks.actions.editing import update_issue
from tasks.models import Approval, Comment, Issue, Status
from tests.support.cast import Cast, with_key
from tests.support.chatting import write
from tests.support.faults import Killed
from tests.support.promises import check_promises

FINISH = call("finish", summary="Finished.")
index = st.integers(0, 5)
name = st.sampled_from(["Engineer", "Analyst", "CEO", "Script", "Maria"])
status = st.sampled_from([Status.TODO, *Status])
answer = st.sampled_from(
    [
        *(call(tool, note="So be it.") for tool in ("accept", "request_changes", "unblock")),
        *(call("block", reason="Stuck.", needs=who) for who in ("CEO", "Maria")),
        *(call("create_issue", title="Part", description="", assignee=who) for who in ("Analyst", "CEO")),
        call("reassign", assignee="Analyst", note="Yours."),
        call("escalate", reason="Too hard."),
        call("comment", body="@Analyst @Engineer look"),
        call("wait"),
        "Just prose.",
        Raw(500),
    ]
)


def issue(number):
    issues = list(Issue.objects.order_by("number"))
    return issues[number % len(issues)]


def member(name):
    return name and Member.objects.get(name=name)


class Board(RuleBasedStateMachine):
    def __init__(self, model):
        super().__init__()
        self.model, self.stack = model, ExitStack()
        self.clock = self.stack.enter_context(time_machine.travel(datetime(2100, 3, 2, tzinfo=UTC)))
        self.stack.enter_context(transaction.atomic())
        self.stack.enter_context(patch.object(retries.stopping, "wait"))
        self.acme = Cast.found(model.url)
        self.owner, self.outside = self.acme.owner, with_key(self.acme.hire("Script", adapter="external"))

    def teardown(self):
        transaction.set_rollback(True)
        self.stack.close()

    @initialize()
    def start(self):
        self.acme.issue(assignee=self.acme.engineer, reviewer=self.acme.ceo)
        self.acme.issue(assignee=self.acme.ceo)

    @rule(who=st.none() | name, parent=st.none() | index, blockers=st.lists(index, max_size=1), status=status)
    def create(self, who, parent, blockers, status):
        parent, blockers = None if parent is None else issue(parent), list(map(issue, blockers))
        with suppress(Refusal):
            self.acme.issue(assignee=member(who), status=status, parent=parent, blockers=blockers)

    @rule(number=index, status=status, by_agent=st.booleans())
    def move(self, number, status, by_agent):
        with suppress(Refusal):
            update_issue(
                self.outside if by_agent else self.owner, issue=issue(number), status=status, comment="So."
            )

    @rule(number=index, field=st.sampled_from(["assignee", "reviewer"]), who=st.none() | name)
    def name_member(self, number, field, who):
        with suppress(Refusal):
            update_issue(self.owner, issue=issue(number), **{field: member(who)})

    @rule(number=index, others=st.lists(index, max_size=2), as_parent=st.booleans())
    def link(self, number, others, as_parent):
        issues = list(map(issue, others))
        change = {"parent": next(iter(issues), None)} if as_parent else {"blockers": issues}
        with suppress(Refusal):
            update_issue(self.owner, issue=issue(number), **change)

    @rule(number=index, who=name)
    def mention(self, number, who):
        add_comment(self.owner, issue=issue(number), body=f"@{who} hello")

    @rule(number=index, act=st.sampled_from([check_out, check_out, release]))
    def outside_agent(self, number, act):
        with suppress(Refusal):
            act(self.outside, issue=issue(number))

    @rule(answers=st.lists(answer, max_size=3), crash=st.sampled_from([False, False, False, True]))
    def agents_work(self, answers, crash):
        for agent in (self.acme.engineer, self.acme.analyst, self.acme.ceo):
            script, complete = iter(answers), Killed if crash else requests.complete
            self.model.script = lambda prompt, script=script: next(script, FINISH)
            if run := start_run(agent.company_id, agent.id):
                with suppress(Killed), patch.object(requests, "complete", side_effect=complete):
                    execute_run(run)

    @rule(answers=st.lists(answer, max_size=4), latest_first=st.booleans())
    def agents_work_side_by_side(self, answers, latest_first):
        script = iter(answers)
        self.model.script = lambda prompt: next(script, FINISH)
        runs = [
            run
            for agent in (self.acme.engineer, self.acme.analyst, self.acme.ceo)
            for run in iter(partial(start_run, agent.company_id, agent.id), None)
        ]
        check_promises(self.acme.company)
        for run in runs[:: -1 if latest_first else 1]:
            execute_run(run)

    @rule(
        number=index, change=st.sampled_from([{"cancel": True}, {"assignee": "Analyst"}, {"status": "todo"}])
    )
    def person_chats(self, number, change):
        self.model.script = in_turn(call("update_issue", issue=str(issue(number)), **change), "Done.")
        write(self.owner, self.acme.ceo, f"About {number}")
        if run := start_run(self.owner.company_id, self.acme.ceo.id):
            execute_run(run)

    @rule(seconds=st.sampled_from([25, 400, 1000]))
    def time_passes(self, seconds):
        self.clock.shift(timedelta(seconds=seconds))
        tick()

    @rule()
    def idle_agents_have_a_heartbeat(self):
        tick()
        for agent in Member.objects.filter(kind="agent", wake_at=None):
            assert start_run(agent.company_id, agent.id) is None, f"{agent} slept on work that it could do"

    @rule(number=index, approved=st.booleans())
    def person_steps_in(self, number, approved):
        if approval := Approval.objects.filter(status="pending").order_by("created_at").first():
            decide(self.owner, approval=approval, approved=approved)
        elif run := Run.objects.filter(finished_at=None, issue=issue(number)).order_by("created_at").first():
            stop_run(self.owner, run=run)
        else:
            with suppress(Refusal):
                retry(self.owner, issue=issue(number))

    @rule(switch=st.sampled_from(["pause", "draft", "tight", "none", "none"]))
    def set_switches(self, switch):
        set_paused(self.owner, paused=switch == "pause")
        update_company(self.owner, draft_mode=switch == "draft")
        budget = Budget.objects.get(pk=self.acme.company.pk)
        room = CENT // 2 if switch == "tight" else 1000 * CENT
        set_budget(self.owner, budget=budget, limit=budget.spent + budget.reserved + room)

    @invariant()
    def promises_hold(self):
        check_promises(self.acme.company)
        finished = list(Comment.objects.filter(body="Finished.").values_list("run_id", flat=True))
        assert len(finished) == len(set(finished)), "a run finished twice"
        assert not Run.objects.filter(reason__startswith="It broke off").exists()


def test_the_promises_hold_after_every_step(db, model):
    quick = settings(
        max_examples=int(os.environ.get("PULSEBOARD_EXAMPLES", 12)),
        stateful_step_count=30,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Board(model), settings=quick)
