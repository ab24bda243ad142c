"""Sets up a company that is ready to work."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from agents.actions.agents import AgentFields, create_agent
from agents.actions.profiles import ProfileFields, create_profile
from agents.adapters.presets import Preset
from agents.llm.client import connection_of
from agents.llm.probe import Verdict, try_model
from agents.models import Agent, ModelProfile
from agents.spend.unbooked import book_test_calls
from company.access.actor import Actor
from company.access.queries import role_named
from company.actions.companies import update_company
from company.core.text import shorten
from company.db.transactions import atomically, release_connection, rolled_back
from company.db.unlocked import restartable
from company.models import Budget, User
from tasks.actions.goals import found_company, set_goal
from tasks.actions.projects import ProjectFields, create_project
from tasks.models import Project

R = TypeVar("R")

FIRST_TEAM = {"CEO": "ceo", "Engineer": "engineer", "Analyst": "analyst"}
LONGEST_TITLE = 200
#: As long as a run of the built-in loop may take.
CODING_AGENT_SECONDS = 3600


@dataclass(frozen=True)
class CompanySetup:
    name: str
    #: A model for the built-in loop, or a coding agent that works on its own sign-in.
    model: ProfileFields | Preset
    budget: int
    #: Its first line is the title.
    goal: str
    #: For a goal that starts from a repository.
    project: ProjectFields | None = None


def start_company(user: User, setup: CompanySetup) -> Actor:
    """The company, its model, its first team and its first goal: all of them or none."""
    return restartable(lambda: _found(user, setup))


def _found(user: User, setup: CompanySetup) -> Actor:
    with atomically():
        owner = found_company(user, name=setup.name, budget=setup.budget)
        if setup.budget > owner.company.tree_cap:
            # All work on the first goal is one tree of issues, whose cap would stop it before the budget.
            update_company(owner, tree_cap=setup.budget)
        book_test_calls(owner)
        runtime = _runtime_of(owner, setup.model)
        for name, role in FIRST_TEAM.items():
            # Each agent gets the company's budget, so that no lower default stops the work first.
            fields: AgentFields = {**runtime, "name": name, "role": role_named(owner, role)}
            create_agent(owner, budget=setup.budget, **fields)
        title, _, description = setup.goal.strip().partition("\n")
        if len(title) > LONGEST_TITLE:
            title, description = shorten(title, LONGEST_TITLE), setup.goal
        project = create_project(owner, budget=setup.budget, **setup.project) if setup.project else None
        set_goal(owner, title=title, description=description.strip(), project=project)
    return owner


def _runtime_of(owner: Actor, model: ProfileFields | Preset) -> AgentFields:
    if isinstance(model, Preset):
        config = {"preset": model.name, "timeoutSeconds": CODING_AGENT_SECONDS}
        return {"adapter": Agent.Adapter.PROCESS, "adapter_config": config}
    return {"model": create_profile(owner, **model)}


def require_possible(user: User, setup: CompanySetup) -> None:
    """Refuse whatever `start_company` would. Nothing is stored."""
    _dry_run(lambda: _found(user, setup))


def dry_run_setup(user: User, setup: CompanySetup) -> Verdict:
    """Refuse whatever `start_company` would, then make one test call to the model. Nothing is stored."""

    def read_model(owner: Actor) -> tuple[ModelProfile, dict[str, Any], int]:
        profile, budget = owner.company.model_profiles.get(), Budget.objects.get(pk=owner.company_id)
        return profile, connection_of(profile), max(budget.limit - budget.spent, 0)

    return try_model(*_dry_run(lambda: read_model(_found(user, setup))))


def draft_project(user: User, fields: ProjectFields) -> Project:
    """The project as it would be saved, or the refusal that it would get."""
    project = _dry_run(lambda: create_project(found_company(user, name="Trial"), **fields))
    project._state.adding = True
    return project


def _dry_run(write: Callable[[], R]) -> R:
    def attempt() -> R:
        with rolled_back():
            result = write()
        release_connection()
        return result

    return restartable(attempt)
