"""A test run of a coding agent, before any company depends on it."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from agents.adapters.presets import CODING_AGENTS, Launch, Preset
from agents.adapters.process import ProcessConfig
from agents.core.process import Outcome
from agents.core.tokens import clip
from agents.llm.probe import Verdict
from agents.runtimes.process.conversation import Conversation
from agents.runtimes.process.protocols.base import Listener, Report
from agents.spend.unbooked import Spend
from agents.workspace.network.policy import Policy
from agents.workspace.sandbox import Sandbox
from company.models import Company

SECONDS = 90
PROMPT = "Answer with the one word: ready"


def installed_agents() -> dict[Preset, bool]:
    """The coding agents on this server, and whether each is signed in."""
    found = [
        ProcessConfig.parse({"preset": it.name}) for it in CODING_AGENTS.values() if shutil.which(it.command)
    ]
    return {config.program: config.program.is_signed_in(config.sign_in()) for config in found}


def try_agent(preset: Preset) -> Verdict:
    """Have it answer once, in the sandbox, on its own sign-in."""
    config = ProcessConfig.parse(
        {"preset": preset.name, "command": preset.command, "timeoutSeconds": SECONDS}
    )
    if not preset.is_signed_in(config.sign_in()):
        return Verdict("error", preset.sign_in_advice)
    report = Report()
    conversation = Conversation(config, Listener(), report)
    with tempfile.TemporaryDirectory() as work, tempfile.TemporaryDirectory() as own:
        (folder := Path(own, "program")).mkdir()
        launch = Launch(folder, sign_in=config.sign_in())
        policy = Policy(Company(installs_packages=False), extra_hosts=preset.hosts)
        with conversation.extend_sandbox(
            policy.apply(Sandbox(Path(work)), Path(own)), launch
        ).open() as session:
            outcome = conversation.run(session, launch, PROMPT, {})
    has_plan = preset.has_plan(config.sign_in())
    verdict = _judge(preset, report, outcome, has_plan)
    if has_plan or not report.has_called_model:
        return verdict
    if report.cost is None:
        return replace(
            verdict, words=f"{verdict.words} It does not say what that cost, so the bill lacks it."
        )
    spend = Spend(preset.name, report.cost, False, report.input_tokens, report.output_tokens)
    return replace(verdict, spend=spend if report.cost else None)


def _judge(preset: Preset, report: Report, outcome: Outcome, has_plan: bool) -> Verdict:
    said = clip(report.failure or outcome.report, 200)
    if report.lacks_sign_in:
        return Verdict("error", preset.sign_in_advice, said)
    if report.is_at_limit:
        return Verdict(
            "warning", f"{preset.title} is at its plan's limit, so work waits for the reset.", said
        )
    if report.failure or not (outcome.ok and report.has_called_model):
        return Verdict("error", f"{preset.title} did not answer.", said)
    paid = "on your plan" if has_plan else "with the key that it is signed in with"
    return Verdict("success", f"{preset.title} answered, {paid}.")
