"""Pages of lists that agents poll, kept for as long as their company has not changed."""

from collections.abc import Callable
from uuid import UUID

from django.db.models import QuerySet

from company.models import Revision
from company.prepared import prepared

#: A page's JSON, and whether another page follows.
Page = tuple[bytes, bool]

MOST_PAGES = 64
LARGEST_PAGE = 200_000

_pages: dict[str, tuple[int, Page]] = {}


def recall(company_id: UUID, address: str, read: Callable[[], Page]) -> Page:
    # Read before the rows, so that a write in between makes the page look older than it is, never newer.
    [revision] = _revision_of(company_id)
    if (kept := _pages.get(address)) and kept[0] == revision:
        return kept[1]
    page = read()
    if len(_pages) >= MOST_PAGES:
        _pages.clear()
    if len(page[0]) <= LARGEST_PAGE:
        _pages[address] = revision, page
    return page


@prepared
def _revision_of(company_id: UUID) -> QuerySet[Revision, int]:
    return Revision.objects.filter(pk=company_id).values_list("number", flat=True)
