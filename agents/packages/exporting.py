"""A company as a package. It holds no secret, no command, no path and no history."""

import json
from collections import defaultdict
from io import BytesIO
from typing import Any
from uuid import UUID

from django.db.models import Model, QuerySet
from django.http import FileResponse

from agents.actions.agents import DEFAULT_BUDGET, default_concurrency
from agents.models import Agent, SearchService
from agents.models.mcp import McpServer
from agents.packages.catalog import Catalog
from agents.packages.command_settings import command_settings_of
from agents.packages.documents import write_document, write_yaml
from agents.packages.files import zip_of
from agents.packages.limits import AGENT_SETTINGS, COMPANY_SETTINGS, dollars, settings_of
from agents.packages.package import EXTENSION, FILE_NAMES, MOST_NOTES, SCHEMA
from agents.packages.report import counted
from company.access.actor import Actor
from company.access.vault import scrub
from company.actions.roles import built_in_roles
from company.core.money import CENT
from company.models import Budget, Company, Role
from tasks.models import WORKABLE, Goal, Issue, Priority
from tasks.models.note import Note
from tasks.models.routine import Routine


def export_package(actor: Actor) -> tuple[str, dict[str, str]]:
    """The package's slug, and its texts by path."""
    actor.require_owner("export it")
    export = _Export(Catalog(actor))
    for step in (export.company, export.agents, export.skills, export.teams, export.projects, export.tasks):
        step()
    export.files[EXTENSION] = write_yaml(_without_blanks({"schema": "paperclip/v1", **export.extension}))
    return export.catalog.slug, export.files


