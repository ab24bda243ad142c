from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import Field

from agents.api.companies import change_budget
from agents.models import ForgeLink
from company.access.actor import Actor
from company.access.queries import find
from company.models import Secret
from company.models.lock import company_transaction
from company.web.api.budgeted import Budgeted, with_budgets
from company.web.api.command_settings import COMMAND_FIELDS, CommandSettingsChanges, CommandSettingsResponse
from company.web.api.endpoints import get, patch, post
from company.web.api.schemas import OMITTED, ArchiveFilter, CentsIn, Mapped, omitted, read_from
from tasks.actions import projects
from tasks.api.context import ProjectLink
from tasks.api.goals import Tallied, with_tallies
from tasks.models import Goal, Project


class ProjectResponse(Budgeted, Tallied, ProjectLink, CommandSettingsResponse):
    company_id: UUID
    display_name: str = Field(description="The name, with a number if another had it first.")
    archived: bool
    goal_id: UUID
    source_problem: str = Field(description="Why work on it waits for an owner. Empty if it does not.")
    setup_command: str
    setup_hosts: list[str] = read_from("setup_host_names")
    allows_network: bool
    is_trusted: bool
    secret_ids: list[UUID]
    delivery: Project.Delivery
    forge: Project.Forge | None = read_from("forge_name")
    forge_api_url: str
    has_forge_token: bool
    forge_problem: str = Field(description="Why its forge cannot be used just now. Empty if it can.")
    follows_issues: bool
    issue_label: str
    created_at: datetime


class ProjectChanges(CommandSettingsChanges):
    name: str = OMITTED
    description: str | None = OMITTED
    goal_id: UUID | None = OMITTED
    cwd: str | None = omitted(description="A git repository on the server.")
    repo_url: str | None = OMITTED
    branch: str | None = omitted(description="The branch to follow. By default the one that is checked out.")
    setup_command: str | None = OMITTED
    check_command: str | None = omitted(description="Must pass before an agent's work is finished.")
    allows_network: bool = OMITTED
    is_trusted: bool = OMITTED
    secret_ids: list[UUID] = omitted(max_length=100, description="Given to commands as variables.")
    delivery: Project.Delivery = omitted(description="Whether accepted work is merged here or on the forge.")
    forge: Project.Forge | Literal[""] | None = OMITTED
    forge_token: str | None = omitted(description="Write-only. It is tried when it is saved.")
    forge_api_url: str | None = omitted(description="Only if it does not follow from repoUrl.")
    follows_issues: bool = omitted(description="Bring the forge's open issues into the backlog.")
    issue_label: str | None = omitted(description="Follow only the issues that have this label.")
    budget_monthly_cents: CentsIn = OMITTED

    def arguments(self, actor: Actor) -> dict[str, Any]:
        texts = ("name", "description", "cwd", "repo_url", "branch", "setup_command", "check_command")
        of_forge = ("forge", "forge_token", "forge_api_url", "issue_label")
        fields = {name: text or "" for name, text in self.given(*texts, *of_forge).items()}
        fields |= self.given("delivery", "follows_issues", "allows_network", "is_trusted", *COMMAND_FIELDS)
        if self.goal_id:
            fields["goal"] = find(actor, Goal, self.goal_id, "goalId")
        if self.has("secret_ids"):
            fields["secrets"] = [find(actor, Secret, each, "secretIds") for each in self.secret_ids]
        return fields


class NewProject(ProjectChanges):
    name: str


def _describe(rows: list[Any]) -> list[Any]:
    links = list(Project.secrets.through.objects.filter(project__in=rows).values_list("project", "secret"))
    connected = [project for project in rows if project.forge]
    problems = dict(ForgeLink.objects.filter(project__in=connected).values_list("project", "problem"))
    for project in rows:
        project.forge_name, project.forge_problem = project.forge or None, problems.get(project.id, "")
        project.has_forge_token = project.forge_secret_id is not None
        project.secret_ids = [secret_id for project_id, secret_id in links if project_id == project.id]
    return with_budgets(with_tallies(rows, "project"))


@get("companies/{company}/projects", list[ProjectResponse])
def list_projects(actor: Actor, query: ArchiveFilter) -> Mapped:
    """A company's projects, newest first."""
    rows = query.narrow(Project.objects.filter(company=actor.company_id))
    return Mapped(rows.order_by("-created_at", "id"), _describe)


@post("companies/{company}/projects", ProjectResponse, status=201)
def create_project(actor: Actor, body: NewProject) -> Project:
    """Create a project. Only the instance's owner may name a path or a command."""
    budget: Any = body.budget_monthly_cents
    return get_project(projects.create_project(actor, budget=budget, **body.arguments(actor)))


@get("projects/{project}", ProjectResponse)
def get_project(project: Project) -> Project:
    """A project, with its progress and cost."""
    return _describe([project])[0]


@patch("projects/{project}", ProjectResponse)
def update_project(actor: Actor, project: Project, body: ProjectChanges) -> Project:
    """Change a project or its budget."""
    with company_transaction(actor.company_id):
        projects.update_project(actor, project=project, **body.arguments(actor))
        change_budget(actor, project.id, body)
    return get_project(project)


@post("projects/{project}/follow", ProjectResponse)
def follow_source(actor: Actor, project: Project) -> Project:
    """After its branch's history was rewritten: follow the branch as it is now."""
    projects.confirm_source(actor, project=project)
    return get_project(project)
