"""What an import of issues has done or, after a dry run, what it would do."""

from dataclasses import dataclass, field

from django.template.defaultfilters import pluralize


@dataclass
class Report:
    name: str
    source: str
    is_dry_run: bool
    mapping: dict[str, list[str]]
    left_out: list[str]
    #: Each as its old key and title.
    added_names: list[str] = field(default_factory=list)
    matched_names: list[str] = field(default_factory=list)
    comments: int = 0

    @property
    def headline(self) -> str:
        return f"{'Preview of' if self.is_dry_run else 'Imported'} {self.name}, as issues from {self.source}."

    @property
    def totals(self) -> list[str]:
        issues, comments = len(self.added_names), self.comments
        added = f"{issues:,} issue{pluralize(issues)} and {comments:,} comment{pluralize(comments)}"
        lines = [f"{'It would add' if self.is_dry_run else 'Added'} {added}."]
        if self.matched_names:
            lines.append(f"Already here: {len(self.matched_names):,}. They gain only new comments and links.")
        return lines

    @property
    def advice(self) -> list[str]:
        return ["No agent starts on an issue until you assign it or move it."] if self.added_names else []

    @property
    def lists(self) -> dict[str, list[str]]:
        lists = self.mapping | {"Not carried over": self.left_out}
        return {heading: lines for heading, lines in lists.items() if lines}
