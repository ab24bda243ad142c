from typing import Any
from uuid import UUID

from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet
from django.http import FileResponse
from pydantic import Field

from agents.actions import skills
from agents.models import Agent
from agents.models.package import Skill, Team
from agents.packages import importing
from agents.packages.download import package_download
from agents.packages.files import read_archive
from agents.packages.package import Package
from agents.packages.progress import Report
from company.actor import Actor
from company.api.callers import Caller
from company.api.routing import delete, get, patch, post
from company.api.shapes import OMITTED, Body, Query, Reply, omitted, read_from
from company.errors import Forbidden
from company.queries import find


class ImportReply(Reply):
    company_id: UUID = read_from("company", "id")
    issue_prefix: str = read_from("company", "issue_prefix")
    is_new: bool
    added: dict[str, int] = Field(description="Counts by kind.")
    already_here: dict[str, int]
    left_out: list[str] = Field(description="Whatever did not carry over.")


class ImportOptions(Query):
    new: bool = Field(False, description="Found a company even if the package was imported before.")


class SkillReply(Reply):
    id: UUID
    slug: str
    name: str
    description: str
    body: str
    agent_ids: list[UUID]


class TeamReply(Reply):
    id: UUID
    name: str
    description: str
    manager_id: UUID | None
    agent_ids: list[UUID]


class SkillChanges(Body):
    name: str = OMITTED
    description: str = omitted(description="When to use it. Its agents always see this.")
    body: str = omitted(description="What an agent reads when it uses the skill.")
    agent_ids: list[UUID] = omitted(max_length=2000)

    def arguments(self, actor: Actor) -> dict[str, Any]:
        fields = self.given("name", "description", "body")
        if self.has("agent_ids"):
            fields["agents"] = [find(actor, Agent, each, "agentIds") for each in self.agent_ids]
        return fields


class NewSkill(SkillChanges):
    name: str


@post("packages", ImportReply, status=201)
def import_package(caller: Caller, file: UploadedFile, query: ImportOptions) -> Report:
    """Import a package from a zip or tar archive. A repeat goes to the company that it founded."""
    if caller.user is None:
        raise Forbidden("Only a person may import a company.")
    return importing.import_package(caller.user, Package(read_archive(file)), as_new=query.new)


@post("companies/{company}/package", ImportReply, status=201)
def import_package_into(actor: Actor, file: UploadedFile) -> Report:
    """Add what a package has and this company lacks."""
    return importing.import_into(actor, package=Package(read_archive(file)))


@get("companies/{company}/package", bytes)
def export_package(actor: Actor) -> FileResponse:
    """The company as a package, in a zip archive."""
    return package_download(actor)


@get("companies/{company}/teams", list[TeamReply])
def list_teams(actor: Actor) -> QuerySet[Team]:
    """The teams that packages have brought."""
    return actor.company.teams.prefetch_related("agents").order_by("created_at", "id")


@get("companies/{company}/skills", list[SkillReply])
def list_skills(actor: Actor) -> QuerySet[Skill]:
    """The company's skills, by slug."""
    return actor.company.skills.prefetch_related("agents").order_by("slug")


@post("companies/{company}/skills", SkillReply, status=201)
def create_skill(actor: Actor, body: NewSkill) -> Skill:
    """Add a skill, which its agents load when they need it."""
    return skills.create_skill(actor, **body.arguments(actor))


@patch("skills/{skill}", SkillReply)
def update_skill(actor: Actor, skill: Skill, body: SkillChanges) -> Skill:
    """Change a skill, or who has it."""
    return skills.update_skill(actor, skill=skill, **body.arguments(actor))


@delete("skills/{skill}")
def delete_skill(actor: Actor, skill: Skill) -> None:
    """Delete a skill."""
    skills.delete_skill(actor, skill=skill)
