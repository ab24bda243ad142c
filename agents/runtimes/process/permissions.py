"""The gates and approvals of Pulseboard's own tools, applied to a program and to what it asks to do."""

from typing import Any

from agents.prompt.context import Context
from agents.runs.interruptions import Failure, Park
from agents.runs.live import LiveRun
from agents.runtimes.process.protocols.base import ToolCall
from agents.tools.base import Effect, Tool
from agents.tools.gates import call_gated
from agents.tools.toolbox import require_usable
from company.access.policy import ApprovalRequired
from tasks.actions.approvals import approver_of, request_approval
from tasks.models import Approval, Wait

_COMMAND = [Tool("run_command", str, Effect.OUTSIDE, doing="running a command")]
_CHANGE = [Tool(name, str, Effect.OUTSIDE, doing="editing files") for name in ("edit_file", "write_file")]
#: For each kind of a program's tool, the built-in tools whose gates apply. An unknown kind could do anything.
_COUNTERPARTS = {
    "execute": _COMMAND,
    "other": _COMMAND,
    **dict.fromkeys(("edit", "delete", "move"), _CHANGE),
    "fetch": [Tool("fetch_page", str, Effect.OUTSIDE, doing="reading a web page")],
    "read": [Tool("read_file", str, Effect.READ, doing="reading files")],
    "search": [Tool("search_files", str, Effect.READ, doing="searching files")],
}
#: A model words these anew each time, and they do not change what a call does.
_INCIDENTAL_ARGUMENTS = ("description", "justification", "timeout")
# What a program does without asking cannot be gated, so its start is gated as one write.
_START = Tool("start_program", str, Effect.OUTSIDE)


def counterpart_of(call: ToolCall) -> Tool | None:
    return _COUNTERPARTS[call.kind][0] if call.kind in _COUNTERPARTS and call.kind != "other" else None


def require_permitted(context: Context, call: ToolCall, arguments: dict[str, Any]) -> None:
    """The board's own tools are left to its MCP server, which gates them."""
    tools = _COUNTERPARTS.get(call.kind, [])

    def require_all() -> str:
        for tool in tools:
            require_usable(tool, context)
        return ""

    if tools:
        shown = {name: value for name, value in arguments.items() if name not in _INCIDENTAL_ARGUMENTS}
        call_gated(
            tools[0], context, {"tool": call.name} | shown if call.kind == "other" else shown, require_all
        )


def pass_start_gate(live: LiveRun, context: Context, command: str) -> None:
    """Call it inside `live.next_step`."""
    key = f"start:{live.run.id}"
    approval = Approval.objects.filter(key=key).first()
    if approval is None and (why := _start_approval_reason(context)):
        approval = request_approval(
            live.actor,
            issue=live.issue,
            title=f"{live.member} wants to start its program on {live.issue}",
            payload={"tool": _START.name, "arguments": {"command": command}, "why": why},
            key=key,
        )
    if approval and approval.status == Approval.Status.PENDING:
        raise Park(
            "It needs approval to start its program.", None, Wait.APPROVAL, approver_of(approval), approval
        )
    if approval and approval.status == Approval.Status.REJECTED:
        raise Failure(f"Starting its program was rejected. {approval.note}".strip())


def _start_approval_reason(context: Context) -> str:
    try:
        require_usable(_START, context)
    except ApprovalRequired as need:
        return need.why
    return ""
