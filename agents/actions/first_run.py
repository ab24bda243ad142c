"""Founding a company that is ready to work."""

from dataclasses import dataclass

from django.db import transaction

from agents.actions.agents import create_agent
from agents.actions.profiles import ProfileFields, create_profile
from agents.llm.client import connection_of
from agents.llm.trial import Verdict, try_model
from company.actor import Actor
from company.db import atomically, release_connection
from company.models import User
from company.queries import role_named
from company.text import shorten
from tasks.actions.goals import found_company, set_goal

FIRST_TEAM = {"CEO": "ceo", "Engineer": "engineer", "Analyst": "analyst"}
LONGEST_TITLE = 200


@dataclass(frozen=True)
class Founding:
    name: str
    model: ProfileFields
    budget: int
    #: Its first line is the title.
    goal: str


def start_company(user: User, founding: Founding) -> Actor:
    """The company, its model, its first team and its first goal: all of them or none."""
    with atomically():
        owner = found_company(user, name=founding.name, budget=founding.budget)
        model = create_profile(owner, **founding.model)
        for name, role in FIRST_TEAM.items():
            # So the one figure that the person typed is the one that stops the work.
            create_agent(owner, name=name, role=role_named(owner, role), model=model, budget=founding.budget)
        title, _, description = founding.goal.strip().partition("\n")
        if len(title) > LONGEST_TITLE:
            title, description = shorten(title, LONGEST_TITLE), founding.goal
        set_goal(owner, title=title, description=description.strip())
    return owner


def rehearse(user: User, founding: Founding) -> Verdict:
    """Refuse whatever `start_company` would, then make one test call to the model. Nothing is stored."""
    with atomically():
        profile = start_company(user, founding).company.model_profiles.get()
        connection = connection_of(profile)
        transaction.set_rollback(True)
    release_connection()
    return try_model(profile, connection)