class _Export:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.files: dict[str, str] = {}
        self.extension: dict[str, dict[str, Any]] = {"agents": {}, "routines": {}}
        monthly = catalog.company.budgets.exclude(scope=Budget.Scope.TREE)
        self.budgets = dict(monthly.values_list("id", "limit"))
        named: list[dict[str, Any]] = [catalog.agents, catalog.projects, catalog.skills]
        self.slugs: dict[UUID | None, str] = {row.pk: slug for rows in named for slug, row in rows.items()}

    def company(self) -> None:
        company = self.catalog.company
        goals = list(filter(_is_exported, self.catalog.goals.values()))
        roles = [role for role in self.catalog.roles.values() if not role.archived]
        summary, body = _split(company.description)
        front = {"schema": SCHEMA, "name": company.name, "slug": self.catalog.slug, "description": summary}
        ours = {
            "goals": {goal.title: goal.description for goal in goals if goal.description},
            "roles": {role.slug: _role(role) for role in roles if _is_own(role)},
            "notes": list(_accepted_notes(company).values_list("text", flat=True)[:MOST_NOTES])[::-1],
            "budgetUsd": dollars(self.budgets[company.pk]),
            **settings_of(company, COMPANY_SETTINGS),
            **command_settings_of(company),
        }
        self._write("COMPANY.md", company, front | {"goals": [goal.title for goal in goals]}, body, ours)
        for entry in self.catalog.entries:
            if entry.kind == "licence":
                self.files[entry.slug] = self._scrub(entry.kept["text"])

    def agents(self) -> None:
        company, skills = self.catalog.company, defaultdict(list)
        for agent_id, slug in company.skills.order_by("slug").values_list("agents", "slug"):
            skills[agent_id].append(slug)
        for slug, agent in self.catalog.agents.items():
            member, budget = agent.member, self.budgets[agent.pk]
            front = {"name": member.name, "title": agent.title, "skills": skills[agent.pk]}
            ours = {
                "role": member.role and member.role.slug,
                "gatedTools": agent.member.gated_tools,
                "draftMode": member.draft_mode,
                "heartbeatsOnly": not member.wakes_at_once and agent.adapter != agent.Adapter.EXTERNAL,
                # The format's own field holds whole cents, and takes 0 for no limit.
                "budgetUsd": (budget % CENT or not budget) and dollars(budget),
                **settings_of(agent, AGENT_SETTINGS, concurrency=default_concurrency(Agent.Adapter.LLM)),
            }
            # Written even when it is null, or an import would put the agent under its team's manager.
            always = {"reportsTo": self.slugs.get(member.manager_id)}
            self._write(_path("agent", slug), agent, front, agent.instructions, ours, always)
            if budget != DEFAULT_BUDGET:
                self.extension["agents"][slug] = {"budgetMonthlyCents": max(budget // CENT, 1)}

    def skills(self) -> None:
        for slug, skill in self.catalog.skills.items():
            front = {"name": skill.name, "description": skill.description}
            self._write(_path("skill", slug), skill, front, skill.body)
            self.files |= {f"skills/{slug}/{path}": self._scrub(text) for path, text in skill.files.items()}

    def teams(self) -> None:
        for slug, team in self.catalog.teams.items():
            summary, body = _split(team.description)
            parts = [
                *self._links("agent", team.agents.values_list("pk", flat=True)),
                *self._links("skill", team.skills.values_list("pk", flat=True)),
            ]
            manager = "".join(self._links("agent", [team.manager_id]))
            front = {"name": team.name, "description": summary, "manager": manager, "includes": parts}
            self._write(_path("team", slug), team, front, body)

    def projects(self) -> None:
        for slug, project in self.catalog.projects.items():
            if project.archived:
                continue
            summary, body = _split(project.description)
            front = {"name": project.name, "description": summary}
            ours = _goal(project.goal) | {"budgetUsd": dollars(self.budgets[project.pk])}
            self._write(_path("project", slug), project, front, body, ours | command_settings_of(project))

    def tasks(self) -> None:
        for slug, task in self.catalog.tasks.items():
            if isinstance(task, Issue) and not task.is_open:
                continue
            front: dict[str, Any] = {
                "name": task.title,
                "assignee": self.slugs.get(task.assignee_id),
                "project": self.slugs.get(task.project_id),
                "priority": task.priority != Priority.MEDIUM and Priority(task.priority).name.lower(),
            }
            ours = {"role": task.assignee_role and task.assignee_role.slug}
            if isinstance(task, Routine):
                front["recurring"] = True
                trigger = {"cronExpression": task.cron, "timezone": task.timezone, "enabled": task.enabled}
                self.extension["routines"][slug] = {"triggers": [{"kind": "schedule", **trigger}]}
            else:
                # What it waits for is not in the package, so it must not start by itself.
                front["status"] = (task.status not in WORKABLE or task.open_blockers > 0) and "backlog"
                front["labels"] = sorted(label.name for label in task.labels.all())
                ours |= _goal(task.goal)
            self._write(_path("task", slug), task, front, task.description, ours)

    def _links(self, kind: str, ids: Any) -> list[str]:
        return sorted(f"../../{_path(kind, self.slugs[each])}" for each in ids if each in self.slugs)

    def _write(
        self,
        path: str,
        row: Model,
        front: dict[str, Any],
        body: str,
        ours: dict[str, Any] | None = None,
        always: dict[str, Any] | None = None,
    ) -> None:
        # Sorted, because PostgreSQL keeps the keys of JSON in an order of its own.
        kept = json.loads(json.dumps(self.catalog.kept(row), sort_keys=True))
        if ours := _without_blanks(ours or {}):
            kept["metadata"] = {**(kept.pop("metadata", None) or {}), "pulseboard": ours}
        front = _without_blanks(front) | (always or {}) | kept
        self.files[path] = write_document(self._scrub(front), self._scrub(body.strip()))

    def _scrub(self, value: Any) -> Any:
        """Before it becomes YAML, whose quoting could hide a secret from the search."""
        return scrub(self.catalog.company, value)


def _accepted_notes(company: Company) -> QuerySet[Note]:
    return Note.objects.filter(company=company, status=Note.Status.ACCEPTED).order_by("-number")


def left_behind(actor: Actor) -> str:
    """A sentence on what this company has that its package lacks."""
    company = actor.company
    agents = Agent.objects.filter(company=company, member__is_active=True)
    unfinished = company.issues.filter(ended_at=None, plans_goal=False)
    counts = {
        "model": company.model_profiles.count(),
        "secret": company.secrets.filter(is_managed=False).count(),
        "outside agent's set-up": agents.exclude(adapter=Agent.Adapter.LLM).count(),
        "MCP server": McpServer.objects.filter(company=company).count(),
        "search service": SearchService.objects.filter(company=company).count(),
        "repository link": company.projects.exclude(cwd="", repo_url="").count(),
        "archived project": company.projects.filter(archived=True).count(),
        "archived role": company.roles.filter(archived=True).count(),
        "intake source": company.sources.count(),
        "routing rule": company.routing_rules.count(),
        "bot": company.bots.count(),
        "alert channel": company.channels.filter(member=None).count(),
        "proposed note": Note.objects.filter(company=company, status=Note.Status.PROPOSED).count(),
        "older note": max(_accepted_notes(company).count() - MOST_NOTES, 0),
        "open sub-issue": unfinished.exclude(parent=None).count(),
        "open intake issue": unfinished.filter(parent=None).exclude(source="").count(),
    }
    always = "people, commands, history, and issues' reviewers, blockers, caps, comments and files"
    return f"Not in the package: {'; '.join(filter(None, [counted(counts), always]))}."


def _path(kind: str, slug: str) -> str:
    return f"{kind}s/{slug}/{FILE_NAMES[kind]}"


def _split(description: str) -> tuple[str, str]:
    """A document's description is the first paragraph, and its body is the rest."""
    summary, _, body = description.strip().partition("\n\n")
    return summary, body


def _without_blanks(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


def _is_exported(goal: Goal) -> bool:
    return goal.status == Goal.Status.ACTIVE and not goal.is_standing


def _goal(goal: Goal) -> dict[str, Any]:
    return {"goal": goal.title} if _is_exported(goal) else {}


def _is_own(role: Role) -> bool:
    """It is not a built-in role as it comes."""
    built_in = built_in_roles().get(role.slug)
    return built_in is None or _role(role) != _role(Role(**built_in))


def _role(role: Role) -> dict[str, Any]:
    fields = {
        "name": role.name,
        "instructions": role.instructions.strip(),
        "tools": role.tools,
        "gatedTools": role.gated_tools,
        "createsTopLevel": role.creates_top_level,
    }
    return _without_blanks(fields)


def package_download(actor: Actor) -> FileResponse:
    slug, texts = export_package(actor)
    return FileResponse(BytesIO(zip_of(texts)), as_attachment=True, filename=f"{slug}.zip")
