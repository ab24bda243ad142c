from agents.actions import hiring
from agents.api.agents import AgentReply, get_agent
from agents.models import Agent
from company.actor import Actor
from company.api.routing import post


@post("agents/{agent}/terminate", AgentReply)
def let_agent_go(actor: Actor, agent: Agent) -> Agent:
    """Let an agent go. Its manager gets its work and its reports, and its history stays."""
    hiring.let_go(actor, agent=agent)
    return get_agent(agent)
