"""Reaching a project's forge, and what happens when that fails."""

from collections.abc import Callable
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.utils import timezone
from filelock import FileLock, Timeout

from agents.forge.clients.base import Forge
from agents.forge.clients.errors import ForgeError, RateLimited, Refused
from agents.forge.clients.gitea import Gitea
from agents.forge.clients.github import GitHub
from agents.forge.clients.gitlab import GitLab
from agents.models import ForgeLink
from company.core.errors import Malformed
from company.db.rows import store
from company.db.transactions import atomically
from company.models.lock import company_transaction
from tasks.actions.forges import ForgeAccess, access_to
from tasks.actions.inbox import alert
from tasks.models import Project, Status

FORGES: dict[str, type[Forge]] = {"github": GitHub, "gitlab": GitLab, "gitea": Gitea}
#: A laptop is often offline for a while, so the owners hear only of an outage that lasts this long.
ALERT_AFTER = timedelta(minutes=10)
#: Forges lock out an address that goes on sending a bad token.
AFTER_REFUSAL = timedelta(minutes=1)


def open_forge(access: ForgeAccess) -> Forge:
    return FORGES[access.kind](access.repo_url, access.api_url, access.token, may_be_private=access.is_hosts)


def probe(access: ForgeAccess, for_pull_requests: bool, for_issues: bool) -> None:
    """Refuse settings that cannot work, by the field that is most likely at fault."""
    try:
        forge = open_forge(access)
        with closing(forge.api):
            forge.connect()
            if for_pull_requests:
                forge.require_pull_requests()
            if for_issues:
                next(forge.issues(None, ""), None)
    except Refused as error:
        if error.http_status == 404:
            message = f"forgeToken cannot see that repository, or it is not at this address. {error}"
            raise Malformed(message, field="forgeToken") from None
        field = "forgeToken" if error.http_status or "token" in error.message else "repoUrl"
        raise Malformed(f"{field} cannot be used. {error}", field=field) from None
    except (ForgeError, LookupError, TypeError, ValueError) as error:
        why = (
            str(error) if isinstance(error, ForgeError) else "It does not answer as that kind of forge does."
        )
        field = "forgeApiUrl" if access.api_url else "forge"
        raise Malformed(f"{field} cannot be used. {why}", field=field) from None


def link_of(project: Project) -> ForgeLink:
    if link := ForgeLink.objects.filter(project=project).first():
        return link
    with atomically():
        return ForgeLink.objects.get_or_create(project=project)[0]


def run_exclusively(project: Project, task: str, work: Callable[[], object]) -> bool:
    """Do the work, unless some process is at the same task of this project already."""
    lock = FileLock(Path(settings.HOME, "repositories", f"{project.id}.{task}"), blocking=False)
    try:
        held = lock.acquire()
    except Timeout:
        return False
    with held:
        work()
    return True


def with_forge(project: Project, work: Callable[[Forge], object], *, task: str) -> None:
    """Unless the forge has asked for a pause. If it fails, the next poll tries again."""
    link = link_of(project)
    if link.quiet_until > timezone.now():
        return
    forge = open_forge(access_to(project))
    failing = ""
    try:
        with closing(forge.api):
            forge.connect()
            failing = task
            work(forge)
    except ForgeError as error:
        _note_problem(project, link, error, failing)
    else:
        if link.problem and (link.problem_task in ("", task) or not project.follows_issues):
            with company_transaction(project.company_id):
                store(link, problem="", problem_since=None)


def _note_problem(project: Project, link: ForgeLink, error: ForgeError, task: str) -> None:
    now, is_refusal = timezone.now(), isinstance(error, Refused)
    pause = timedelta(seconds=error.seconds) if isinstance(error, RateLimited) else timedelta()
    since = link.problem_since or now
    with company_transaction(project.company_id):
        quiet_until = now + (AFTER_REFUSAL if error.http_status == 401 else pause)
        store(link, problem=error.message, problem_task=task, problem_since=since, quiet_until=quiet_until)
        if task != "issues":
            waiting = project.issues.filter(status=Status.IN_REVIEW).exclude(pull_request_note="")
            waiting.update(
                pull_request_note=f"its pull request waits for {FORGES[project.forge].name} to answer"
            )
        if is_refusal or quiet_until - since >= ALERT_AFTER:
            text = f"{project} cannot use its forge, and goes on trying. {error}"
            alert(project.company_id, text, key=f"forge:{project.id}:{since.timestamp()}")
