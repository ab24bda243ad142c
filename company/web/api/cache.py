"""Pages of lists that agents poll, kept for as long as their company has not changed."""

from collections.abc import Callable

from company.models import Company

#: A page's JSON, and the offset of the next page if one follows.
Page = tuple[bytes, int | None]

MOST_PAGES = 64
LARGEST_PAGE = 200_000

_pages: dict[str, tuple[int, Page]] = {}


def cached_page(company: Company, address: str, read: Callable[[], Page]) -> Page:
    # The revision was loaded before the page is read, so a write in between can only cause a cache miss.
    revision = company.revision.number
    if (kept := _pages.get(address)) and kept[0] == revision:
        return kept[1]
    page = read()
    if len(_pages) >= MOST_PAGES:
        _pages.clear()
    if len(page[0]) <= LARGEST_PAGE:
        _pages[address] = revision, page
    return page
