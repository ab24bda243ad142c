"""Times pages, calls, picking and the tick in a small and a large company, in this process.

python -m tests.benchmarks.growth
"""

from tests.benchmarks.scratch import best_ms, scratch_database  # isort: skip

from django.test import Client

from agents.scheduler.picking import Picker
from agents.scheduler.tick import tick
from company.actions.keys import mint_key
from company.web.admin.site import site
from company.web.api import cache
from tasks.actions.projects import create_project
from tasks.models import Issue
from tests.benchmarks.filling import grow
from tests.support.cast import Cast, agent_of

SIZES = ((1000, 10), (100_000, 1000))
#: `piece` is in every issue's title, `remark` in every comment, and `500` in one issue.
PAGES = (
    *(".", "board", "board?assignee={agent}", "board?priority=high", "board?q=500"),
    *("board?q=piece", "board?q=remark"),
    *("issues", "issues?assignee={agent}", "issues/ACM-500", "new-issue", "goals", "projects"),
    *("projects/{project}", "inbox", "activity", "search?q=remark", "palette?q=piece", "notes", "team"),
    *("agents/{agent}", "runs/{run}", "costs", "notifications", "insights", "people", "routines", "intake"),
)
COMPANY_CALLS = (
    *(".", "issues", "issues?status=todo", "issues?assigneeAgentId={agent}", "issues?q=remark"),
    *("issues?q=piece", "search?q=remark", "agents?limit=10", "agents", "heartbeat-runs", "activity"),
    *("cost-events", "costs", "cost-report", "needs", "digest"),
)
CALLS = [
    "issues/ACM-500",
    "issues/ACM-500/comments",
    "issues/ACM-500/heartbeat-context",
    "agents/me/inbox-lite",
]


def work_of(acme):
    """What is timed, by name."""
    issue, user = Issue.objects.get(number=500), acme.owner.member.user
    ids = {"agent": acme.engineer.id, "project": issue.project_id, "run": issue.id}
    person, agent = Client(HTTP_HOST="localhost"), bearer_of(member=acme.engineer)
    person.force_login(user)
    # Were the newest issues all to match a filter, the database would never look at the rest.
    acme.issue("Something else")

    def get(client, folder, path):
        address = f"{folder}/{path.format(**ids)}".replace("/.", "/" if client is person else "")

        def request():
            cache._pages.clear()
            assert client.get(address).status_code == 200, address

        return request

    def call_tool(name, **arguments):
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
        message["params"] = {"name": name, "arguments": arguments}

        def request():
            answer = agent.post(
                "/api/mcp", message, "application/json", HTTP_ACCEPT="application/json"
            ).json()
            assert not answer["result"].get("isError"), answer

        return request

    owner, company = bearer_of(user=user), f"/api/companies/{acme.company.id}"
    tables = [f"{table._meta.app_label}/{table._meta.model_name}/" for table in site._registry]
    engineer = agent_of(acme.engineer)
    return {
        **{f"Page {page}": get(person, "/ACM", page) for page in PAGES},
        **{f"Admin {table}": get(person, "/admin", table) for table in tables},
        **{f"API {call}": get(owner, company, call) for call in COMPANY_CALLS},
        **{f"API {call}": get(agent, "/api", call) for call in CALLS},
        "MCP read_issue": call_tool("read_issue", issue="ACM-500"),
        "MCP search": call_tool("search", words="remark"),
        "Create an issue": acme.issue,
        "Pick work": lambda: Picker(engineer, []).pick(),
        "Tick": tick,
    }


def bearer_of(**holder):
    return Client(HTTP_HOST="localhost", HTTP_AUTHORIZATION=f"Bearer {mint_key('key', **holder)[1]}")


if __name__ == "__main__":
    with scratch_database():
        acme = Cast.found("http://127.0.0.1:1")
        first_issue, figures = acme.issue(project=create_project(acme.owner, name="Shop")), []
        for issues, agents in SIZES:
            grow(acme, first_issue, issues, agents)
            figures.append({name: best_ms(work) for name, work in work_of(acme).items()})
        small, large = figures
        for name in small:
            print(f"| {name} | {small[name]:.1f} → {large[name]:.1f} ms ({large[name] / small[name]:.1f}×) |")
