"""A filter by a common word takes short cuts, and still leaves out no issue."""

import re

import pytest

from tasks.actions.comments import add_comment
from tasks.models import Issue
from tasks.pages import filters
from tasks.search import filter
from tasks.search.filter import WordFilter
from tests.support.api import Api
from tests.support.visiting import signed_in

WORDS = {
    "everywhere": lambda n: True,
    "third": lambda n: n % 3 == 0,
    "tenth": lambda n: n % 10 == 0,
    "early": lambda n: n <= 12,
    "late": lambda n: n > 33,
    # The start and the end of other words.
    "ten": lambda n: n % 4 == 1,
    "plate": lambda n: n % 5 < 2,
    "Отчёты": lambda n: n % 3 == 1,
}


@pytest.fixture
def numbered(acme, monkeypatch):
    """Odd issues have their words in the title, and even ones in a comment."""
    monkeypatch.setattr(filter, "MOST_LISTED", 2)
    for n in range(1, 41):
        text = " ".join(word for word, holds in WORDS.items() if holds(n))
        issue = acme.issue(text if n % 2 else "Untitled", status="backlog" if n % 4 else "todo")
        add_comment(acme.owner, issue=issue, body="Noted" if n % 2 else text)


def test_the_first_matches_are_the_same_however_they_are_spread(acme, numbered):
    numbers = dict(Issue.objects.values_list("id", "number"))
    for query in [*WORDS, "third late", "early late", "everywhere noted"]:
        tests = [WORDS.get(word, lambda n: False) for word in query.split()]
        expected = [n for n in range(40, 0, -1) if all(holds(n) for holds in tests)]
        for most in (1, 3, 10, 40, 50):
            ids = WordFilter(acme.company.id, query).first_ids(Issue.objects.order_by("-number"), most)
            assert [numbers[id] for id in ids] == expected[:most], (query, most)
    page = Api.of(acme.owner).get(
        f"companies/{acme.company.id}/issues?q=third&status=todo,done&limit=2&offset=1"
    )
    assert [each["identifier"] for each in page] == ["ACM-24", "ACM-12"]


def test_a_page_of_a_word_in_every_issue_never_reads_every_match(acme, numbered, monkeypatch):
    monkeypatch.delattr(filter, "matching_issue_ids")
    assert len(WordFilter(acme.company.id, "everywhere").first_ids(Issue.objects.order_by("number"), 5)) == 5


def test_a_large_company_gets_its_cards_first_and_true_counts_at_the_next_poll(acme, numbered, monkeypatch):
    def counts(page):
        return re.findall(r'<span class="count"[^>]*>(.*?)</span>', page.text.partition("<main")[2])[:2]

    maria = signed_in(acme.owner)
    assert counts(maria.get("/ACM/board?q=everywhere")) == ["30", "10"]
    monkeypatch.setattr(filters, "COUNTED_AT_ONCE", 39)
    for address, before, after in (("board", ["…", "…"], ["30", "10"]), ("issues", ["…"], ["40"])):
        page = maria.get(f"/ACM/{address}?q=everywhere")
        assert counts(page) == before and "ACM-1<" in page.text
        poll = {"X-Revision": re.search(r'data-revision="(.*?)"', page.text)[1], "X-Age": "1"}
        assert counts(maria.get(f"/ACM/{address}?q=everywhere", headers=poll)) == after
