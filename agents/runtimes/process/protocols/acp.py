"""The client's side of the Agent Client Protocol. It runs on the event loop, and is slow to import."""

import asyncio
import socket
from contextlib import suppress
from typing import Any, cast

from acp import PROTOCOL_VERSION, Client, RequestError, schema
from acp.client import ClientSideConnection
from acp.connection import StreamEvent
from pydantic import ValidationError

from agents.adapters.presets import Launch
from agents.adapters.presets.base import NO_OP
from agents.core.process import OUTPUT_BYTES
from agents.runtimes.process.mailbox import Mailbox
from agents.runtimes.process.protocols.base import (
    MCP_BRIDGE,
    Listener,
    Report,
    ToolCall,
    board_tool_in,
    count,
    text_of,
)
from agents.workspace.sandbox.session import PYTHON
from company.core.money import from_dollars
from company.core.version import VERSION

NEWS_SECONDS = 0.5
#: Longer than a call waits for room at the gateway. After it the agent is started again, in its session.
SILENT_SECONDS = 180
INTERRUPTED = "You were interrupted for this. Make again any call that did not run, if you still want it."
NO_RESULT = "The program reported no result."
_AUTH_REQUIRED = RequestError.auth_required().code
#: The protocol's own, and HTTP's, which Gemini CLI sends.
_QUOTA_EXCEEDED = (RequestError.quota_exceeded().code, 429)


class _BoundedReader(asyncio.StreamReader):
    """The protocol's library reads a line of any length."""

    received = 0

    def feed_data(self, data: Any) -> None:
        self.received += len(data)
        if self.received > OUTPUT_BYTES:
            self.set_exception(ConnectionError(f"It wrote more than {OUTPUT_BYTES // 2**20} MB of output."))
        else:
            super().feed_data(data)


