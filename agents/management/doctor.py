"""What `pulseboard doctor` checks. Each check says what is well, or raises a fault with its remedy."""

import shutil
import socket
from collections.abc import Callable
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError as Fault
from django.db import DatabaseError, connection
from django.template.defaultfilters import filesizeformat
from django.utils import timezone

from agents.actions.lost_key import place_of
from agents.models import ModelProfile
from agents.runs.health import health
from agents.workspace import git, sandbox
from company.access.network import is_public
from company.access.secret_key import opens, require_matching_key
from company.access.vault import reveal
from company.actions.sweeps import lasting_failures
from company.db.connectivity import require_reachable
from company.db.schema import read_schema, refuse_newer
from company.models import Secret
from company.ops.server.broker import require_broker

LOW_DISK = 200 * 2**20


def home() -> str:
    free = shutil.disk_usage(settings.HOME).free
    if free < LOW_DISK:
        raise Fault(f"The disk of {settings.HOME} has only {filesizeformat(free)} left. Free some space.")
    if settings.HOME.stat().st_mode & 0o077:
        raise Fault(f"Other users can look into the home folder. Run `chmod 700 {settings.HOME}`.")
    return f"{settings.HOME}, with {filesizeformat(free)} free"


def database() -> str:
    require_reachable()
    try:
        schema = read_schema()
    except DatabaseError as error:
        raise Fault(f"The database cannot be read: {error}. If it is damaged, restore a backup.") from None
    refuse_newer(schema)
    if schema.pending:
        state = "from an older version" if schema.applied else "not set up yet"
        raise Fault(f"The database is {state}. Run `pulseboard up` or `pulseboard migrate`.")
    return f"{connection.display_name}, up to date"


def broker() -> str:
    require_broker()
    return "Redis" if settings.REDIS_URL else "embedded in `pulseboard up`"


def workers() -> str:
    if count := health().workers:
        return f"{count} running"
    _require_room_to_report()
    raise Fault(f"No worker is running, so agents cannot work. {_how_to_start('worker')}")


def beat() -> str:
    if health().beat:
        return "its ticks reach a worker"
    _require_room_to_report()
    raise Fault(f"No tick has reached a worker lately, so heartbeats have stopped. {_how_to_start('beat')}")


def _require_room_to_report() -> None:
    if health().disk_is_full:
        raise Fault("It cannot report while the disk is full. Free some space.")


def background_work() -> str:
    failures = lasting_failures().select_related("company").order_by("since")[:20]
    if faults := [f"{each.company or 'Every company'}: {each}" for each in failures]:
        raise Fault("\n".join([*faults, "The server's log has the causes."]))
    return "nothing keeps failing"


def version_control() -> str:
    if fault := git.fault():
        raise Fault(fault)
    return "new enough"


def isolation() -> str:
    if fault := sandbox.fault():
        raise Fault(f"{fault} Until then, each command waits for approval.")
    return f"{sandbox.isolation().name} works"


def secrets() -> str:
    try:
        require_matching_key()
    except ImproperlyConfigured as error:
        raise Fault(str(error)) from None
    stored = list(Secret.objects.select_related("company"))
    empty = [each for each in stored if not (each.env_var or opens(each.ciphertext)) or not reveal(each)]
    if names := ", ".join(sorted({secret.env_var for secret in empty if secret.env_var})):
        raise Fault(f"Secrets name environment variables that are not set here: {names}. Set them.")
    if places := ", ".join(sorted({f"{place_of(secret)} of {secret.company}" for secret in empty})):
        raise Fault(f"Values were lost with an earlier secret key. Enter them again for: {places}.")
    return f"{len(stored)} readable"


def models() -> str:
    """Makes no call, since a call costs money."""
    profiles = list(
        ModelProfile.objects.filter(archived=False, company__archived=False).select_related("company")
    )
    if faults := [f"{each} of {each.company}: {fault}" for each in profiles if (fault := _fault_of(each))]:
        raise Fault("\n".join(faults))
    return f"{len(profiles)} with no known fault" if profiles else "none yet; the first page asks for one"


def _fault_of(profile: ModelProfile) -> str:
    if profile.incident:
        return f"{profile.incident} Fix it in the admin, under Models."
    if profile.api_base and (profile.uses_host or is_public(profile.api_base)):
        address = urlsplit(profile.api_base)
        port = address.port or (443 if address.scheme == "https" else 80)
        try:
            socket.create_connection((address.hostname, port), timeout=2).close()
        except OSError:
            return f"Nothing answers at {address.hostname}:{port}. Start that server, or fix the address."
    if profile.open_until and profile.open_until > timezone.now():
        return f"Its calls keep failing. {profile.last_failure} Wait, or give it a fallback in the admin."
    return ""


def _how_to_start(part: str) -> str:
    return f"Start `pulseboard {part}`." if settings.REDIS_URL else "Start `pulseboard up`."


CHECKS: dict[str, Callable[[], str]] = {
    "home": home,
    "database": database,
    "broker": broker,
    "workers": workers,
    "beat": beat,
    "jobs": background_work,
    "git": version_control,
    "sandbox": isolation,
    "secrets": secrets,
    "models": models,
}
READ_DATABASE = {"workers", "beat", "jobs", "secrets", "models"}
