"""A project's connection to GitHub, GitLab or Gitea. These run inside the actions that save a project."""

import re
from dataclasses import dataclass, field
from typing import Any, TypedDict
from uuid import UUID

from django.conf import settings
from django.utils.crypto import salted_hmac
from django.utils.module_loading import import_string

from company.access.actor import Actor
from company.access.masking import SHORTEST_REDACTED
from company.access.network import clean_tls_url
from company.access.vault import reveal
from company.actions.secrets import delete_secret, save_secret
from company.core.address import server_url, split_git_url
from company.core.errors import Malformed
from company.core.text import clean_line
from company.db.rows import store
from company.db.unlocked import unlocked
from tasks.actions.moves import move
from tasks.models import Project, Status
from tasks.rules.rights import reviewer_from, why_not_reviewer

FORGE_SETTINGS = ("delivery", "forge", "forge_api_url", "follows_issues", "issue_label")


class ForgeFields(TypedDict, total=False):
    delivery: str
    forge: str
    #: An empty one leaves the stored one.
    forge_token: str
    forge_api_url: str
    follows_issues: bool
    issue_label: str


@dataclass(frozen=True)
class ForgeAccess:
    kind: str
    repo_url: str
    api_url: str
    #: The instance's owner named the API's address.
    is_hosts: bool
    token: str = field(repr=False)


def access_to(project: Project) -> ForgeAccess:
    is_hosts = project.forge_is_hosts if project.forge_api_url else project.repo_is_hosts
    token = reveal(project.forge_secret) if project.forge_secret else ""
    return ForgeAccess(project.forge, project.repo_url, project.forge_api_url, is_hosts, token)


def fill_forge(actor: Actor, project: Project, fields: ForgeFields, former_url: str) -> bool:
    """Take the settings and try them. Returns whether there is a new token."""
    before, former_api = _settings_of(project), project.forge_api_url
    given: dict[str, Any] = {name: value for name, value in fields.items() if name in before}
    token = fields.get("forge_token", "").strip()
    if token or before | given != before:
        actor.require_owner("connect a project to a forge")
    elif not project.forge or project.repo_url == former_url:
        return False
    _take(actor, project, before | given)
    if not project.forge:
        _disconnect(actor, project, token)
        return False
    if not project.repo_url:
        raise Malformed("repoUrl is needed, since it names the repository on the forge.", field="repoUrl")
    is_moved = (_site(project.repo_url), _site(project.forge_api_url)) != (
        _site(former_url),
        _site(former_api),
    )
    if token or is_moved or not project.forge_secret:
        project.forge_secret = save_secret(
            actor, name=f"forge of {project.id}", value=_clean(token, project), managed=True
        )
    probe = import_string(settings.PROBE_FORGE)
    unlocked(probe, access_to(project), project.uses_pull_requests, project.follows_issues)
    return bool(token)


def switch_delivery(project: Project) -> None:
    """For the work that is in review when a project's delivery changes."""
    project.issues.exclude(pull_request_note="").update(pull_request_note="")
    for issue in project.issues.filter(status=Status.IN_REVIEW, has_changes=True):
        if issue.reviewer and why_not_reviewer(issue.reviewer, issue):
            # This also withdraws an acceptance, which was given for a merge into Pulseboard's own branch.
            reviewer = reviewer_from(issue.reviewer, issue)
            move(Actor.system(project.company_id), issue, Status.IN_REVIEW, reviewer=reviewer)


def _settings_of(project: Project) -> dict[str, Any]:
    return {name: getattr(project, name) for name in FORGE_SETTINGS}


def _take(actor: Actor, project: Project, wanted: dict[str, Any]) -> None:
    for name, choices in (("delivery", Project.Delivery.values), ("forge", [*Project.Forge.values, ""])):
        if wanted[name] not in choices:
            raise Malformed(f"{name} must be one of: {', '.join(filter(None, choices))}.", field=name)
    project.delivery, project.forge = wanted["delivery"], wanted["forge"]
    project.follows_issues = wanted["follows_issues"]
    project.issue_label = clean_line("issueLabel", wanted["issue_label"], limit=255, required=False)
    if (url := wanted["forge_api_url"].rstrip("/")) != project.forge_api_url:
        project.forge_api_url = url and clean_tls_url(actor, "forgeApiUrl", url)
        project.forge_is_hosts = actor.is_host
        if re.search("[@?#]", url):
            raise Malformed("forgeApiUrl cannot hold a user name, a token or a query.", field="forgeApiUrl")


def _disconnect(actor: Actor, project: Project, token: str) -> None:
    if token or project.uses_pull_requests or project.follows_issues:
        raise Malformed("forge must say whether the repository is on GitHub, GitLab or Gitea.", field="forge")
    if secret := project.forge_secret:
        store(project, forge_secret=None)
        delete_secret(actor, secret=secret, managed=True)


def _clean(token: str, project: Project) -> str:
    if not token:
        why = (
            "must be given again, since it would go to another host" if project.forge_secret else "is needed"
        )
        raise Malformed(f"forgeToken {why}.", field="forgeToken")
    if not re.fullmatch(rf"[!-~]{{{SHORTEST_REDACTED},2000}}", token):
        raise Malformed(
            f"forgeToken must be {SHORTEST_REDACTED} or more plain characters, with no spaces.",
            field="forgeToken",
        )
    return token


def _site(url: str) -> tuple[str, str]:
    parts = split_git_url(url)
    return parts.scheme, parts.netloc.lower()


def webhook_key(project_id: UUID) -> str:
    return salted_hmac("pulseboard.forge", project_id.hex, algorithm="sha256").hexdigest()[:32]


def webhook_url(project: Project) -> str:
    return f"{server_url()}/api/hooks/forge/{project.id}/{webhook_key(project.id)}" if project.forge else ""
