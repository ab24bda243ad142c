"""Who the agent is, and how it is to work."""

from agents.models import Agent
from agents.prompt.compose import Use, source
from agents.prompt.context import Context
from company.access.queries import colleagues

PROTOCOL = """\
You are an agent on a company's task board, working on one issue. Act only by calling tools: \
nobody reads plain text. End every run with a tool that says it ends the run. \
Report only what you did and saw. Mention someone only if they must act."""

IN_A_CHAT = """\
That is how you work on issues. Right now you are in a private chat with {person}: answer in plain text. \
Be brief, and lead with the answer. Look facts up with the tools, several at once, and never guess a figure. \
Name issues by their identifiers, which become links. Change the board only as far as {person} asks. \
Real work is done on issues, not here."""

NAMED_COLLEAGUES = 25


# About half of the tokens, because no tool fetches what is cut here.
@source("", place=0, weight=140, use=Use.BOTH)
def instructions(context: Context, tokens: int) -> str:
    member = context.actor.member
    agent = context.live.agent if context.live else Agent.objects.get(pk=member.pk)
    who = (
        f"You are {member}, {agent.title or member.role} at {member.company}. You report to {member.manager}."
    )
    own = [member.role.instructions if member.role else "", who, agent.instructions]
    parts = [*own, IN_A_CHAT.format(person=context.actor.initiator)] if context.is_chat else [PROTOCOL, *own]
    return "\n\n".join(part for part in parts if part)


@source("Company", place=10, weight=3, use=Use.BOTH)
def company(context: Context, tokens: int) -> str:
    return context.actor.company.description


@source("Colleagues", place=20, weight=4, more="list_team names them all.", use=Use.BOTH)
def team(context: Context, tokens: int) -> str:
    me = context.actor.member
    others = colleagues(me.company_id).exclude(pk=me.pk).values_list("name", "role__slug")
    reports = list(others.filter(manager=me)[:NAMED_COLLEAGUES])
    rest = others.exclude(manager=me).order_by("-kind")[: NAMED_COLLEAGUES - len(reports)]
    return ", ".join(f"{name} ({role or 'a person'})" for name, role in [*reports, *rest])
