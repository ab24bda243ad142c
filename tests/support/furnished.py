"""One row of each kind that a path of the API can name."""

import re
from uuid import uuid4

from django.core.files.base import ContentFile

from agents.models import Run
from agents.models.mcp import McpServer
from company.access.actor import Actor
from company.actions.secrets import store_secret
from company.models import Bot, Member
from tasks.actions.approvals import request_approval
from tasks.actions.documents import attach
from tasks.models import Issue
from tests.support.api import Api


def furnish(owner):
    """Ids by their names in paths."""
    api, company = Api.of(owner), f"companies/{owner.company_id}"

    def made(path, **body):
        return api.post(path, body, status=201)["id"]

    ids = {"company": str(owner.company_id), "budget": str(owner.company_id), "person": str(owner.member.id)}
    ids["role"] = made(f"{company}/roles", name="Scribe")
    ids["model"] = made(f"{company}/models", name="Model", model="openai/none", apiKey="sk-never-used")
    ids["agent"] = made(f"{company}/agents", name="Poller", role="engineer", adapterType="external")
    ids["key"] = made(f"agents/{ids['agent']}/keys", name="Key")
    ids["goal"] = made(f"{company}/goals", title="Goal")
    ids["project"] = made(f"{company}/projects", name="Project")
    ids["secret"] = made(f"{company}/secrets", name="SECRET", value="a secret value")
    ids["channel"] = made(f"{company}/alert-channels", name="Chat", url="tgram://123456:abcdef/1")
    ids["issue"] = made(f"{company}/issues", title="Issue", labels=["label"], assigneeAgentId=ids["agent"])
    ids["comment"] = made(f"issues/{ids['issue']}/comments", body="Comment")
    ids["document"] = made(f"issues/{ids['issue']}/documents", title="Document", content="Text")
    ids["invitation"] = made(f"{company}/invitations")
    ids["note"] = made(f"{company}/notes", text="Note")
    ids["routine"] = made(f"{company}/routines", title="Routine", cron="0 9 * * 1")
    ids["rule"] = made(f"{company}/routing-rules", label="bug", assigneeRole="engineer")
    ids["skill"] = made(f"{company}/skills", name="skill", description="When", body="How")
    ids["source"] = made(f"{company}/sources", name="source", kind="json")
    made(f"{company}/cost-events", agentId=ids["agent"], model="model", costCents=1.5, issueId=ids["issue"])

    issue, agent = Issue.objects.get(pk=ids["issue"]), Actor(Member.objects.get(pk=ids["agent"]))
    ids["attachment"] = str(attach(owner, issue=issue, file=ContentFile(b"bytes", name="a.txt")).id)
    ids["approval"] = str(request_approval(agent, issue=issue, title="May I?", payload={}).id)
    run = Run.objects.create(
        company=owner.company, agent_id=ids["agent"], issue=issue, kind="reply", status="parked"
    )
    run.steps.create(number=1, kind="note", text="Step")
    config = {"command": "", "args": [], "env": {}, "url": "", "headers": {}, "timeoutSeconds": 1}
    server = McpServer.objects.create(company=owner.company, name="server", config=config)
    tool = server.tools.create(company=owner.company, name="server_tool", remote_name="tool")
    token = store_secret(owner.company, "bot", "1:never-used", managed=True)
    bot = Bot.objects.create(
        company=owner.company, kind="telegram", name="@bot", identity=uuid4(), token=token
    )
    ids["bot"] = str(bot.id)
    ids |= {"server": str(server.id), "tool": str(tool.id)}
    return ids | {"run": str(run.id), "number": "1", "version": "1"}


def filled(path, ids):
    return re.sub(r"{(\w+)}", lambda name: ids.get(name[1]) or str(uuid4()), path)
