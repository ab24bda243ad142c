"""A chat's briefing. Only the newest lines are quoted, so a long chat costs no more than a short one."""

from agents.core.tokens import clip, tokens_in
from agents.prompt.compose import Use, source
from agents.prompt.context import Context
from agents.prompt.wording import chat_text
from agents.runs.chat import messages_in

NAMED_PROJECTS = 30
NEWEST = 40
EARLIER_TOKENS = 4000


@source("Projects", place=25, weight=3, use=Use.CHAT)
def projects(context: Context, tokens: int) -> str:
    in_use = context.actor.company.projects.filter(archived=False).order_by("-created_at")
    return ", ".join(in_use.values_list("display_name", flat=True)[:NAMED_PROJECTS])


@source("Earlier in this chat", place=80, weight=30, use=Use.CHAT)
def earlier(context: Context, tokens: int) -> str:
    tokens = min(tokens, EARLIER_TOKENS) - 30
    longest, lines = tokens // 2, list[str]()
    seen = messages_in(context.issue.id).filter(waits_for=None).exclude(run_id=context.actor.run_id)
    for message in seen.select_related("author").reverse()[: NEWEST + 1]:
        line = clip(chat_text(message), longest, f"read_chat with before={message.number + 1} has it all.")
        tokens -= tokens_in(line) + 1
        if tokens < 0 or len(lines) == NEWEST:
            lines.append(f"[Older lines are left out. read_chat with before={message.number + 1} has them.]")
            break
        lines.append(line)
    return "\n\n".join(reversed(lines))


@source("Answer this now", place=90, weight=30, more="read_chat has it all.", use=Use.CHAT)
def unanswered(context: Context, tokens: int) -> str:
    own = messages_in(context.issue.id).filter(run_id=context.actor.run_id, author=context.issue.creator_id)
    return "\n\n".join(map(chat_text, own.select_related("author")))
