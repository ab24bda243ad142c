"""Paperclip's own clients, unmodified, work the board.

They are large, so no test installs them. To run these, install the npm packages paperclipai and
@paperclipai/mcp-server, and name the commands that start them in PAPERCLIP_CLI and PAPERCLIP_MCP.
"""

import asyncio
import json
import os
import shlex
import subprocess

import pytest
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from tests.support.instance import Instance


def needs(variable):
    return pytest.mark.skipif(not os.environ.get(variable), reason=f"{variable} names no installed client")


@pytest.fixture(scope="module")
def server():
    with Instance() as instance:
        instance.up()
        yield instance


@pytest.fixture
def env(server):
    """What the clients read, for an external CEO in a new company."""
    company_id = server.api.post("companies", json={"name": "Acme"}).json()["id"]
    agent = {"name": "Guest", "role": "ceo", "adapterType": "external"}
    agent_id = server.api.post(f"companies/{company_id}/agents", json=agent).json()["id"]
    return os.environ | {
        "PAPERCLIP_API_URL": server.url,
        "PAPERCLIP_API_KEY": server.api.post(f"agents/{agent_id}/keys", json={"name": "k"}).json()["token"],
        "PAPERCLIP_COMPANY_ID": company_id,
        "PAPERCLIP_AGENT_ID": agent_id,
        "PAPERCLIP_TELEMETRY_DISABLED": "1",
        "PAPERCLIP_UPDATE_CHECK": "0",
    }


@needs("PAPERCLIP_CLI")
def test_its_command_line(env):
    def cli(words):
        command = shlex.split(f"{env['PAPERCLIP_CLI']} {words} --json")
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    company, me = env["PAPERCLIP_COMPANY_ID"], env["PAPERCLIP_AGENT_ID"]
    assert cli("agent me")["id"] == cli("whoami")["agentId"] == me
    issue = cli(f"issue create -C {company} --title Hello --priority high")["identifier"]
    assert [each["identifier"] for each in cli(f"issue list -C {company}")] == [issue]
    assert cli(f"issue get {issue}")["priority"] == "high"
    assert cli(f"issue checkout {issue} --agent-id {me}")["status"] == "in_progress"
    first = cli(f"issue comment {issue} --body First")
    assert cli(f"issue update {issue} --title Renamed --comment Second")["title"] == "Renamed"
    later = cli(f"issue comments {issue} --after-comment-id {first['id']}")
    assert [(comment["body"], comment["authorAgentId"]) for comment in later] == [("Second", me)]
    assert cli(f"issue release {issue}")["status"] == "todo"


@needs("PAPERCLIP_MCP")
def test_its_mcp_server(env):
    program, *arguments = shlex.split(env["PAPERCLIP_MCP"])

    async def work():
        parameters = StdioServerParameters(command=program, args=arguments, env=env)
        async with stdio_client(parameters) as streams, ClientSession(*streams) as session:
            await session.initialize()

            async def tool(name, **given):
                return json.loads((await session.call_tool(f"paperclip{name}", given)).content[0].text)

            assert (await tool("Me"))["id"] == env["PAPERCLIP_AGENT_ID"]
            issue = {"issueId": (await tool("CreateIssue", title="Hello"))["identifier"]}
            assert [each["title"] for each in await tool("ListIssues")] == ["Hello"]
            assert (await tool("CheckoutIssue", **issue))["status"] == "in_progress"
            assert [each["title"] for each in await tool("InboxLite")] == ["Hello"]
            await tool("AddComment", **issue, body="First")
            assert (await tool("GetHeartbeatContext", **issue))["commentCursor"]["totalComments"] == 1
            assert (await tool("UpdateIssue", **issue, title="Renamed"))["title"] == "Renamed"
            assert (await tool("ReleaseIssue", **issue))["status"] == "todo"
            await tool("CheckoutIssue", **issue)
            await tool("UpdateIssue", **issue, status="done", comment="Second")
            assert (await tool("GetIssue", **issue))["status"] == "done"
            assert [each["body"] for each in await tool("ListComments", **issue)] == ["First", "Second"]

    asyncio.run(work())
