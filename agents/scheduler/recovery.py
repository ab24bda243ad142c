"""Runs whose worker has gone. Recovery only ends the lease; the next heartbeat resumes the run."""

from uuid import UUID

from django.db.models import F
from django.utils import timezone

from agents.models import Charge, Run
from agents.runs import outcomes
from agents.runs.leases import lease
from agents.spend.lost_calls import add_lost_call
from agents.spend.reservations import settle
from company.actions.sweeps import sweep
from company.actions.waking import wake
from company.core.sleep import overdue_at
from company.db.rows import store
from company.models.lock import company_transaction

#: Workers lost in a row, with no step finished in between.
CRASHES = 3


def recover_expired() -> None:
    expired = Run.objects.filter(status=Run.Status.RUNNING, lease_expires_at__lte=overdue_at(lease()))
    why = "Its worker stopped answering."
    sweep("recover a run", expired, lambda run: recover(run, run.lease_token, why), give_up=outcomes.fail)


def recover(lost: Run, token: UUID | None, why: str) -> None:
    with company_transaction(lost.company_id):
        if (run := Run.objects.filter(pk=lost.pk, lease_token=token).first()) is None:
            return
        for charge in run.charges.filter(state=Charge.State.RESERVED):
            settle(charge, None)
            add_lost_call(charge, run)
        store(run, crashes=run.crashes + 1)
        if run.crashes < CRASHES:
            outcomes.park(run, why, until=timezone.now())
        else:
            outcomes.fail(run, f"The run was cut off {CRASHES} times at the same step. {why}")
        wake(run.agent_id, even_if_timed=True)


def cancel_superseded_runs() -> None:
    """Close parked runs whose issues have moved on, so that no approval waits in vain."""
    parked = Run.objects.filter(status=Run.Status.PARKED, kind=Run.Kind.WORK)
    superseded = parked.exclude(issue__last_holder=F("id"), issue__last_holder__isnull=False)
    sweep("close a parked run", superseded, outcomes.cancel_superseded)
