"""One start of a program: from its prompt, through its questions, to its exit."""

import math
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from agents.adapters.presets import Launch, Preset
from agents.adapters.process import ProcessConfig
from agents.core.background import in_background, on_event_loop
from agents.core.process import ON_REQUEST, Outcome
from agents.runtimes.process.confinement import START, Confinement, can_confine
from agents.runtimes.process.locate import locate
from agents.runtimes.process.mailbox import Mailbox
from agents.runtimes.process.plugins import without_plugins
from agents.runtimes.process.protected_paths import ProtectedPaths
from agents.runtimes.process.protocols.base import MCP_BRIDGE, Lines, Listener, Report
from agents.runtimes.process.protocols.claude_code import ClaudeCodeEvents
from agents.runtimes.process.protocols.codex import CodexEvents
from agents.runtimes.process.protocols.hooks import Hooks, hook_command
from agents.runtimes.process.usage import UsagePoll
from agents.workspace.sandbox import Bridge, Sandbox, Session
from agents.workspace.sandbox.session import SandboxEnded
from company.access.token_files import keep_out_tokens
from company.core.errors import AgainstRule

#: For a program that has been asked to end, to report its use and store its session.
GRACE_SECONDS = 3
_READERS = {"text": Lines, "claude-code": ClaudeCodeEvents, "codex": CodexEvents}
_REPLACE = 'mkdir -p "${1%/*}" && rm -rf "$1" && '


