from collections.abc import Sequence
from pathlib import Path
from typing import Unpack
from urllib.parse import urlsplit
from uuid import uuid4

from django.conf import settings
from django.utils.module_loading import import_string

from company.access.actor import Actor, action
from company.access.network import clean_tls_url
from company.actions.activity import record
from company.actions.command_settings import CommandFields, changed_settings
from company.actions.names import set_name
from company.actions.secrets import require_unmanaged
from company.core.address import require_valid_port
from company.core.errors import AgainstRule, Malformed
from company.core.money import DOLLAR
from company.core.text import clean_line, clean_text
from company.db.rows import store
from company.db.unlocked import unlocked
from company.models import Budget, Secret
from tasks.actions.creating import clean_description
from tasks.actions.forges import FORGE_SETTINGS, ForgeFields, access_to, fill_forge, switch_delivery
from tasks.actions.inbox import alert
from tasks.actions.moves import move
from tasks.models import Goal, Project, Reason, Status, Wait
from tasks.rules.rights import require_top_level_right

DEFAULT_BUDGET = 100 * DOLLAR
#: The last sentence of every source problem. It identifies the issues that such a problem has stopped.
SOURCE_STOPPED = "Work on the project waits until an owner decides on its page."


class ProjectFields(CommandFields, ForgeFields, total=False):
    name: str
    description: str
    goal: Goal
    cwd: str
    repo_url: str
    branch: str
    setup_command: str
    check_command: str
    allows_network: bool
    is_trusted: bool
    secrets: Sequence[Secret]


#: A member may change a project, but for these and the host's.
OWNER_SETTINGS = (
    "repo_url",
    "branch",
    "secrets",
    "installs_packages",
    "allowed_hosts",
    "variables",
    *FORGE_SETTINGS,
)
#: Each of these lets a project use the host.
HOST_SETTINGS = {
    "cwd": "name a local path",
    "setup_command": "name a command",
    "check_command": "name a command",
    "allows_network": "let commands use the server's whole network",
    "is_trusted": "let commands run outside a sandbox",
}


@action(does="create_project")
def create_project(actor: Actor, *, budget: int | None = None, **fields: Unpack[ProjectFields]) -> Project:
    require_top_level_right(actor, "projects")
    if budget is not None:
        actor.require_owner("set budgets")
    goal = fields.get("goal") or Goal.objects.get(company=actor.company_id, is_standing=True)
    project = Project(company=actor.company, goal=goal)
    _fill(actor, project, fields)
    limit = DEFAULT_BUDGET if budget is None else budget
    Budget.objects.create(
        id=project.id, company=actor.company, scope="project", name=str(project), limit=limit
    )
    record(actor, "project.created", f"created the project {project}")
    return project


@action
def update_project(actor: Actor, *, project: Project, **fields: Unpack[ProjectFields]) -> Project:
    actor.require_person("change a project")
    delivery = project.delivery
    _fill(actor, project, fields)
    if project.delivery != delivery:
        switch_delivery(project)
    Budget.objects.filter(pk=project.pk).update(name=str(project))
    record(actor, "project.changed", f"changed the project {project}", fields=sorted(fields))
    return project


@action
def confirm_source(actor: Actor, *, project: Project) -> None:
    """Follow the branch as it is now, after its history was rewritten."""
    actor.require_owner("decide what a project follows")
    if not project.source_problem:
        raise AgainstRule(f"{project} follows its repository already.")
    _follow(project, project.branch, is_required=True)
    project.save()
    record(actor, "project.changed", f"let {project} follow {project.branch} as it is now")


@action
def record_source(
    actor: Actor, *, project: Project, seen: tuple[str, str], branch: str, problem: str
) -> None:
    """Store the result of fetching the source and branch in `seen`, unless they have changed since."""
    if (project.source, project.branch) == seen:
        _set_problem(project, problem)
        store(project, branch=branch, source_problem=problem, source_confirmed=False)


@action
def record_setup_hosts(
    actor: Actor, *, project: Project, command: str, commit: str, hosts: list[str]
) -> None:
    """Store what the set-up command reached on a commit of the source, unless it has been changed since."""
    if project.setup_command != command:
        return
    known = project.setup_hosts.split()
    added = [host for host in hosts if host not in known]
    store(project, setup_hosts="\n".join([*known, *added]), setup_hosts_commit=commit)
    if added:
        record(actor, "project.changed", f"let {project} reach {', '.join(added)}, as its set-up does")


