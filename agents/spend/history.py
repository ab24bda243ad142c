"""The sums by day and by month that reports read in place of the charges. These run inside an action."""

from datetime import date
from uuid import UUID

from django.db.models import Q, QuerySet

from agents.models import Charge, DailySpend, SpendTotal
from company.db.prepared import Update, plus, prepared, prepared_update
from company.db.rows import insert
from company.models import Member

Kind = SpendTotal.Kind


def add_to_history(charge: Charge, day: date) -> None:
    spend = DailySpend(
        company_id=charge.company_id,
        day=day,
        agent_id=charge.agent_id,
        project_id=charge.issue.project_id if charge.issue else None,
        model_name=charge.model_name,
        amount=charge.amount,
        estimated=charge.amount if charge.state == Charge.State.ESTIMATE else 0,
    )
    place = (spend.company_id, day, spend.agent_id, spend.project_id, spend.model_name)
    if not _add_to_day(*place, spend.amount, spend.estimated).matched:
        insert(spend)
    totals = _totals_over(spend)
    names = [part for total in totals for part in (total.kind, total.day, total.subject)]
    if _add_to_totals(spend.company_id, names, spend.amount, spend.estimated).matched < len(totals):
        SpendTotal.objects.bulk_create(totals, ignore_conflicts=True)


def _totals_over(spend: DailySpend) -> list[SpendTotal]:
    """The totals that this spend adds to, as new rows that hold only this spend."""
    month = spend.day.replace(day=1)
    spenders = [spend.company_id, *([spend.agent_id, *_role_of(spend.agent_id)] if spend.agent_id else [])]
    names = [
        *((Kind.DAY, spend.day, spender) for spender in spenders),
        (Kind.AGENT, month, spend.agent_id),
        (Kind.PROJECT, month, spend.project_id),
        (Kind.MODEL, month, spend.model_name),
    ]
    same = {"company_id": spend.company_id, "amount": spend.amount, "estimated": spend.estimated}
    return [
        SpendTotal(kind=kind, day=day, subject=str(subject or ""), **same) for kind, day, subject in names
    ]


@prepared
def _role_of(agent_id: UUID) -> QuerySet[Member, UUID]:
    return Member.objects.filter(pk=agent_id).values_list("role", flat=True)


@prepared_update
def _add_to_day(
    company_id: UUID,
    day: date,
    agent_id: UUID | None,
    project_id: UUID | None,
    model: str,
    amount: int,
    estimated: int,
) -> Update:
    row = DailySpend.objects.filter(
        company=company_id, day=day, agent=agent_id, project=project_id, model_name=model
    )
    return row, plus(amount=amount, estimated=estimated)


@prepared_update
def _add_to_totals(company_id: UUID, names: list[str | date], amount: int, estimated: int) -> Update:
    """`names` has the kind, the day and the subject of each total in turn."""
    triples = zip(names[::3], names[1::3], names[2::3], strict=True)
    each = [Q(company=company_id, kind=kind, day=day, subject=subject) for kind, day, subject in triples]
    return SpendTotal.objects.filter(Q(*each, _connector=Q.OR)), plus(amount=amount, estimated=estimated)
