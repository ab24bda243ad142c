"""A circuit breaker for each model, kept in its row for all workers. Call these under the company's lock."""

from datetime import timedelta
from uuid import UUID, uuid4

from django.db.models import Q
from django.utils import timezone

from agents.llm.errors import CallError, ErrorKind
from agents.models import ModelProfile, Run
from agents.runs.outcomes import resume_parked
from company.access.queries import owners
from company.db.prepared import Update, prepared_update
from company.db.rows import store
from tasks.actions.inbox import alert
from tasks.models import InboxItem, Reason, Wait

FAILURES_TO_OPEN = 5
OPEN_FOR = timedelta(seconds=30)


class Unavailable(CallError):
    """The model is known to be down, so no call was made."""


class BeingProbed(Unavailable):
    """Another call is finding out whether the model is back."""


def admit(profile: ModelProfile) -> None:
    """Let a call through a closed breaker, or as the one probe of an open one."""
    if profile.incident:
        raise Unavailable(ErrorKind.INCIDENT, profile.incident)
    if profile.open_until:
        if profile.open_until > timezone.now():
            why = f"{profile} has failed {profile.failures} times in a row. {profile.last_failure}"
            raise (BeingProbed if profile.is_probed else Unavailable)(ErrorKind.TRANSIENT, why)
        store(profile, open_until=timezone.now() + OPEN_FOR, is_probed=True)


def note_success(profile: ModelProfile) -> None:
    if _close(profile.id).matched and profile.open_until:
        uses_it = Q(agent__model=profile) | Q(agent__model__fallback=profile)
        resume_parked(Run.objects.filter(uses_it, company=profile.company_id, parked_for=Wait.RETRY))


@prepared_update
def _close(profile_id: UUID) -> Update:
    closed = {"failures": 0, "open_until": None, "is_probed": False}
    return ModelProfile.objects.filter(pk=profile_id, failures__gt=0), closed


def note_failure(profile: ModelProfile, kind: ErrorKind, message: str) -> None:
    profile.refresh_from_db(fields=["failures", "incident", "open_until"])
    if kind == ErrorKind.INCIDENT and not profile.incident:
        store(profile, incident=message)
        text = f"The model {profile} cannot be used until a person fixes it. {message}"
        alert(profile.company_id, text, key=f"incident:{uuid4()}")
    elif kind == ErrorKind.TRANSIENT:
        opens = profile.failures + 1 >= FAILURES_TO_OPEN
        open_until = timezone.now() + OPEN_FOR if opens else None
        store(
            profile,
            failures=profile.failures + 1,
            open_until=open_until,
            last_failure=message,
            is_probed=False,
        )
        if profile.failures == FAILURES_TO_OPEN:
            alert_failing(profile, message)


def alert_failing(profile: ModelProfile, message: str) -> None:
    """Once for an outage, whether its first sign is a deferred run or an open breaker."""
    start = f"breaker:{profile.id}:"
    told = InboxItem.objects.filter(
        member__in=owners(profile.company_id), reason=Reason.ALERT, handled_at=None
    )
    if not told.filter(key__startswith=start).exists():
        text = f"The model {profile} keeps failing, so calls wait until it recovers. {message}"
        alert(profile.company_id, text, key=f"{start}{timezone.now():%Y%m%d%H}")
