import csv
import json
import random
import re
from datetime import UTC, datetime
from io import StringIO
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.utils import timezone

from agents.backlog import background
from agents.backlog.importing import import_backlog
from agents.backlog.reading import read_backlog
from agents.needs.digest import digest_for
from agents.routing.queries import awaiting_routing
from company.actions import batches
from company.core.errors import Forbidden, TooLarge
from company.models import Member
from tasks.actions.checkout import check_out
from tasks.actions.comments import add_comment
from tasks.actions.editing import update_issue
from tasks.actions.goals import found_company
from tasks.models import BacklogImport, Blocker, InboxItem, Issue, Status
from tasks.search.queries import search
from tests.support.api import Api
from tests.support.cast import fresh, with_key
from tests.support.promises import check_promises

JIRA = Path(__file__).parent / "samples" / "jira.csv"


def bring(actor, text, **options):
    return import_backlog(actor, read_backlog("in.csv", text.encode()), **options)


def upload():
    return {"file": SimpleUploadedFile("jira.csv", JIRA.read_bytes())}


def test_a_jira_export_keeps_its_facts_and_waits_for_a_person(acme):
    def run(*options):
        call_command(
            "import", str(JIRA), "--company", "Acme", *options, stdout=(out := StringIO()), stderr=out
        )
        return out.getvalue()

    assert "Waiting for bank → To do (1)" in run("--dry-run") and not Issue.objects.exists()
    output = run()
    assert "Added 5 issues and 2 comments" in output and output.split()[-1] == str(acme.company.id)
    assert "100%" in output and "SHOP-5 does not go under SHOP-4" in output and "wait for OPS-9" in output
    assert "Added 0 issues and 0 comments" in run()
    epic, pay, bank, cheque, form = Issue.objects.order_by("external_key")
    statuses = [each.status for each in (epic, pay, bank, cheque, form)]
    assert statuses == ["in_progress", "in_review", "todo", "cancelled", "blocked"]
    assert (pay.parent, list(pay.blockers.all()), pay.priority, pay.labels.count()) == (epic, [bank], 0, 2)
    assert (pay.created_at, cheque.ended_at.day) == (datetime(2024, 3, 5, 14, 15, tzinfo=UTC), 3)
    assert pay.description == (
        "## Steps\n1. Press **Pay**\n1. Read [the log](https://logs.example/1)\n\n```java\nint *a* = 1;\n```"
    )
    assert pay.comments.get(number=1).body == "**ann** wrote:\n\n@Engineer look; it fails"
    assert [hit.row for hit in search(acme.owner, "SHOP-2")] == [pay]

    bring(acme.owner, "Title,Status\nUndated,done")
    digest = digest_for(acme.owner)
    assert (digest.ended_count, digest.needs_count, digest.stuck_count) == (0, 0, 0)
    with pytest.raises(Forbidden, match="waits for a person"):
        check_out(with_key(acme.engineer), issue=bank)
    update_issue(acme.owner, issue=bank, status=Status.DONE)
    assert not (InboxItem.objects.exists() or Member.objects.exclude(wake_at=None).exists())
    assert not awaiting_routing().exists()
    check_promises(acme.company)

    update_issue(acme.owner, issue=pay, status=Status.DONE, blockers=[])
    update_issue(acme.owner, issue=form, assignee=acme.engineer)
    assert (fresh(form).status, fresh(acme.engineer).wake_at is None) == ("todo", False)
    run()
    assert not Blocker.objects.exists()


def test_rows_without_keys_and_lists_that_share_keys_come_in_once_each(acme):
    bring(acme.owner, "Title\nSame\nSame\nOther, with a comma")
    assert bring(acme.owner, "Title\nNew\nOther, with a comma\nSame\nSame").added_names == ["New"]
    for text in ("ID,Title\n1,Bake\n2,Sell", "ID,Title\n1,Paint\n2,Dry") * 2:
        bring(acme.owner, text)
    assert Issue.objects.count() == 8


