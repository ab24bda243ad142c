"""The first page's test calls. They are made before there is a company, and go on its bill once there is."""

from dataclasses import asdict, dataclass

from agents.models import Charge, UnbookedCall
from agents.spend.totals import book
from company.access.actor import Actor
from company.db.transactions import atomically
from company.models import User
from company.models.lock import company_transaction


@dataclass(frozen=True)
class Spend:
    model_name: str
    amount: int
    is_estimate: bool = False
    input_tokens: int = 0
    output_tokens: int = 0


def note_test_call(user: User, spend: Spend) -> None:
    with atomically():
        UnbookedCall.objects.create(user=user, **asdict(spend))


def book_test_calls(owner: Actor) -> None:
    with company_transaction(owner.company_id):
        for call in UnbookedCall.objects.filter(user=owner.member.user_id):
            # Of two companies that are started at once, the one that deletes the row books it.
            if call.delete()[0]:
                book(
                    Charge.objects.create(
                        company_id=owner.company_id,
                        model_name=call.model_name,
                        state=Charge.State.ESTIMATE if call.is_estimate else Charge.State.SETTLED,
                        budget_ids=[str(owner.company_id)],
                        amount=call.amount,
                        input_tokens=call.input_tokens,
                        output_tokens=call.output_tokens,
                    )
                )
