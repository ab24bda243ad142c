"""The actor, issue and run that a briefing is written for, and that a tool works with."""

from dataclasses import dataclass, field, replace
from uuid import UUID

from agents.core.pictures import Picture
from agents.core.tokens import BYTES_PER_TOKEN
from agents.guardrails.copies import looks_copied
from agents.guardrails.outside import as_data, looks_planted
from agents.models import Agent, Run
from agents.runs.live import LiveRun, fenced_actor
from agents.workspace import sandbox
from agents.workspace.conversion import File
from agents.workspace.lifecycle import workspace_of
from company.access.actor import Actor
from company.core.errors import Forbidden
from company.core.text import shorten
from tasks.models import Approval, Issue, Status

LONGEST_RESULT = 10_000
#: In one result. Each takes about this many tokens.
MOST_PICTURES, PICTURE_TOKENS = 4, 2400


@dataclass
class Context:
    """What a tool or a source of the briefing works with."""

    actor: Actor
    issue: Issue
    #: None when the tool is called through MCP.
    live: LiveRun | None = None
    #: The approval under which this call runs, if it needed one.
    approval: Approval | None = None
    #: Outside text that was read here looks like planted instructions.
    tainted: bool = False
    #: Tokens that a tool's result may take before it is cut.
    token_budget: int = LONGEST_RESULT
    #: What goes with the tool's result.
    pictures: list[Picture] = field(default_factory=list)

    @property
    def is_reply(self) -> bool:
        return self.live is not None and self.live.run.kind != Run.Kind.WORK

    @property
    def is_chat(self) -> bool:
        return self.live is not None and self.live.run.is_chat

    @property
    def is_review(self) -> bool:
        issue = self.issue
        return (
            self.is_reply and issue.status == Status.IN_REVIEW and issue.reviewer_id == self.actor.member.id
        )

    @property
    def runs_commands(self) -> bool:
        """In a review, whoever may read the files may run commands on a copy, unless each needs approval."""
        if not self.is_reply:
            return self.can_use("run_command")
        if not (self.live and self.is_review and workspace_of(self.issue)):
            return False
        return self.can_use("run_command") or (self.can_use("read_file") and not sandbox.fault())

    @property
    def page_bytes(self) -> int:
        """The page size for a tool that reads in parts. It leaves space for the hint on the next page."""
        return max(self.token_budget * BYTES_PER_TOKEN - 500, 300)

    @property
    def room_for_pictures(self) -> int:
        return max(min(self.token_budget // PICTURE_TOKENS, MOST_PICTURES), 1) - len(self.pictures)

    def file(self, name: str, data: bytes) -> File:
        return File(shorten(" ".join(name.split()), 200), data, self.actor.company_id, self.should_stop)

    def show_image(self, name: str, data: bytes) -> str:
        """Add a picture to the tool's result, and return the line that stands for it there. It is slow."""
        if self.room_for_pictures < 1:
            return f"[{name} is left out: this result holds no more pictures.]"
        return self.show(self.file(name, data).picture())

    def show(self, *pictures: Picture) -> str:
        self.pictures += pictures
        about = ((each.name, "{}×{} pixels".format(*each.size), each.note) for each in pictures)
        return "\n".join(f"[Picture: {', '.join(filter(None, parts))}]" for parts in about)

    def can_use(self, *tools: str) -> bool:
        """Whether its role has any of these. An outside program brings its own file tools and shell."""
        role = self.actor.member.role
        is_program = self.live is not None and self.live.agent.adapter == Agent.Adapter.PROCESS
        return (is_program and not self.is_chat) or bool(role and set(tools) & set(role.tools))

    def approve(self, approval: Approval) -> None:
        """Apply a person's decision on this call: act under the approval, or raise if it was rejected."""
        if approval.status == Approval.Status.REJECTED:
            raise Forbidden(f"This call was rejected, and did not run. {approval.note}".strip())
        self.actor, self.approval = replace(self.actor, approval_id=approval.id), approval

    def should_stop(self) -> bool:
        return self.live is not None and self.live.should_stop()

    def from_outside(self, source: str, text: str) -> str:
        """Pass all text through here that nobody in the company wrote."""
        self.screen(text)
        return as_data(source, text)

    def screen(self, text: str) -> None:
        self.tainted = self.tainted or looks_planted(text)

    def from_member(self, author_id: UUID, text: str) -> str:
        """Pass text of the board through here, since its author may have copied it from outside."""
        self.tainted = self.tainted or looks_copied(text, author_id)
        return text


def context_of(live: LiveRun) -> Context:
    return Context(fenced_actor(live.run), live.issue, live, tainted=live.run.tainted)