class AcpClient:
    """Offers the agent no files and no terminal: it has its own, inside the sandbox."""

    def __init__(self, listener: Listener, report: Report, mailbox: Mailbox) -> None:
        self.listener, self.report, self.mailbox = listener, report, mailbox
        self._session_id = ""
        #: A session that is being loaded replays its past, which is in the trace already.
        self._is_prompting = self._is_cancelled = False
        self._has_asked = False
        self._usage: dict[str, int] = {}
        self._text: list[str] = []
        #: The merged updates of each call that has not ended.
        self._calls: dict[str, dict[str, Any]] = {}

    async def talk(self, channel: socket.socket, launch: Launch, *, cwd: str, key: str, prompt: str) -> None:
        loop, reader = asyncio.get_running_loop(), _BoundedReader()
        transport, protocol = await loop.create_connection(
            lambda: asyncio.StreamReaderProtocol(reader), sock=channel
        )
        writer = asyncio.StreamWriter(transport, protocol, reader, loop)
        self._agent = ClientSideConnection(cast(Client, self), writer, reader, observers=[self._observe])
        watchdog = asyncio.create_task(self._end_if_hung(reader, launch))
        try:
            await self._open_session(launch, cwd, key)
            while prompt:
                await self._take_turn(prompt)
                prompt = await self.mailbox.call(self.listener.take_news)
                if prompt and self._is_cancelled:
                    prompt += f"\n\n{INTERRUPTED}"
        except RequestError as error:
            self.report.failure = f"{error} {text_of(error.data)}".strip()
            self.report.lacks_sign_in = error.code == _AUTH_REQUIRED
            self.report.is_limited = error.code in _QUOTA_EXCEEDED
        except ValidationError as error:
            self.report.failure = f"Its answer is not one that ACP allows: {error.errors()[0]['msg']}."
        except OSError as error:
            self.report.failure = str(reader.exception() or f"It ended before it had answered: {error}.")
        finally:
            watchdog.cancel()
            self._end_turn()
            self.report.is_over = True
            transport.abort()
            with suppress(OSError):
                await self._agent.close()

    async def _end_if_hung(self, reader: _BoundedReader, launch: Launch) -> None:
        """Only with the gateway is it known that a silent agent is not waiting for its model."""
        if not launch.gateway:
            return
        silent, heard, gap = 0.0, 0, SILENT_SECONDS / 30
        while silent < SILENT_SECONDS:
            await asyncio.sleep(gap)
            # Before its first message it may be waiting for its turn to start.
            has_spoken, heard = not heard or reader.received > heard, reader.received
            is_busy = has_spoken or self.listener.is_held_up or (self._calls and not self._is_cancelled)
            silent = 0 if is_busy or await self.mailbox.call(self.listener.awaits_model) else silent + gap
        reader.set_exception(ConnectionError(f"It said nothing for {SILENT_SECONDS} seconds."))

    async def _open_session(self, launch: Launch, cwd: str, key: str) -> None:
        hello = await self._agent.initialize(
            PROTOCOL_VERSION, client_info=schema.Implementation(name="pulseboard", version=VERSION)
        )
        can = hello.agent_capabilities or schema.AgentCapabilities()
        board = _board_on_http if can.mcp_capabilities and can.mcp_capabilities.http else _board_on_stdio
        servers = [board(launch.mcp_url, key)] if launch.mcp_url else []
        place: dict[str, Any] = {"cwd": cwd, "mcp_servers": servers}
        can_resume = can.session_capabilities and can.session_capabilities.resume is not None
        if launch.session_id:
            reopen = self._agent.resume_session if can_resume else self._agent.load_session
            await reopen(session_id=launch.session_id, **place)
        self._session_id = launch.session_id or (await self._agent.new_session(**place)).session_id
        self.report.has_session = True
        if can_resume or can.load_session:
            self.mailbox.post(self.listener.session_began, self._session_id)

    async def _take_turn(self, prompt: str) -> None:
        report = self.report
        self._is_prompting, self._is_cancelled = True, False
        before, self._usage = report.input_tokens, {}
        watching = asyncio.create_task(self._watch_for_news())
        try:
            block = schema.TextContentBlock(type="text", text=prompt)
            answer = await self._agent.prompt(session_id=self._session_id, prompt=[block])
        finally:
            watching.cancel()
        self._end_turn()
        total, output = (count(self._usage.get(name)) for name in ("totalTokens", "outputTokens"))
        if not report.has_polled_usage and total >= max(report.input_tokens - before, output):
            report.input_tokens, report.output_tokens = before + total - output, report.output_tokens + output
        if answer.stop_reason == "max_tokens" and not report.has_called_model:
            report.failure = "Its conversation is too long for its model."

    def _observe(self, event: StreamEvent) -> None:
        """Gemini CLI and OpenCode add a turn's usage to their answer, and the library drops it."""
        match event.message:
            case {
                "result": {"stopReason": _, "usage": {"totalTokens": int(), "outputTokens": int()} as usage}
            }:
                self._usage = usage

    async def _watch_for_news(self) -> None:
        """The protocol has no way to add to a turn, so it is cancelled at a moment when nothing is lost."""
        while not self._is_cancelled:
            await asyncio.sleep(NEWS_SECONDS)
            if not self._calls and await self.mailbox.call(self._is_idle_with_news) and not self._calls:
                await self._cancel()

    def _is_idle_with_news(self) -> bool:
        return self.listener.has_news() and not self.listener.awaits_model()

    async def _cancel(self) -> None:
        if not self._is_cancelled:
            self._is_cancelled = True
            with suppress(OSError):
                await self._agent.cancel(session_id=self._session_id)

    async def request_permission(
        self, options: list[schema.PermissionOption], session_id: str, tool_call: Any, **_: Any
    ) -> schema.RequestPermissionResponse:
        self._has_asked = True
        call = self._note_call(tool_call)
        if self._is_cancelled or await self.mailbox.call(self.listener.has_news):
            wanted = ""
        else:
            why = await self.mailbox.call(self.listener.why_refused, call)
            wanted = "" if self.listener.is_stopping else "reject" if why else "allow"
        # "Always" would keep later calls from us, so it is taken only where there is nothing else.
        for kind in (f"{wanted}_once", f"{wanted}_always"):
            if chosen := next((option for option in options if option.kind == kind), None):
                outcome = schema.AllowedOutcome(outcome="selected", option_id=chosen.option_id)
                return schema.RequestPermissionResponse(outcome=outcome)
        self._calls.get(call.id, {})["was_stopped"] = True
        await self._cancel()
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if not self._is_prompting:
            return
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self.report.has_called_model = True
                self._text.append(text)
            case schema.ToolCallStart() | schema.ToolCallProgress():
                call = self._note_call(update)
                if update.status in ("completed", "failed"):
                    await self._end_call(call, failed=update.status == "failed")
            case schema.UsageUpdate():
                self._note_usage(update)

    def _note_call(self, update: Any) -> ToolCall:
        """Each update holds only what has changed."""
        self._flush_text()
        self.report.has_called_model = True
        is_new = update.tool_call_id not in self._calls
        state = self._calls.setdefault(update.tool_call_id, {})
        state |= {name: value for name, value in update.model_dump(mode="json").items() if value}
        # The title may later change to what the call works on.
        state.setdefault("first_title", state.get("title", ""))
        call = _tool_call(state)
        if is_new:
            self.mailbox.post(self.listener.tool_began, call)
        return call

    async def _end_call(self, call: ToolCall, *, failed: bool) -> None:
        state = self._calls.pop(call.id)
        parts = [part.get("content") or part.get("path") for part in state.get("content", [])]
        self.mailbox.post(
            self.listener.tool_ended, call, text_of(parts or state.get("raw_output")), failed=failed
        )
        # An agent that never asks may give no better moment than this.
        if not (self._has_asked or self._calls) and await self.mailbox.call(self.listener.has_news):
            await self._cancel()

    def _note_usage(self, update: schema.UsageUpdate) -> None:
        report = self.report
        report.context_tokens, report.context_window = count(update.used), count(update.size)
        if not report.has_polled_usage:
            # One comes after each model call, which has read or written all of the conversation.
            report.input_tokens += report.context_tokens
        if update.cost and update.cost.currency == "USD" and 0 < update.cost.amount < 10**6:
            report.cost = report.since_start("cost", from_dollars(update.cost.amount))

    def _end_turn(self) -> None:
        """A call that was cut off may have done something, so it belongs in the trace too."""
        self._flush_text()
        for state in self._calls.values():
            if not state.get("was_stopped"):
                self.mailbox.post(self.listener.tool_ended, _tool_call(state), NO_RESULT, failed=True)
        self._calls.clear()

    def _flush_text(self) -> None:
        if words := "".join(self._text).strip():
            self.mailbox.post(self.listener.said, words)
        self._text.clear()