def _set_problem(project: Project, problem: str) -> None:
    """Tell the owners of a new problem. When one has gone, the work that it stopped goes on."""
    former, project.source_problem = project.source_problem, problem
    if problem and problem != former:
        alert(project.company_id, problem, key=f"source:{project.id.hex}:{uuid4().hex}")
    if former and not problem:
        for issue in project.issues.filter(waits_for=Wait.RESCUE, wait_reason__contains=SOURCE_STOPPED):
            move(Actor.system(project.company_id), issue, Status.TODO, reason=Reason.UNBLOCKED)


def _follow(project: Project, branch: str, *, is_required: bool) -> None:
    project.branch = _probe(project, branch, is_required) if project.source else ""
    project.source_confirmed = True
    _set_problem(project, "")


def _probe(project: Project, branch: str, is_required: bool) -> str:
    """Refuses a source that cannot work. Unless the branch is required, the source's own may replace it."""
    named = (
        project.cwd,
        project.git_address,
        project.repo_is_hosts,
        branch,
        is_required,
        access_to(project).token,
    )
    return unlocked(import_string(settings.PROBE_SOURCE), *named)


def _fill(actor: Actor, project: Project, fields: ProjectFields) -> None:
    source, setup_command, repo_url = project.source, project.setup_command, project.repo_url
    vars(project).update(changed_settings(actor, project, fields))
    for name, value in fields.items():
        if name in HOST_SETTINGS and value != getattr(project, name):
            actor.require_host(HOST_SETTINGS[name])
            setattr(project, name, clean_text(name, value, limit=4000) if isinstance(value, str) else value)
    if fields.get("cwd"):
        project.cwd = _local_repository(project.cwd)
    if fields.get("repo_url", project.repo_url) != project.repo_url:
        project.repo_url = _clean_repo_url(actor, fields["repo_url"])
        project.repo_is_hosts = actor.is_host
    if project.cwd and project.repo_url:
        raise AgainstRule("A project has a local repository or a repository URL, not both.", field="repoUrl")
    set_name(project, fields.get("name", project.name))
    project.description = clean_description(actor, fields.get("description", project.description))
    project.goal = fields.get("goal", project.goal)
    branch = clean_line("branch", fields.get("branch", project.branch), limit=255, required=False)
    if branch != project.branch:
        actor.require_owner("decide what a project follows")
    has_new_token = fill_forge(actor, project, fields, repo_url)
    if (project.source, branch) != (source, project.branch):
        _follow(project, branch, is_required=branch != project.branch)
    elif has_new_token:
        _probe(project, branch, False)
    if project.uses_pull_requests and project.branch in ("", "HEAD"):
        raise AgainstRule(
            "Pull requests need a branch to go to. Push a first commit to the repository.", field="branch"
        )
    if (project.source, project.setup_command) != (source, setup_command):
        project.setup_hosts = project.setup_hosts_commit = ""
    project.save()
    if "secrets" in fields and set(fields["secrets"]) != set(project.secrets.all()):
        actor.require_owner("hand secrets to a project")
        if any(secret.env_var for secret in fields["secrets"]):
            actor.require_host("hand the server's environment variables to a project")
        for secret in fields["secrets"]:
            require_unmanaged(secret)
        project.secrets.set(fields["secrets"])


def _local_repository(name: str) -> str:
    try:
        folder = Path(name).expanduser()
        entries = {entry.name for entry in folder.iterdir()} if folder.is_absolute() else None
    except (OSError, RuntimeError):
        entries = None
    if entries is None:
        raise Malformed("cwd must be the full path of a folder on the server.", field="cwd")
    if entries and ".git" not in entries and not {"HEAD", "objects"} <= entries:
        raise Malformed(
            "cwd must be the top folder of a git repository. Run git init there and commit its files.",
            field="cwd",
        )
    return str(folder)


def _clean_repo_url(actor: Actor, url: str) -> str:
    actor.require_owner("set a project's repository")
    url = clean_line("repoUrl", url, limit=2000, required=False)
    if url.startswith(("http://", "https://")):
        url = clean_tls_url(actor, "repoUrl", url)
        # GitHub takes a token in the place of the user's name.
        if "@" in urlsplit(url).netloc:
            raise Malformed(
                "repoUrl cannot hold a user name, token or password, since every member can read it. "
                "Set forge and forgeToken, or give the server's git a credential helper or an SSH key.",
                field="repoUrl",
            )
    elif url:
        actor.require_host("name a repository by anything but an http or https address")
        require_valid_port("repoUrl", url)
    return url
