"""The tools that one caller has through MCP, and executing its calls by the same rules as the loop."""

from contextlib import nullcontext
from datetime import timedelta
from typing import Any

from django.utils import timezone

from agents.core.pictures import Picture
from agents.core.tokens import clip
from agents.mcp_server.board_tools import BOARD_TOOLS
from agents.mcp_server.context import NO_ISSUE, CallContext, NoIssue
from agents.models import Run
from agents.models.mcp import TaintedKey
from agents.tools.approvals import note_of
from agents.tools.base import Effect, Ending, Tool
from agents.tools.gates import call_gated
from agents.tools.toolbox import all_tools, require_usable, tools_of
from company.access.actor import Actor
from company.access.queries import actor_in
from company.access.vault import scrub
from company.core.errors import AgainstRule, NotFound, Refusal
from company.core.text import shorten
from company.core.web_threads import long_work
from company.db.transactions import atomically, release_connection
from company.web.api.callers import Caller
from tasks.queries import get_issue
from tasks.rules.rights import holds

RESULT_TOKENS = 12_000
TAINT_LASTS = timedelta(hours=1)

_TOOLS_WITHOUT_ISSUE = ("whoami", "list_issues", "list_team", "search")
_TOOLS_FOR_PEOPLE = (
    *("read_issue", "read_document", "read_diff", "search", "list_team", "comment", "save_document"),
    *("finish", "accept", "request_changes", "unblock", "reassign", "save_note", "accept_note"),
)


class McpSession:
    def __init__(self, caller: Caller, company: str = "") -> None:
        """`company` is an issue prefix. Only a person with several companies needs it."""
        self.key = caller.key
        self.actor: Actor = (
            actor_in(caller.user, key=caller.key, company__issue_prefix=company.upper())
            if caller.user and company
            else caller.actor()
        )
        self.run = Run.objects.get(pk=self.actor.run_id) if self.actor.run_id else None

    def listing(self) -> list[tuple[Tool, dict[str, Any]]]:
        """Each tool with its schema, which gains the argument `issue`."""
        context = self._context(None)
        return [(tool, self._schema_of(tool)) for tool in self._tools().values() if _may_apply(tool, context)]

    def call(self, name: str, arguments: dict[str, Any]) -> tuple[str, list[Picture]]:
        tool, arguments = self._tools().get(name), dict(arguments)
        if tool is None:
            raise NotFound(f"You have no tool called “{shorten(name, 80)}”.")
        context = self._context(None if _has_own_issue(tool) else arguments.pop("issue", None))
        if not tool.when(context):
            raise AgainstRule(f"{name} is of no use on this issue now.")
        was_tainted = context.tainted
        try:
            result = self._execute(tool, context, arguments)
        except Refusal as refusal:
            # It may quote a command's output or another server's words.
            refusal.message = self._scrub_and_clip(refusal.message)
            raise
        finally:
            if context.tainted and not was_tainted:
                self._remember_taint()
        ending = " Your run is over: stop now." if isinstance(result, Ending) and self.run else ""
        return self._scrub_and_clip(
            result + note_of(context.approval) + ending
        ) or "(nothing)", context.pictures

    def _scrub_and_clip(self, text: str) -> str:
        return clip(scrub(self.actor.company, text), RESULT_TOKENS)

    def _execute(self, tool: Tool, context: CallContext, arguments: dict[str, Any]) -> str:
        masked = scrub(self.actor.company, arguments)
        values = tool.parse(arguments if tool.verbatim else masked)

        def call() -> str:
            # A run that has ended may use no tool at all.
            if self.actor.fence:
                self.actor.fence()
            require_usable(tool, context)
            release_connection()
            # What a board tool waits for, it asks for with `unlocked`.
            is_quick = tool.effect == Effect.BOARD or tool.name in BOARD_TOOLS
            with nullcontext() if is_quick else long_work(self.actor.company_id):
                return tool.function(context, **values)

        return call_gated(tool, context, masked, call)

    def _tools(self) -> dict[str, Tool]:
        if self.actor.is_agent:
            return tools_of(self.actor.member) | BOARD_TOOLS
        return {name: all_tools()[name] for name in _TOOLS_FOR_PEOPLE} | BOARD_TOOLS

    def _context(self, named: object) -> CallContext:
        run, reference = self.run, named or self.actor.issue_id
        issue = get_issue(self.actor, reference) if reference else NO_ISSUE
        if run:
            is_asked = run.kind == Run.Kind.REPLY and issue.id == run.issue_id
            replying = is_asked and not holds(self.actor, issue)
            return CallContext(self.actor, issue, tainted=run.tainted, replying=replying)
        tainted = TaintedKey.objects.filter(key=self.key, until__gt=timezone.now())
        return CallContext(self.actor, issue, tainted=self.actor.is_agent and tainted.exists())

    def _remember_taint(self) -> None:
        with atomically():
            if self.run:
                Run.objects.filter(pk=self.run.pk).update(tainted=True)
            elif self.actor.is_agent:
                TaintedKey(key=self.key, until=timezone.now() + TAINT_LASTS).save()

    def _schema_of(self, tool: Tool) -> dict[str, Any]:
        if tool.name in _TOOLS_WITHOUT_ISSUE or _has_own_issue(tool):
            return tool.parameters
        about = "By default your run's issue." if self.run else "An identifier, such as ACM-7."
        properties = tool.parameters["properties"] | {"issue": {"type": "string", "description": about}}
        return tool.parameters | {"properties": properties}


def _has_own_issue(tool: Tool) -> bool:
    return "issue" in tool.parameters.get("properties", {})


def _may_apply(tool: Tool, context: CallContext) -> bool:
    try:
        return tool.when(context)
    except NoIssue:
        return True
