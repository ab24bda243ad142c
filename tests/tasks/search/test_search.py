import unicodedata
from random import Random
from uuid import uuid4

import pytest
from django.core import serializers
from django.core.files.base import ContentFile
from django.core.management import call_command
from django.db import connection, transaction
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from agents.demo.model_server import call, in_turn
from company.access.actor import Actor
from company.core.errors import Malformed, TooLarge
from company.models import Company, Member, Role, User
from tasks.actions.comments import add_comment
from tasks.actions.creating import create_issue
from tasks.actions.documents import attach, save_document
from tasks.actions.editing import update_issue
from tasks.actions.notes import save_note, withdraw_note
from tasks.models import Comment, Goal, Issue
from tasks.search import filter, index
from tasks.search.filter import WordFilter
from tasks.search.queries import search
from tests.support.api import Api
from tests.support.cast import work_until_quiet
from tests.support.visiting import signed_in, words


def matching(issues, company_id, q):
    return WordFilter(company_id, q).apply(issues)


def found(actor, q, **options):
    return [hit.row for hit in search(actor, q, **options)]


def test_an_excerpt_is_whole_words_without_markdown(acme):
    filler = "Extraordinarily longwinded introduction. " * 100
    table = "| Fee |\n| --- |\n| `$6.90` |"
    acme.issue(
        description=f"{filler}\n\n**Shipping** is [free](https://example.com/a).\n\n{table}\n\n{filler}"
    )
    before, match, after = search(acme.owner, "shipping")[0].pieces
    assert (before, match) == ("…introduction. Extraordinarily longwinded introduction. ", "Shipping")
    assert after.startswith(" is free. Fee $6.90 Extraordinarily")
    assert after.split()[-1].removesuffix("…") in filler.split()


def test_a_half_typed_word_finds_the_titles_that_it_begins_a_word_of(acme):
    begun, russian = acme.issue("Send the invoices"), acme.issue("Годовой Отчёт")
    acme.issue("Stop reinvoicing")

    def typed(q):
        return list(WordFilter(acme.company.id, q, as_typed=True).apply(Issue.objects.all()))

    assert (typed("send INVO"), typed("Отч"), typed("(.*")) == ([begun], [russian], [])


def test_word_forms_are_found_in_english_and_russian(acme):
    pairs = [
        ("We deployed the invoices service.", "deploying invoice"),
        ("Подписали договоры с поставщиками.", "ДОГОВОР поставщика"),
        ("Зелёная ёлка", "зеленую елку"),
        ("Отчёт about payments", "отчеты payment"),
        (unicodedata.normalize("NFD", "Новый район"), "районы"),
        ("See src/billing/tax_rules.py and <widget>", "tax_rules.py widget"),
        ("«Сроки» — главное", "что по срокам"),
        ("Refunds take a week.", "how do we refund?"),
    ]
    issue = acme.issue()
    comments = [add_comment(acme.owner, issue=issue, body=body) for body, _ in pairs]
    assert [found(acme.owner, q) for _, q in pairs] == [[comment] for comment in comments]
    assert found(acme.owner, "invoice договор") == []
    assert search(acme.owner, "договор")[0].pieces == ["Подписали ", "договоры", " с поставщиками."]


def test_accents_make_no_difference_and_a_word_is_found_in_text_without_spaces(acme):
    cases = [
        ("Meet at the café.", "cafe", "café"),
        ("Two resumes came.", "RÉSUMÉ", "resumes"),
        (unicodedata.normalize("NFD", "An élan vital"), "elan", unicodedata.normalize("NFD", "élan")),
        ("Nach Łódź", "lodz", "Łódź"),
        ("Die Straße", "strasse", "Straße"),
        ("Tiếng Việt", "viet", "Việt"),
        ("Στην Αθήνα", "ΑΘΗΝΑ", "Αθήνα"),
        ("我们明天讨论数据库迁移。", "数据库", "数据库"),
        ("请给猫喂食", "猫", "猫"),
        ("東京でサーバーを再起動しました", "サーバー", "サーバー"),
        ("用Python写脚本", "python", "Python"),
        ("회의에서 결정했습니다", "회의", "회의"),
    ]
    issue = acme.issue()
    comments = [add_comment(acme.owner, issue=issue, body=body) for body, *_ in cases]
    for comment, (_, q, shown) in zip(comments, cases, strict=True):
        assert [(hit.row, hit.pieces[1::2]) for hit in search(acme.owner, q)] == [(comment, [shown])]
    assert found(acme.owner, "ｻｰﾊﾞｰ 東京") == [comments[9]]
    assert [found(acme.owner, q) for q in ("库据", "サーハー", "明天猫")] == [[], [], []]