def _board_on_http(url: str, key: str) -> Any:
    header = schema.HttpHeader(name="Authorization", value=f"Bearer {key}")
    return schema.HttpMcpServer(type="http", name="pulseboard", url=url, headers=[header])


def _board_on_stdio(url: str, key: str) -> Any:
    variables = {"PULSEBOARD_MCP_URL": url, "PULSEBOARD_API_KEY": key}
    env = [schema.EnvVariable(name=name, value=value) for name, value in variables.items()]
    return schema.McpServerStdio(
        name="pulseboard", command=str(PYTHON), args=["-ISB", str(MCP_BRIDGE)], env=env
    )


def _tool_call(state: dict[str, Any]) -> ToolCall:
    id, kind, given = state["tool_call_id"], state.get("kind", "other"), state.get("raw_input")
    if isinstance(given, dict):
        arguments = given
        if isinstance(command := given.get("command"), str):
            arguments = given | {"command": command.removeprefix(NO_OP)}
    else:
        # Gemini CLI gives a title, which for a command is the command, and the texts of an edit.
        arguments = {"command" if kind == "execute" else "title": state.get("title", "")}
        for part in state.get("content", []):
            if part["type"] == "diff":
                arguments = {"path": part["path"], "content": part["new_text"]}
    names = (state.get("name", ""), id, state["first_title"])
    if kind == "other" and (own := next(filter(None, map(board_tool_in, names)), "")):
        return ToolCall(id, own, "board", arguments)
    return ToolCall(id, state.get("name") or state["first_title"] or "tool", kind, arguments)