def test_tangled_links_are_foretold_and_a_killed_import_goes_on(acme, monkeypatch):
    pick = random.Random(1).randrange
    rows = [f"T-{n},Task {n},T-{n - 1 if n < 14 else pick(40)},T-{pick(40)};T-{pick(40)}" for n in range(40)]
    text = "\n".join(["Key,Title,Parent,Blocked by", *reversed(rows)])
    foretold = bring(acme.owner, text, dry_run=True).left_out
    assert all(any(cause in line for line in foretold) for cause in ("cycle", "levels deep"))

    def die(percent):
        if percent > 70:
            raise SystemExit

    monkeypatch.setattr(batches, "BATCH_SECONDS", -1)
    monkeypatch.setattr(batches, "PAUSE_SECONDS", 0)
    with pytest.raises(SystemExit):
        bring(acme.owner, text, on_progress=die)
    assert bring(acme.owner, text).left_out == foretold
    wanted = sum(len(set(row.split(",")[3].split(";"))) for row in rows)
    assert Blocker.objects.count() == wanted - sum("wait for" in line for line in foretold)
    assert Issue.objects.count() == 40
    check_promises(acme.company)


def test_the_export_is_safe_in_a_spreadsheet_and_imports_again(acme, tmp_path):
    api, path = Api.of(acme.owner), f"/api/companies/{acme.company.id}"
    assert api.client.post(f"{path}/package", upload()).json()["added"] == {"issue": 5, "comment": 2}
    assert Api.of(acme.ceo).client.post(f"{path}/package?dryRun=true", upload()).status_code == 403
    risky = acme.issue("=1+1", description="'@SUM(A1)", labels=["-a, b"])
    add_comment(acme.owner, issue=risky, body="+1")
    text = b"".join(api.client.get(f"{path}/issues.csv").streaming_content).decode()
    assert not [cell for row in csv.reader(StringIO(text)) for cell in row if cell.startswith(tuple("=+-@"))]
    call_command("export", str(tmp_path / "all.csv"), stdout=StringIO())
    assert (tmp_path / "all.csv").read_bytes().decode() == text

    def facts(company):
        fields = (
            "title",
            "description",
            "status",
            "priority",
            "parent__title",
            "blockers__title",
            "labels__name",
        )
        return set(company.issues.values_list(*fields, "comment_count"))

    before, other = facts(acme.company), found_company(acme.owner.member.user, name="Other")
    assert not bring(acme.owner, text).added_names
    bring(other, text)
    assert facts(other.company) == facts(acme.company) == before


def test_the_page_previews_and_a_worker_imports(acme, client, monkeypatch):
    client.force_login(acme.owner.member.user)
    page = f"/{acme.company.issue_prefix}/package"
    preview = client.post(page, upload()).text
    assert "Summary → title" in preview and "Issue Type" in preview and not Issue.objects.exists()
    form = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', preview))
    assert "Importing jira.csv" in client.post(page, form, follow=True).text
    assert "has been imported or replaced" in client.post(page, form).text

    job = BacklogImport.objects.get()
    BacklogImport.objects.update(lease_expires_at=timezone.now() + background.LEASE, attempts=1)
    background.run_import(job.id)
    assert not Issue.objects.exists()
    BacklogImport.objects.update(lease_expires_at=(due_at := timezone.now()))
    leases = []

    def read_a_large_file(*file):
        leases.append(BacklogImport.objects.get().lease_expires_at - due_at)
        return read_backlog(*file)

    monkeypatch.setattr(background, "BYTES_PER_LEASE", job.path.stat().st_size // 40)
    monkeypatch.setattr(background, "read_backlog", read_a_large_file)
    background.run_import(job.id)
    assert leases[0] > 40 * background.LEASE
    assert "Added 5 issues" in client.get(page).text and not job.path.exists()


def test_what_is_past_the_boards_limits_comes_along_in_another_form(acme):
    labels = [f"label{n}" for n in range(25)]
    description, long = "d" * 250_000, "c" * 150_000
    comments = [{"text": text} for text in [long, *(f"Note {n}" for n in range(1100))]]
    row = {"id": "bd-1", "title": "Big", "description": description, "labels": labels, "comments": comments}
    for _ in range(2):
        import_backlog(acme.owner, read_backlog("issues.jsonl", json.dumps(row).encode()))
    issue = Issue.objects.get()
    texts = [issue.description, *issue.comments.order_by("number").values_list("body", flat=True)]
    runs = [run for text in texts for run in re.findall("[cd]{100,}", text)]
    assert "".join(runs) == description + long and texts[-1] == "Note 1099" and len(texts) == 1105
    assert issue.labels.count() == 20 and texts[2].endswith(", ".join(labels))
    with pytest.raises(TooLarge, match="bd-1 has over 10,000 comments"):
        read_backlog("issues.jsonl", json.dumps(row | {"comments": comments[1:] * 10}).encode())
