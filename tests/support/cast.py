"""The company that most tests play in, and short ways to act in it."""

from dataclasses import dataclass
from uuid import uuid4

from django.utils import timezone

from agents.actions.agents import create_agent
from agents.actions.profiles import create_profile
from agents.models import Agent, ModelProfile
from agents.scheduler.heartbeat import heartbeat
from company.access.actor import Actor
from company.access.queries import role_named
from company.actions.members import add_member
from company.core.money import DOLLAR
from company.models import Member, User
from tasks.actions.creating import create_issue
from tasks.actions.goals import found_company


@dataclass
class Cast:
    """Acme: Maria owns it and the instance. The CEO reports to her; Engineer and Analyst, to the CEO."""

    owner: Actor
    profile: ModelProfile

    def __post_init__(self):
        self.company = self.owner.company
        self.ceo = self.hire("CEO", "ceo")
        self.engineer = self.hire("Engineer", "engineer")
        self.analyst = self.hire("Analyst", "analyst")

    @classmethod
    def found(cls, model_url, name="Acme", user=None):
        user = user or User.objects.create(
            username="maria", first_name="Maria", is_superuser=True, is_staff=True
        )
        owner = found_company(user, name=name)
        prices = {"input_price": DOLLAR, "output_price": 2 * DOLLAR, "max_output_tokens": 1000}
        return cls(
            owner,
            create_profile(owner, name="Scripted", model="openai/scripted", api_base=model_url, **prices),
        )

    def hire(self, name, role="engineer", **fields) -> Member:
        if fields.get("adapter", "llm") == "llm":
            fields.setdefault("model", self.profile)
        return create_agent(self.owner, name=name, role=role_named(self.owner, role), **fields).member

    def person(self, name, access="member") -> Actor:
        user = User.objects.create(username=name.lower(), first_name=name)
        return Actor(add_member(self.company, name=name, kind="person", user=user, access=access))

    def issue(self, title="Do the thing", **fields):
        return create_issue(self.owner, title=title, **fields)


def with_key(member) -> Actor:
    """The member acting from outside, with an API key of its own."""
    return Actor(member, holder=uuid4())


def agent_of(member) -> Agent:
    return Agent.objects.get(pk=member.pk)


def fresh(row):
    return type(row).objects.get(pk=row.pk)


def work_until_quiet(rounds=60):
    """Run the heartbeat of every agent that is due, in this thread, until none is."""
    for _ in range(rounds):
        due = Member.objects.filter(wake_at__lte=timezone.now(), paused=False, company__paused=False)
        ids = list(due.order_by("wake_at").values_list("id", flat=True))
        if not ids:
            return
        for agent_id in ids:
            heartbeat(agent_id)
    raise AssertionError("The agents never went quiet.")
