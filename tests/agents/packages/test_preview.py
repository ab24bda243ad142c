"""An import shows what it would do, spends nothing unasked, and lets other writes through."""

import re
from io import StringIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import connection

from agents.packages.exporting import left_behind
from agents.packages.files import zip_of
from agents.packages.importing import import_into, import_package
from company.actions import batches
from company.actions.companies import update_company
from company.core.errors import AgainstRule, Malformed
from company.db.transactions import in_transaction
from company.models import Activity, Company, Member, User
from tasks.models import Issue, Status
from tests.support.api import Api
from tests.support.cast import work_until_quiet
from tests.support.packages import BAKERY, package_of

FOR_ANALYST = {
    "tasks/a/TASK.md": "---\nname: By name\nassignee: analyst\n---\n",
    "tasks/b/TASK.md": "---\nname: By role\nmetadata: {pulseboard: {role: analyst}}\n---\n",
    "tasks/c/TASK.md": "---\nname: For routing\n---\n",
    "tasks/stock/TASK.md": "---\nname: Count\nassignee: analyst\nrecurring: true\n---\n",
}


@pytest.fixture
def pauses(monkeypatch):
    """Every batch is one thing. Whatever is put in the list is called between two batches."""
    hooks = []
    monkeypatch.setattr(batches, "BATCH_SECONDS", -1)
    clock = batches.time.monotonic
    sleep = staticmethod(lambda seconds: [hook() for hook in list(hooks)])
    monkeypatch.setattr(batches, "time", type("Time", (), {"monotonic": clock, "sleep": sleep}))
    return hooks


# Made once, because a zip holds the time.
ZIPPED = zip_of(BAKERY)


def archive():
    return {"file": SimpleUploadedFile("bakery.zip", ZIPPED)}


@pytest.mark.parametrize("is_new", [True, False])
def test_a_dry_run_stores_nothing_and_foretells_the_import(acme, pauses, is_new):
    def run(**options):
        if is_new:
            return import_package(acme.owner.member.user, package_of(BAKERY), **options)
        return import_into(acme.owner, package=package_of(BAKERY | FOR_ANALYST), **options)

    logged = Activity.objects.count()
    preview = run(dry_run=True)
    assert (Company.objects.count(), Issue.objects.count(), Activity.objects.count()) == (1, 0, logged)
    assert "Zoë Baker (Specialist, $5.00 a month)" in preview.added_names["agent"]
    assert preview.headline.endswith("Night Bakery (NIG)." if is_new else "add to Acme (ACM).")
    report = run()
    for part in ("added_names", "matched_names", "held", "left_out", "advice"):
        assert getattr(preview, part) == getattr(report, part)


def test_an_import_into_a_running_company_spends_nothing(acme, model):
    update_company(acme.owner, routes_issues=True)
    report = import_into(acme.owner, package=package_of(BAKERY | FOR_ANALYST))
    work_until_quiet()
    assert not model.prompts and report.held == {"goal": 2, "task": 3, "routine": 1}
    assert list(Issue.objects.exclude(status=Status.BACKLOG).values_list("assignee__paused")) == [(True,)]
    assert not acme.company.routines.get().enabled


def test_an_import_starts_its_work_when_asked(acme):
    import_into(acme.owner, package=package_of(BAKERY | FOR_ANALYST), start=True)
    assert set(Issue.objects.values_list("status", flat=True)) == {Status.TODO}
    assert acme.company.routines.get().enabled and not Member.objects.filter(paused=True).exists()


def test_a_limit_that_only_the_whole_package_passes_stores_nothing(acme, pauses):
    chain = {f"agents/a{n}/AGENTS.md": f"---\nreportsTo: a{n + 1}\n---\n" for n in range(13)}
    with pytest.raises(Malformed, match="at most 12 levels"):
        import_into(acme.owner, package=package_of(BAKERY | chain))
    assert not acme.company.skills.exists()


def test_an_import_that_is_overtaken_leaves_the_rest_to_the_later_one(acme, model, pauses):
    def overtake():
        if Member.objects.filter(name="Zoë Baker").exists():
            pauses.clear()
            work_until_quiet()
            assert import_into(acme.owner, package=package_of(BAKERY)).already_here["agent"] == 3

    pauses.append(overtake)
    with pytest.raises(AgainstRule, match="Another import"):
        import_into(acme.owner, package=package_of(BAKERY))
    assert not model.prompts and Issue.objects.count() == 3
    assert acme.company.skills.get().agents.get().member.name == "Zoë Baker"


def test_the_lock_is_free_between_batches_also_under_an_idempotency_key(acme, pauses):
    depth, locked = len(connection.atomic_blocks), []
    pauses.append(lambda: locked.append(in_transaction() or len(connection.atomic_blocks) > depth))
    client = Api.of(acme.owner).client
    preview = client.post("/api/packages?dryRun=true", archive()).json()
    assert (preview["companyId"], preview["added"]["agent"], Company.objects.count()) == (None, 3, 1)
    first, again = (
        client.post("/api/packages?new=true", archive(), headers={"Idempotency-Key": "k"}) for _ in range(2)
    )
    assert first.json() == again.json() and Company.objects.count() == 2
    assert len(locked) > 20 and not any(locked)


def test_the_command_lists_what_it_would_add(db, tmp_path):
    (tmp_path / "in.zip").write_bytes(zip_of(BAKERY))
    call_command("import", str(tmp_path / "in.zip"), "--dry-run", stdout=(output := StringIO()))
    assert "  Goal: Open a second shop" in output.getvalue() and not Company.objects.exists()


def test_the_first_page_previews_a_package_and_imports_it_once(db, client):
    client.force_login(User.objects.create(username="new"))
    assert 'href="/start/package"' in client.get("/start").text
    preview = client.post("/start/package", archive()).text
    assert "This would found Night Bakery" in preview and not Company.objects.exists()
    form = {"confirm": re.search(r'name="confirm" value="(\w+)"', preview)[1], "target": "new"}
    assert "Founded Night Bakery" in client.post("/start/package", form).text
    assert "has been imported or replaced" in client.post("/start/package", form).text
    assert Company.objects.count() == 1


def test_an_export_says_what_stays_behind(acme):
    acme.issue(parent=acme.issue())
    assert left_behind(acme.owner).startswith("Not in the package: 1 model, 1 open sub-issue; people")
