"""What a program is told when it starts: the whole briefing, or to a resumed session what it lacks."""

import json
from contextlib import suppress

from agents.adapters.process import ProcessConfig
from agents.core.tokens import clip
from agents.models import Step
from agents.prompt.compose import compose
from agents.prompt.context import Context
from agents.prompt.sources.workspace import accepted_text
from agents.runs.live import LiveRun
from agents.runtimes.process.permissions import pass_start_gate
from agents.runtimes.process.sessions import StoredSession
from agents.tools.gates import unused_approvals
from agents.workspace.git import GitFailed
from agents.workspace.repository import INTEGRATION_REF, Repository

INSTRUCTIONS_TOKENS = 10_000
HOW_TO_REPORT = """\
## How you reach the board
The board's tools are on the MCP server `pulseboard` ($PULSEBOARD_MCP_URL), and its REST API is at \
$PULSEBOARD_API_URL/api. Both take the bearer token $PULSEBOARD_API_KEY. Your working folder is this \
issue's workspace. Git is read-only there: `finish` commits your files and runs the project's check."""
RESUMED = """\
You are back on this issue, and your earlier conversation is above. A call that has no result there may or \
may not have happened, and what you had left running has ended. This is how things stand now."""


def brief(live: LiveRun, context: Context, session: StoredSession, config: ProcessConfig) -> str:
    briefing = compose(context)
    own = [_own_instructions(context, name, briefing.system) for name in config.program.instruction_files]
    instructions = live.scrub("\n\n".join(filter(None, [briefing.system, *own, HOW_TO_REPORT])))
    system = instructions if session.needs(instructions) else ""
    parts = [RESUMED if session.facts.id else "", briefing.user, _approvals(live)]
    with live.next_step():
        pass_start_gate(live, context, config.command)
        step = live.add_step(
            Step.Kind.BRIEFING,
            name="resumed" if session.facts.id else "",
            text="\n\n".join(filter(None, parts)),
            data={"system": system, "tools": []},
            totals={"tainted": context.tainted},
        )
    return f"{system}\n\n{step.text}\n".lstrip()


def _own_instructions(context: Context, name: str, told: str) -> str:
    """The accepted version, unless the briefing has all of it already."""
    if not context.issue.project:
        return ""
    with suppress(GitFailed):
        text = accepted_text(Repository(context.issue.project), INTEGRATION_REF, name)
        if text not in told:
            return f"## The repository's {name}\n{clip(text, INSTRUCTIONS_TOKENS)}"
    return ""


def _approvals(live: LiveRun) -> str:
    answers = [
        f"Your call of {each.payload['tool']} is {each.status}. {each.note}\n"
        + json.dumps(each.payload["arguments"], ensure_ascii=False)
        for each in unused_approvals(live.member, live.issue)
    ]
    heading = "## Approvals\nAn approved call runs when you make it again, unchanged."
    return "\n".join([heading, *answers]) if answers else ""
