"""What a program tells while it works, in the same words for every protocol."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from agents.runtimes.process.resets import tells_of_limit
from company.core.errors import Refusal

#: ACP's kinds of tool, and the board's own.
ToolKind = Literal[
    "read", "search", "edit", "delete", "move", "execute", "fetch", "think", "switch_mode", "other", "board"
]  # fmt: skip

MCP_BRIDGE = Path(__file__).resolve().with_name("mcp_bridge.py")
_BOARD_TOOL = re.compile(r"(?:mcp[_.]+)?pulseboard[_.]+([a-z0-9-]+(?:_[a-z0-9-]+)*)")
#: What reading an event of an unexpected shape can raise.
ODD_EVENT = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError, Refusal)


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    kind: ToolKind
    arguments: dict[str, Any]


def board_tool_in(name: str) -> str:
    """The board's name for a tool that a program has prefixed with its MCP server's. Empty for any other."""
    return match[1] if (match := _BOARD_TOOL.match(name)) else ""


class Listener:
    """Hears a program and answers it. This one keeps nothing and lets it use no tool."""

    #: The program should end now, because its run cannot go on.
    is_stopping = False
    #: The program is waiting for the project's check.
    is_held_up = False
    #: Why a call may not touch the files that it names. Set when the program starts.
    why_protected: Callable[[ToolCall], str]

    def session_began(self, session_id: str) -> None:
        pass

    def printed(self, text: str) -> None:
        pass

    def said(self, text: str) -> None:
        """The model's own words."""

    def tool_began(self, call: ToolCall) -> None:
        pass

    def tool_ended(self, call: ToolCall, result: str, *, failed: bool) -> None:
        pass

    def why_refused(self, call: ToolCall) -> str:
        """Empty if the call may run."""
        return "No tool may be used here."

    def has_news(self) -> bool:
        return False

    def take_news(self) -> str:
        return ""

    def awaits_model(self) -> bool:
        """Whether a call through the gateway is under way."""
        return False

    def tick(self, report: "Report") -> None:
        """Called twice a second."""

    def should_stop(self) -> bool:
        return False


@dataclass
class Report:
    """What one start of a program has said of its use and of its ending."""

    #: The session's totals when this start began. Programs count from a session's beginning.
    earlier: dict[str, int] = field(default_factory=dict)
    totals: dict[str, int] = field(default_factory=dict)
    #: In the unit of `company.core.money`. None: it has not said.
    cost: int | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    #: The two counts come from its own records, so what its protocol says of them is ignored.
    has_polled_usage: bool = False
    #: The size of its conversation, and the most that its model takes. 0: it has not said.
    context_tokens: int = 0
    context_window: int = 0
    has_session: bool = False
    has_called_model: bool = False
    #: It has nothing more to say, whether or not it exits.
    is_over: bool = False
    #: It stopped because of this failure of its own or of its provider.
    failure: str = ""
    lacks_sign_in: bool = False
    reached_cap: bool = False
    #: Its provider has refused it for using too much, until `resets_at` if it has said when.
    is_limited: bool = False
    resets_at: datetime | None = None
    #: Its plan has gone over to paying by use.
    is_past_plan: bool = False

    @property
    def is_at_limit(self) -> bool:
        return bool(self.failure) and (self.is_limited or tells_of_limit(self.failure))

    def since_start(self, name: str, total: int) -> int:
        self.totals[name], before = total, self.earlier.get(name, 0)
        return total - before if total >= before else total


class Lines:
    """A program that reads its prompt on standard input, and prints text."""

    def __init__(self, listener: Listener, report: Report) -> None:
        self.listener, self.report = listener, report
        self._unended = bytearray()

    def receive(self, chunk: bytes) -> None:
        """Only whole lines go on, so that no secret or letter is cut in two."""
        self._unended += chunk
        if b"\n" in chunk:
            *lines, self._unended = self._unended.split(b"\n")
            for line in lines:
                if text := line.decode(errors="replace").rstrip():
                    self.read(text)

    def read(self, line: str) -> None:
        self.listener.printed(line)


class Events(Lines):
    """A program that prints one JSON event on each line."""

    def read(self, line: str) -> None:
        try:
            self.read_event(json.loads(line))
        except ODD_EVENT:
            self.listener.printed(line)

    def read_event(self, event: dict[str, Any]) -> None:
        raise NotImplementedError


def text_of(content: Any) -> str:
    """A tool's result, which may be text, a list of parts or any JSON."""
    match content:
        case None:
            return ""
        case str():
            return content
        case list():
            return "\n".join(map(text_of, content))
        case {"text": str(text)}:
            return text
        case {"type": "image" | "audio" as kind}:
            return f"[{kind}]"
    return json.dumps(content, ensure_ascii=False)


def count(tokens: Any) -> int:
    return min(max(int(tokens or 0), 0), 10**12)
