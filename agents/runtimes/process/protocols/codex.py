"""The events of `codex exec --json`."""

from typing import Any

from agents.runtimes.process.protocols.base import Events, ToolCall, count, text_of

#: It prints these at every start, because of how Pulseboard starts it.
_EXPECTED_WARNINGS = ("`--dangerously-bypass-hook-trust`", "Model metadata for")


class CodexEvents(Events):
    def read_event(self, event: dict[str, Any]) -> None:
        report = self.report
        match event:
            case {"type": "thread.started", "thread_id": str(session_id)}:
                report.has_session = True
                self.listener.session_began(session_id)
            case {"type": "turn.completed", "usage": usage}:
                report.input_tokens = report.since_start("input", count(usage["input_tokens"]))
                report.output_tokens = report.since_start("output", count(usage["output_tokens"]))
                report.is_over = True
            case {"type": "turn.failed", "error": {"message": message}}:
                report.failure, report.is_over = str(message), True
                report.lacks_sign_in = "401 Unauthorized" in report.failure
            case {"type": "error", "message": message} | {"item": {"type": "error", "message": message}}:
                if not message.startswith(_EXPECTED_WARNINGS):
                    self.listener.printed(message)
            case {"type": "item.started" | "item.completed" as kind, "item": item}:
                report.has_called_model = True
                self._read_item(item, has_ended=kind == "item.completed")

    def _read_item(self, item: dict[str, Any], *, has_ended: bool) -> None:
        match item["type"]:
            case "agent_message" if has_ended:
                return self.listener.said(str(item["text"]))
            case "command_execution":
                call = ToolCall(item["id"], "shell", "execute", {"command": item["command"]})
                result = item.get("aggregated_output")
            case "mcp_tool_call":
                call = ToolCall(item["id"], item["tool"], "board", dict(item["arguments"] or {}))
                result = (item.get("error") or {}).get("message") or (item["result"] or {}).get("content")
            case "file_change":
                paths = ", ".join(change["path"] for change in item["changes"])
                call, result = ToolCall(item["id"], "apply_patch", "edit", {"path": paths}), "Changed."
            case "web_search":
                call, result = ToolCall(item["id"], "web_search", "fetch", {"query": item["query"]}), ""
            case _:
                return None
        if has_ended:
            return self.listener.tool_ended(call, text_of(result), failed=item.get("status") == "failed")
        return self.listener.tool_began(call)