def test_a_document_of_a_million_chinese_characters_is_saved_and_its_start_is_found(acme):
    content = "序言" + "".join(map(chr, Random(1).choices(range(0x4E00, 0x9FA5), k=999_000)))
    document = save_document(acme.owner, issue=acme.issue(), title="Dump", content=content)
    assert found(acme.owner, "序言") == found(acme.owner, content[40_000:40_004]) == [document]


def test_notes_and_attachments_names_are_found_through_every_entry_point(acme, model):
    issue = acme.issue()
    file = attach(acme.owner, issue=issue, file=ContentFile(b"1", name="Q3_invoices.final.csv"))
    shared = save_note(acme.owner, text="Invoices go out on *Fridays*.")
    private = save_note(Actor(acme.analyst), text="The invoice tool is slow.", issue=issue)
    withdraw_note(acme.owner, note=save_note(acme.owner, text="Invoice by fax."))
    assert found(acme.owner, "invoice") == found(Actor(acme.analyst), "invoice") == [file, private, shared]
    assert found(Actor(acme.engineer), "invoice") == [file, shared]
    assert [list(matching(Issue.objects.all(), acme.company.id, q)) for q in ("q3", "slow")] == [[issue], []]

    hits = Api.of(acme.engineer).get(f"companies/{acme.company.id}/search?q=invoice")
    assert [(hit["kind"], hit["issueIdentifier"], hit["excerpt"]) for hit in hits] == [
        ("attachment", "ACM-1", file.name),
        ("note", None, shared.text),
    ]
    page = words(signed_in(acme.owner).get("/ACM/search?q=invoice"))
    assert "Attachment by Maria" in page and "Note 1 by Maria" in page and "not yet shared" in page

    model.script = in_turn(call("search", words="invoice"), call("finish", summary="Done."))
    acme.issue(assignee=acme.engineer)
    work_until_quiet()
    [result] = model.prompts[-1].results
    assert file.name in result and shared.text in result and private.text not in result


def test_an_identifier_finds_its_issue_first_and_then_what_names_it(acme):
    first, second = acme.issue("One"), acme.issue("Chapter 1")
    third = acme.issue("Three", description=f"Follows {first}.")
    comment = add_comment(acme.owner, issue=second, body=f"Blocked by {first}, again")
    assert found(acme.owner, first.identifier.lower()) == [first, comment, third]


def test_titles_come_first_then_the_newest_and_pages_do_not_overlap(acme):
    titled = acme.issue("Budget plan")
    others = [acme.issue(f"Other {n}", description="About the budget.") for n in range(3)]
    comments = [add_comment(acme.owner, issue=titled, body="budgets") for _ in range(2)]
    assert found(acme.owner, "budget", kind=index.Kind.ISSUE) == [titled, *reversed(others)]
    pages = [row for offset in (0, 2, 4, 6) for row in found(acme.owner, "budget", limit=2, offset=offset)]
    assert pages == found(acme.owner, "budget")
    assert set(pages) == {titled, *others, *comments}


def test_a_word_is_found_behind_many_newer_comments(acme):
    issue = acme.issue()
    old = add_comment(acme.owner, issue=issue, body="The needle.")
    common = {"company": acme.company, "issue": issue, "author": acme.owner.member, "body": "Hay."}
    Comment.objects.bulk_create(Comment(number=n + 2, **common) for n in range(index.NEWEST_READ))
    assert found(acme.owner, "needles") == [old]


