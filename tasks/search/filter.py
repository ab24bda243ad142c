"""Filtering lists of issues by words. Unlike a search, a filter leaves out no match."""

from collections.abc import Collection
from functools import cached_property
from itertools import chain
from uuid import UUID

from django.db.models import Q, QuerySet

from tasks.models import Issue
from tasks.queries import last_number
from tasks.search.index import ON_ISSUES, as_subquery, matching_among, matching_issue_ids, newest_matches
from tasks.search.words import WORD, clean_query, stems

#: With fewer matches of each kind than this, a word is rare, and its issues are named by their ids.
MOST_LISTED = 200
#: Asking issue by issue beats reading every match while one in this many matches.
LEAST_DENSITY = 4
#: It never does for a longer list than this.
MOST_PROBED = 1000
RECENT_TITLES = 2000


class WordFilter:
    """Passes the issues that hold every word of `q`, in their own text or in one thing on them.

    `as_typed` also passes recent issues whose titles have words that begin so. With no words, all pass.
    """

    def __init__(self, company_id: UUID, q: str, *, as_typed: bool = False) -> None:
        self._company_id, self._query, self._as_typed = company_id, clean_query(q), as_typed

    @property
    def is_common(self) -> bool:
        return bool(self._query) and self._listed is None

    def first_ids(self, issues: QuerySet[Issue], most: int) -> list[UUID]:
        """In the order of `issues`. For a common word this costs by `most`, not by the number of matches."""
        found = self._probe(issues, most) if self.is_common and most <= MOST_PROBED else None
        return list(self.apply(issues).values_list("id", flat=True)[:most]) if found is None else found

    def apply(self, issues: QuerySet[Issue]) -> QuerySet[Issue]:
        """Reads every match."""
        if self.is_common:
            return issues.filter(number__in=as_subquery(self._all_numbers))
        # Given only ids, the database looks those up and need not walk the company's issues.
        return issues.filter(pk__in={*(self._listed or ()), *self._by_title}) if self._query else issues

    def _probe(self, issues: QuerySet[Issue], most: int) -> list[UUID] | None:
        """None as soon as the matches prove too sparse in this list."""
        found: list[UUID] = []
        candidates = list(issues.values_list("id", flat=True)[: most * LEAST_DENSITY])
        for start in range(0, len(candidates), most):
            batch = candidates[start : start + most]
            passing = matching_among(batch, self._query)
            found += [id for id in batch if id in passing or id in self._by_title]
            if len(found) >= most or len(batch) < most:
                return found[:most]
            if len(found) * LEAST_DENSITY < start + most:
                return None
        return found

    @cached_property
    def _listed(self) -> Collection[UUID] | None:
        """Every matching issue, or None for a common word."""
        if not stems(self._query):
            return ()
        found = []
        for kind in ON_ISSUES:
            found.append(newest_matches(self._company_id, kind, self._query, MOST_LISTED))
            if len(found[-1]) == MOST_LISTED:
                return None
        return {issue_id for _, issue_id in chain(*found)}

    @cached_property
    def _by_title(self) -> dict[UUID, int]:
        if not self._as_typed:
            return {}
        return dict(title_prefix_matches(self._company_id, self._query).values_list("id", "number"))

    @cached_property
    def _all_numbers(self) -> set[int]:
        matches = Issue.objects.filter(pk__in=matching_issue_ids(self._company_id, self._query))
        return {*matches.order_by().values_list("number", flat=True), *self._by_title.values()}


def title_prefix_matches(company_id: UUID, q: str) -> QuerySet[Issue]:
    """The index knows only whole words, so this looks for their starts in recent titles. Newest first."""
    issues = Issue.objects.filter(company=company_id).order_by("-number")
    recent = issues.filter(number__gt=last_number(company_id) - RECENT_TITLES)
    starts = [Q(title__iregex=rf"(^|\W){word}") for word in WORD.findall(clean_query(q))]
    return recent.filter(*starts) if starts else issues.none()