class Conversation:
    def __init__(self, config: ProcessConfig, listener: Listener, report: Report) -> None:
        self.config, self.preset, self.listener, self.report = config, config.program, listener, report
        self.mailbox = Mailbox()
        command, self._readable = locate(config)
        self._command = [command]
        self._has_hooks = self.preset.protocol in ("claude-code", "codex")
        self._answers = Hooks(listener, self.mailbox, can_end_turn=config.preset == "claude-code")
        self._hooks = Bridge(self._answers.serve)
        # The program's thread only reads this. The run's thread, which has the database, sets it.
        self._ends_at = math.inf
        self._was_stopped = False
        self._usage: UsagePoll | None = None
        self._confinement: Confinement | None = None

    def extend_sandbox(self, box: Sandbox, launch: Launch) -> Sandbox:
        """The sandbox, with what this program needs as well."""
        preset = self.preset
        box = replace(
            without_plugins(box, preset, launch),
            readable=[*box.readable, *self._readable, *([MCP_BRIDGE] * (preset.protocol == "acp"))],
            bridges=[*box.bridges, *([self._hooks] if self._has_hooks else [])],
        )
        # What a command leaves in its folder on the fallback would be there when it is back on its plan.
        if preset.command and (launch.sign_in or self.config.fallback_model_id) and can_confine():
            self._confinement, self._command = Confinement(preset, launch), [*START, *self._command]
            self._answers.keeps_patches_in_shell = preset.name == "codex"
            return self._confinement.extend_sandbox(box)
        shared = [preset.shared_part(launch.sign_in)] if launch.sign_in else []
        return replace(box, writable=[*box.writable, launch.folder, *shared])

    def run(self, session: Session, launch: Launch, prompt: str, env: dict[str, str]) -> Outcome:
        preset, config, given = self.preset, self.config, session.variables() | env
        if launch.sign_in and preset.credentials:
            keep_out_tokens(launch.sign_in / preset.credentials)
        if self._confinement:
            launch = self._confinement.seen_inside(launch)
            env = env | self._confinement.environment(given, session.access.readable)
        if self._has_hooks:
            launch = replace(launch, hook=hook_command(session.port_of(self._hooks)))
        env = env | preset.extended_variables(launch, given)
        self.listener.why_protected = ProtectedPaths(session, preset, launch, Path(given["HOME"])).why_refused
        start = partial(
            session.run,
            [*self._command, *preset.arguments(launch), *config.args, *preset.last_arguments(launch)],
            env=preset.environment(launch) | env,
            seconds=config.timeout_seconds,
            should_stop=lambda: time.monotonic() >= self._ends_at,
            is_held_up=lambda: self.listener.is_held_up,
        )
        with _with_program_files(session, preset, launch), self._polling_usage(session, launch, env):
            if preset.protocol == "acp":
                key = env.get("PULSEBOARD_API_KEY", "")
                outcome = self._run_acp(start, launch, cwd=str(session.access.folder), key=key, prompt=prompt)
            else:
                outcome = self._run_streaming(start, prompt)
        had_finished = outcome.stopped == ON_REQUEST and self.report.is_over and not self._was_stopped
        return Outcome(0, outcome.output) if had_finished else outcome

    @contextmanager
    def _polling_usage(self, session: Session, launch: Launch, env: dict[str, str]) -> Iterator[None]:
        if self.preset.usage_arguments and not launch.gateway:
            argv, env = [*self._command, *self.preset.usage_arguments], self.preset.environment(launch) | env
            self._usage = UsagePoll(partial(session.run_now, argv, env=env, seconds=30), self.report)
        try:
            yield
        finally:
            if self._usage:
                self._usage.update()

    def _run_streaming(self, start: Callable[..., Outcome], prompt: str) -> Outcome:
        reader = _READERS[self.preset.protocol](self.listener, self.report)

        def receive(chunk: bytes) -> None:
            self.mailbox.post(reader.receive, chunk)

        outcome = self._serve_until_exit(partial(start, stdin=prompt.encode(), on_output=receive))
        reader.receive(b"\n")
        return outcome

    def _run_acp(self, start: Callable[..., Outcome], launch: Launch, **opening: Any) -> Outcome:
        from agents.runtimes.process.protocols.acp import AcpClient  # slow to import

        ours, theirs = socket.socketpair()
        talk = on_event_loop(
            AcpClient(self.listener, self.report, self.mailbox).talk(ours, launch, **opening)
        )

        def run_to_the_last_message() -> Outcome:
            with theirs:
                outcome = start(stdio=theirs)
            # What it has left running may keep the channel open.
            with suppress(TimeoutError):
                talk.result(GRACE_SECONDS)
            return outcome

        try:
            return self._serve_until_exit(run_to_the_last_message)
        finally:
            talk.cancel()

    def _serve_until_exit(self, start: Callable[[], Outcome]) -> Outcome:
        program = in_background(start)
        try:
            self.mailbox.serve(program, self._tick)
        finally:
            self._ends_at = 0
            program.exception()
        return program.result()

    def _tick(self) -> None:
        listener = self.listener
        if self._usage:
            self._usage.update_if_due()
        listener.tick(self.report)
        if listener.should_stop():
            self._ends_at, self._was_stopped = 0, self._was_stopped or not self.report.is_over
        elif listener.is_stopping or self.report.is_over:
            self._ends_at = min(self._ends_at, time.monotonic() + GRACE_SECONDS)


@contextmanager
def _with_program_files(session: Session, preset: Preset, launch: Launch) -> Iterator[None]:
    """From inside the sandbox, since the program may have left links in its folder that lead anywhere."""
    links = {launch.folder / name: target for name, target in preset.links(launch).items()}
    for name, text in preset.files(launch).items():
        _shell(session, _REPLACE + 'cat >"$1"', launch.folder / name, stdin=text.encode())
    for link, target in links.items():
        _shell(session, _REPLACE + 'ln -s "$2" "$1"', link, target)
    try:
        yield
    finally:
        # Gemini CLI replaces its link with a file when it renews its tokens.
        for link in links:
            with suppress(SandboxEnded):
                session.run_now(["rm", "-f", str(link)])


def _shell(session: Session, script: str, *arguments: object, **options: Any) -> None:
    outcome = session.run_now(["sh", "-c", script, "sh", *map(str, arguments)], **options)
    if not outcome.ok:
        raise AgainstRule(f"The program's folder could not be prepared. {outcome.report}")
