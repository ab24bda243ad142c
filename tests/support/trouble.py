"""A company in which everything that needs a person has happened."""

from types import SimpleNamespace

from agents.actions.agents import update_agent
from agents.actions.budgets import set_budget
from agents.actions.profiles import create_profile
from agents.demo.model_server import Raw, call
from agents.models import Run
from company.actions.channels import add_channel
from company.actions.invitations import invite
from company.actions.keys import create_agent_key, mint_key
from company.actions.secrets import save_secret
from company.core.money import DOLLAR
from company.models import Budget
from tasks.actions.projects import create_project
from tasks.models import Approval
from tests.support.cast import agent_of, work_until_quiet

API_KEY = "sk-never-to-be-shown"
ALERT_TOKEN = "123456789:never_to_be_shown"


def get_into_trouble(acme, model, text=""):
    """`text` is added to everything that a person or a model writes."""
    owner, name = acme.owner, text[:60]
    prices = {"input_price": DOLLAR, "output_price": DOLLAR}
    broken = create_profile(
        owner, name=f"Spare{name}", model="openai/spare", api_base=model.url, api_key=API_KEY, **prices
    )
    writer = acme.hire(f"Writer{name}", "analyst", model=broken, title=name)
    thrifty = acme.hire(f"Tester{name}", manager=acme.engineer)
    set_budget(owner, budget=Budget.objects.get(pk=thrifty.id), limit=1000)
    update_agent(owner, agent=agent_of(acme.ceo), gated_tools=["create_issue"])
    project = create_project(owner, name=f"Website{name}")

    def script(prompt):
        if prompt.body["model"] == "spare":
            return Raw(401, {"error": {"message": f"Incorrect API key provided.{text}"}})
        if prompt.title.startswith("Migrate"):
            return Raw(400, {"error": {"message": f"The request has an invalid part.{text}"}})
        if prompt.title.startswith("Plan"):
            return call(
                "create_issue",
                title=f"Draft it{text}",
                description="By Friday.\nKeep it short.",
                assignee="analyst",
            )
        if prompt.turn == 0:
            return [
                call("comment", body=f"I asked sam@example.com for the figures.{text}"),
                call(f"look{name}"),
            ]
        return call("finish", summary=f"Prices rose by 4%.{text}")

    model.script = script
    issues = {
        key: acme.issue(title + text, assignee=assignee)
        for key, title, assignee in [
            ("gated", "Plan the spring launch", acme.ceo),
            ("failed", "Migrate the mailing list", acme.engineer),
            ("unpaid", "Test the checkout", thrifty),
            ("no_model", "Write the newsletter", writer),
        ]
    }
    done = acme.issue(f"Summarise competitors' prices{text}", assignee=acme.analyst, project=project)
    work_until_quiet()
    sam = acme.person("Sam")
    invite(owner, access="viewer", name=f"Vera{name}")
    mint_key(f"Laptop{name}", user=owner.member.user)
    create_agent_key(owner, agent=acme.analyst, name=f"Notebook{name}")
    save_secret(owner, name="MAIL_TOKEN", value=f"{API_KEY}-either")
    add_channel(owner, name=f"Telegram{name}", url=f"tgram://{ALERT_TOKEN}/12")
    run = Run.objects.get(issue=done)
    pages = ["team", f"agents/{acme.analyst.id}", f"runs/{run.id}", f"runs/{run.id}/steps/5"]
    return SimpleNamespace(
        **issues,
        pages=[
            *(f"/ACM/{page}" for page in [*pages, "costs", "attention", "notifications", "people"]),
            "/account",
        ],
        run=run,
        approval=Approval.objects.get(issue=issues["gated"]),
        broken=broken,
        thrifty=thrifty,
        sam=sam,
    )