def test_only_the_present_text_is_found(acme):
    issue = acme.issue("Apples")
    update_issue(acme.owner, issue=issue, title="Pears")
    save_document(acme.owner, issue=issue, title="Report", content="Plums")
    latest = save_document(acme.owner, issue=issue, title="Report", content="Cherries")
    assert [found(acme.owner, q) for q in ("apple", "pear", "plum", "cherry")] == [[], [issue], [], [latest]]


def test_a_document_of_a_million_unlike_characters_is_saved_and_found(acme):
    content = "preface " + " ".join(uuid4().hex[:9] for _ in range(99_000))
    document = save_document(acme.owner, issue=acme.issue(), title="Dump", content=content)
    assert found(acme.owner, "preface") == [document]


def test_a_company_finds_only_its_own(acme, outsider):
    theirs = create_issue(outsider, title=f"Merger §i{acme.company.id.hex} i{acme.company.id.hex}")
    assert found(outsider, "merger") == [theirs]
    assert found(acme.owner, "merger") == found(acme.owner, theirs.identifier) == []
    assert index.newest_matches(acme.company.id, index.Kind.ISSUE, "merger", 10) == []


def test_a_list_is_filtered_by_own_text_comments_and_documents(acme, monkeypatch):
    titled, discussed, documented, other = acme.issue("Taxes"), acme.issue(), acme.issue(), acme.issue()
    add_comment(acme.owner, issue=discussed, body="A tax question")
    save_document(acme.owner, issue=documented, title="Tax", content="Rates")
    issues = Issue.objects.order_by("number")
    assert list(matching(issues, acme.company.id, "tax")) == [titled, discussed, documented]
    assert list(matching(issues, acme.company.id, other.identifier)) == [other]
    assert [matching(issues, acme.company.id, q).count() for q in (" ", "%")] == [4, 0]
    monkeypatch.setattr(filter, "MOST_LISTED", 1)
    add_comment(acme.owner, issue=titled, body="A later tax question")
    assert list(matching(issues, acme.company.id, "tax question")) == [titled, discussed]
    assert list(matching(issues, acme.company.id, "thing")) == [discussed, documented, other]


@settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck))
@given(
    st.text(
        st.sampled_from("\"'*:()&|!<>-^%\\{}+,; aя1NOTR§") | st.characters(codec="utf-8", min_codepoint=1)
    )
)
@example('" OR "plain')
@example("NOT absent")
@example("words:plai*")
@example("absent | plain")
@example("'; DROP TABLE tasks_search; --")
def test_a_query_is_only_ever_words(acme, noise):
    if not Issue.objects.exists():
        acme.issue("plain")
    assert found(acme.owner, f"absent {noise}") == []
    assert set(found(acme.owner, noise)) <= set(Issue.objects.all())
    assert not matching(Issue.objects.all(), acme.company.id, f"{noise} absent").exists()


def test_a_query_past_its_limits_is_refused(acme):
    with pytest.raises(TooLarge):
        search(acme.owner, "word " * 200)
    with pytest.raises(Malformed, match="NUL"):
        search(acme.owner, "a\0b")


@pytest.mark.django_db(transaction=True)
def test_the_index_follows_a_flush_and_the_loading_of_rows(acme):
    comment = add_comment(acme.owner, issue=acme.issue(), body="Keepsake")
    models = [Comment, Issue, Goal, Member, Role, Company, User]
    saved = serializers.serialize("json", [row for model in models for row in model.objects.all()])
    call_command("flush", interactive=False)
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM tasks_search")
        assert cursor.fetchone() == (0,)
    with transaction.atomic():
        for row in serializers.deserialize("json", saved):
            row.save()
    assert found(acme.owner, "keepsakes") == [comment]


def test_an_agent_searches_and_reads_outside_text_as_data(acme, model):
    acme.issue("Refund policy", description="Refunds take 14 days.", status="done")
    acme.issue("Refund me", source="the help desk", status="done")
    model.script = in_turn(call("search", words="refunding"), call("finish", summary="Done."))
    acme.issue(assignee=acme.engineer)
    work_until_quiet()
    outside, inside = model.prompts[-1].results[0].split("</outside>")
    assert "Refund me" in outside
    assert "ACM-1 [done] Refund policy\n  Refunds take 14 days." in inside
