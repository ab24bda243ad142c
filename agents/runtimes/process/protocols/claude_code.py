"""Claude Code's `stream-json` events."""

from datetime import UTC, datetime
from typing import Any

from agents.runtimes.process.protocols.base import Events, Listener, Report, ToolCall, count, text_of
from agents.runtimes.process.protocols.hooks import tool_call
from company.core.money import from_dollars


class ClaudeCodeEvents(Events):
    def __init__(self, listener: Listener, report: Report) -> None:
        super().__init__(listener, report)
        self._calls: dict[str, ToolCall] = {}
        self._counted: set[str] = set()

    def read_event(self, event: dict[str, Any]) -> None:
        report = self.report
        match event:
            case {"type": "system", "subtype": "init", "session_id": str(session_id)}:
                report.has_session = True
                self.listener.session_began(session_id)
            case {"type": "assistant", "error": error}:
                # Its own words about a failure, which the result repeats.
                report.lacks_sign_in = error == "authentication_failed"
            case {"type": "assistant", "message": message}:
                self._read_reply(message, is_main=not event.get("parent_tool_use_id"))
            case {"type": "user", "message": {"content": list(blocks)}}:
                for block in blocks:
                    if call := self._calls.pop(block.get("tool_use_id"), None):
                        failed = bool(block.get("is_error"))
                        self.listener.tool_ended(call, text_of(block.get("content")), failed=failed)
            case {"type": "rate_limit_event", "rate_limit_info": limit}:
                report.is_past_plan |= bool(limit.get("isUsingOverage"))
                report.is_limited = limit["status"] == "rejected" and not limit.get("isUsingOverage")
                if report.is_limited and limit.get("resetsAt"):
                    report.resets_at = datetime.fromtimestamp(limit["resetsAt"], UTC)
            case {"type": "result"}:
                self._read_result(event)

    def _read_reply(self, message: dict[str, Any], *, is_main: bool) -> None:
        report = self.report
        report.has_called_model, report.cost = True, None
        # Each block of a reply comes as an event of its own, with the same usage.
        if (usage := message.get("usage")) and message.get("id") not in self._counted:
            self._counted.add(message.get("id", ""))
            report.input_tokens += _input_tokens(usage)
            report.output_tokens += count(usage.get("output_tokens"))
            if is_main:
                report.context_tokens = _input_tokens(usage)
        for block in message["content"]:
            if block["type"] == "text":
                self.listener.said(str(block["text"]))
            elif block["type"] == "tool_use":
                call = self._calls[block["id"]] = tool_call(block["id"], block["name"], block["input"])
                self.listener.tool_began(call)

    def _read_result(self, event: dict[str, Any]) -> None:
        report, usage = self.report, event.get("usage", {})
        report.reached_cap = event.get("subtype") == "error_max_budget_usd"
        if event.get("is_error"):
            report.failure = text_of(event.get("result") or event.get("errors") or event["subtype"])
        # A failure before it has opened the session reports a total of nothing.
        if total := from_dollars(float(event.get("total_cost_usd") or 0)):
            report.cost = report.since_start("cost", total)
        else:
            report.cost = 0
        report.input_tokens = max(report.input_tokens, _input_tokens(usage))
        report.output_tokens = max(report.output_tokens, count(usage.get("output_tokens")))
        windows = (count(model.get("contextWindow")) for model in event.get("modelUsage", {}).values())
        report.context_window = max(windows, default=0)


def _input_tokens(usage: dict[str, Any]) -> int:
    return sum(count(usage.get(f"{kind}input_tokens")) for kind in ("", "cache_creation_", "cache_read_"))
