"""Claude Code and Codex run a hook before and after each tool call. Ours asks the run what to do."""

import asyncio
import json
from typing import Any

from agents.adapters.presets.base import NO_OP
from agents.runtimes.process.mailbox import Mailbox
from agents.runtimes.process.protocols.base import ODD_EVENT, Listener, ToolCall, ToolKind, board_tool_in

_KINDS: dict[str, ToolKind] = {
    "Bash": "execute",
    **dict.fromkeys(("Edit", "Write", "NotebookEdit", "apply_patch"), "edit"),
    **dict.fromkeys(("Read", "view_image"), "read"),
    **dict.fromkeys(("Glob", "Grep"), "search"),
    **dict.fromkeys(("WebFetch", "WebSearch"), "fetch"),
    **dict.fromkeys(
        ("Agent", "Task", "TaskStop", "Skill", "update_plan", "spawn_agent", "wait_agent"), "think"
    ),
}
_LONGEST_EVENT = 32 * 2**20


def tool_call(id: str, name: str, arguments: Any) -> ToolCall:
    given = arguments if isinstance(arguments, dict) else {"input": arguments}
    if own := board_tool_in(name):
        return ToolCall(id, own, "board", given)
    return ToolCall(id, name, _KINDS.get(name, "other"), given)


def hook_command(port: int) -> str:
    """Both programs need bash anyway. Status 2 blocks the call, so that one which we never saw cannot run."""
    return (
        f"bash -c 'exec 3<>/dev/tcp/127.0.0.1/{port} && {{ cat; printf \"\\0\"; }} >&3 && cat <&3' || exit 2"
    )


class Hooks:
    def __init__(self, listener: Listener, mailbox: Mailbox, *, can_end_turn: bool) -> None:
        self.listener, self.mailbox, self.can_end_turn = listener, mailbox, can_end_turn
        #: Codex applies a command's patch itself, in a folder that it does not name, unless more is run.
        self.keeps_patches_in_shell = False

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        event = bytearray()
        while (
            not event.endswith(b"\0") and len(event) < _LONGEST_EVENT and (more := await reader.read(2**18))
        ):
            event += more
        answer = await self.mailbox.call(self._answer, bytes(event).rstrip(b"\0"))
        if answer is None:
            # Any answer would lead to another model call, so it waits here until it is ended.
            await reader.read()
        elif answer:
            writer.write(json.dumps(answer).encode())

    def _answer(self, sent: bytes) -> dict[str, Any] | None:
        try:
            event = json.loads(sent)
            name, call = event["hook_event_name"], tool_call("", event["tool_name"], event["tool_input"])
        except ODD_EVENT:
            return _denial("Pulseboard could not read this call.")
        if name != "PreToolUse":
            news = self.listener.take_news()
            return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": news}} if news else {}
        why = self.listener.why_refused(call)
        if self.listener.is_stopping:
            return _denial(why) | {"continue": False} if self.can_end_turn else None
        if why:
            return _denial(why)
        command = str(call.arguments.get("command"))
        if self.keeps_patches_in_shell and call.kind == "execute" and "*** Begin Patch" in command:
            return _decision("allow", updatedInput={"command": NO_OP + command})
        return {}


def _denial(why: str) -> dict[str, Any]:
    return _decision("deny", permissionDecisionReason=why)


def _decision(decision: str, **more: Any) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": decision, **more}}
