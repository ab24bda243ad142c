"""How a program's use of a model is paid for: through the gateway, by a subscription, or with its own key."""

from datetime import timedelta
from decimal import Decimal
from pathlib import Path

from agents.adapters.process import ProcessConfig
from agents.llm.calls import reserve_for_run
from agents.runs.interruptions import Park
from agents.runs.live import LiveRun
from agents.runtimes.invocation import Invocation
from agents.runtimes.process.protocols.base import Report
from agents.spend.reservations import budgets_with_tree_cap, lacks_tokens, reserve, settle
from company.core.money import from_dollars
from company.models.lock import company_transaction

#: For a coding agent that spends with its own key, unless its settings name another.
CAP_USD = 5


class Billing:
    def __init__(self, live: LiveRun, config: ProcessConfig) -> None:
        self.live, preset = live, config.program
        self.is_metered = live.agent.model_id is not None
        folder = config.sign_in(live.company.issue_prefix)
        # A key among the project's secrets counts too, since the program would find it and use it.
        secrets = live.issue.project.secrets.values_list("name", flat=True) if live.issue.project else []
        has_key = bool({*config.env, *secrets} & set(preset.key_variables))
        #: Only a plan's limit is waited out. Without a plan, such a refusal is an ordinary failure.
        self.may_have_plan = bool(config.preset) and not (self.is_metered or has_key)
        # For a program that we do not know, the owner's naming of a folder is all that there is to go by.
        is_signed_in = preset.is_signed_in(folder) if preset.credentials else bool(config.sign_in_folder)
        self.sign_in: Path | None = None
        if is_signed_in and (self.may_have_plan or not preset.credentials):
            self.sign_in = folder
        self.is_plan = self.sign_in is not None and preset.has_plan(folder)
        if self.is_plan:
            config = config.model_copy(update={"max_cost_usd": None})
        elif preset.command and not self.is_metered:
            config = config.model_copy(update={"max_cost_usd": config.max_cost_usd or CAP_USD})
        #: With the cap that applies.
        self.config = config
        self._booked = (0, 0)

    def require_tokens(self) -> None:
        """Parks a plan's run if a budget has no tokens left. Call it under the company's lock."""
        live = self.live
        if self.is_plan and any(lacks_tokens(it, 1) for it in budgets_with_tree_cap(live.member, live.issue)):
            reserve_for_run(live, 0, self.config.program.title, 0, free_tokens=1)

    def book_plan_tokens(self, report: Report) -> None:
        """Book a plan's tokens as they are reported, so that its budgets can stop it."""
        if self.is_plan and (report.input_tokens, report.output_tokens) != self._booked:
            with company_transaction(self.live.company.id):
                self._book(report, 0)
                try:
                    return self.require_tokens()
                except Park as short:
                    # Raised outside the transaction, which must keep the booking.
                    park = short
            raise park
        return None

    def settle(self, invocation: Invocation, report: Report) -> None:
        if self.is_metered:
            invocation.settle()
            return
        cost = 0 if self.is_plan and not report.is_past_plan else self._cost(report)
        if invocation.charge:
            invocation.settle(cost, input_tokens=report.input_tokens, output_tokens=report.output_tokens)
        elif cost or (report.input_tokens, report.output_tokens) != self._booked:
            with company_transaction(self.live.company.id):
                self._book(report, cost or 0)

    def _book(self, report: Report, cost: int) -> None:
        live, preset = self.live, self.config.program
        name = f"{preset.title}'s plan" if self.is_plan else preset.name
        charge = reserve(live.member, live.issue, amount=0, model_name=name, lasts=timedelta(), run=live.run)
        # A turn's last report may move tokens from the one count to the other.
        new = max(report.input_tokens + report.output_tokens - sum(self._booked), 0)
        output = min(max(report.output_tokens - self._booked[1], 0), new)
        settle(charge, cost, input_tokens=new - output, output_tokens=output)
        self._booked = (report.input_tokens, report.output_tokens)

    def _cost(self, report: Report) -> int | None:
        """None: it has called a model, and has not said at what cost."""
        config = self.config
        if report.cost is not None or not report.has_called_model:
            return report.cost or 0
        if config.input_usd_per_mtok is None or not report.input_tokens:
            return None
        priced = [
            (report.input_tokens, config.input_usd_per_mtok),
            (report.output_tokens, config.output_usd_per_mtok),
        ]
        return from_dollars(sum(tokens * Decimal(str(price)) for tokens, price in priced) / 10**6)
