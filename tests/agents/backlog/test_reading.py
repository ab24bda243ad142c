from datetime import UTC, datetime
from pathlib import Path

import pytest

from agents.backlog import sheet
from agents.backlog.dates import DateOrder, parse_date
from agents.backlog.reading import read_backlog
from company.core.errors import Refusal

SAMPLES = Path(__file__).parent / "samples"


def issues_in(data, name="in.csv", order=None):
    data = data.encode() if isinstance(data, str) else data
    return [entry.outside for entry in read_backlog(name, data, order).entries.values()]


def test_linear_and_beads_are_read_in_their_own_terms():
    launch, notes, _ = issues_in((SAMPLES / "linear.csv").read_bytes())
    assert (launch.description, launch.labels, launch.priority) == ("- a list", ["Bug", "Web"], 0)
    assert (launch.created_at.hour, notes.status) == (6, "done")

    beads = read_backlog("issues.jsonl", (SAMPLES / "beads.jsonl").read_bytes())
    parse = beads.entries["bd-a.1"]
    assert (list(beads.entries), parse.parents, parse.blocked_by) == (
        ["bd-a.1", "bd-a", "bd-b"],
        ["bd-a"],
        ["bd-b"],
    )
    assert (parse.outside.priority, parse.outside.description) == (0, "## Notes\n\nMind the tabs")
    assert parse.outside.created_at.hour == 23 and "Links of the kind “related”: 1." in beads.left_out


@pytest.mark.parametrize(
    "data",
    [
        "\ufeffTITLE;created\r\n\r\nÉ, b;25.03.2024\r\n;\r\n".encode(),
        "Title\tCreated\nÉ, b\t3/25/24\n".encode("utf-16"),
        'Our list\n\n Title , Created At\n"É, b",25/Mär/24\n',
        '```\nTitle,Created,Priority\n"É, b",2024-03-25,2.0\nTotal,,\n```',
        "sep=;\nTitle;Created\nÉ, b;45376\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(data):
    assert issues_in(data) == issues_in('Title,Created\n"É, b",2024-03-25\n')


def test_the_whole_file_decides_the_order_of_dates():
    text = "Title,Created,Due\nA,01/02/2024,\n"
    assert issues_in(text + "B,13/02/2024,")[0].created_at == datetime(2024, 2, 1, tzinfo=UTC)
    assert issues_in(text + "B,,02/13/2024")[0].created_at == datetime(2024, 1, 2, tzinfo=UTC)
    assert issues_in(text, order=DateOrder.DAY_FIRST)[0].created_at.month == 2
    assert [parse_date(text, None) for text in ("soon", "5", "31/02/2024", "May")] == [None] * 4


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("Title,Created\nA,01/02/2024", "“01/02/2024” on line 2 may have the day or the month first"),
        ('Title,Notes\nA,"open\nB,x', "line 2: a quoted cell does not end"),
        ("Title,Status\nA, b,done", "line 2: this row has more cells"),
        ("Who,When\nAnn,now", "no column called Title"),
        ("Key,Type,Status,Priority\nA-1,Task,Done,Low\nA-2,Bug,Done,Low", "no column called Title"),
        ("\r\n", "is empty"),
        (b"Title\nCaf\xe9", "line 2: this is not UTF-8"),
        ('{"id":"a","title":"A"}\n<<<<<<< HEAD', "merge conflict"),
        ("Title\nA\nB\nC", "over 2 issues"),
    ],
)
def test_a_refusal_names_the_cause(data, cause, monkeypatch):
    monkeypatch.setattr(sheet, "MOST_ROWS", 2)
    with pytest.raises(Refusal, match=cause):
        issues_in(data)
