"""What an import has done or, after a dry run, what it would do."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from company.models import Company

#: Names by kind, in the singular.
Names = dict[str, list[str]]


def _names() -> Names:
    return defaultdict(list)


@dataclass
class Report:
    #: In a dry run, a new company is not stored.
    company: Company
    is_new: bool
    is_dry_run: bool
    starts: bool
    added_names: Names = field(default_factory=_names)
    matched_names: Names = field(default_factory=_names)
    #: Work that an agent or routing would have taken up at once.
    held_names: Names = field(default_factory=_names)
    left_out: list[str] = field(default_factory=list)
    #: A new company's monthly budget, in words.
    budget: str = ""
    has_model: bool = False
    #: A sentence for each list of hosts that it lets commands reach.
    openings: list[str] = field(default_factory=list)

    @property
    def added(self) -> dict[str, int]:
        return _counts(self.added_names)

    @property
    def already_here(self) -> dict[str, int]:
        return _counts(self.matched_names)

    @property
    def held(self) -> dict[str, int]:
        return {} if self.starts else _counts(self.held_names)

    @property
    def stored_company(self) -> Company | None:
        return None if self.is_dry_run and self.is_new else self.company

    @property
    def headline(self) -> str:
        if self.is_dry_run:
            return f"This would {'found' if self.is_new else 'add to'} {self.company.display_name}."
        return f"{'Founded' if self.is_new else 'Imported into'} {self.company}."

    @property
    def totals(self) -> list[str]:
        lines = [f"{'It would add' if self.is_dry_run else 'Added'} {counted(self.added) or 'nothing'}."]
        if self.already_here:
            lines.append(f"Already here, and left unchanged: {counted(self.already_here)}.")
        return lines

    @property
    def advice(self) -> list[str]:
        lines = [f"The company's budget is {self.budget} a month."] if self.is_new else []
        lines += self.openings
        if "agent" in self.added and not self.has_model:
            lines.append("The new agents need a model before they can work.")
        if self.starts:
            return [*lines, "The work starts at once."] if self.added else lines
        if "agent" in self.added:
            lines.append("New agents are paused, and spend nothing until you resume them.")
        if self.held:
            lines.append(
                f"In the backlog or switched off, so that nothing is spent unasked: {counted(self.held)}."
            )
        return lines

    @property
    def lists(self) -> dict[str, list[str]]:
        """Each thing by name, under a heading."""
        named = {
            "To add" if self.is_dry_run else "Added": self.added_names,
            "Already here": self.matched_names,
        }
        lists = {
            heading: [f"{kind.capitalize()}: {name}" for kind in names for name in names[kind]]
            for heading, names in named.items()
        }
        lists["Not carried over"] = self.left_out
        return {heading: lines for heading, lines in lists.items() if lines}


def _counts(names: Names) -> dict[str, int]:
    return Counter({kind: len(each) for kind, each in names.items() if each})


def counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {kind}{'s' * (count != 1)}" for kind, count in counts.items() if count)
