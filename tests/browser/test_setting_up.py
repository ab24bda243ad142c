"""First run, the admin, invitations and the controls, in a real browser."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from agents.demo.model_server import Raw, call
from agents.models import Process
from agents.notifications.preferences import add_own_channel
from agents.runs.health import report_alive
from company.actions.keys import instance_owner
from company.actions.sign_in import sign_in_link
from company.core.money import DOLLAR
from company.models import Budget, Company
from tasks.models import Status
from tests.support.cast import agent_of, fresh, work_until_quiet
from tests.support.trouble import get_into_trouble
from tests.support.visiting import admin_page

HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script>\"' {{7*7}} [x](javascript:alert(3))"


def test_first_run_explains_a_bad_key_and_then_sets_agents_to_work(
    worker, site, model, page_for, check_accessibility
):
    page = page_for(None)
    page.goto(sign_in_link(instance_owner(), site))
    page.get_by_label("Company name").fill("Acme")
    page.get_by_label("Monthly budget").fill("20")
    page.get_by_label("First goal").fill("Launch a blog")
    page.get_by_label("A local server").check()
    page.locator("[name=server-address]").fill(model.url)
    page.locator("[name=server-model]").fill("scripted")
    model.script = lambda prompt: Raw(401)
    page.get_by_role("button", name="Test the model").click()
    expect(page.locator("#verdict")).to_contain_text("did not accept the key")
    check_accessibility(page)

    model.script = lambda prompt: call("finish", summary="Here is the plan.")
    page.get_by_role("button", name="Test the model").click()
    expect(page.locator("#verdict")).to_contain_text("can call tools")
    assert not Company.objects.exists()
    page.get_by_role("button", name="Start the company").click()
    page.wait_for_url("**/ACM/")
    expect(page.get_by_text("Ready for your review")).to_be_visible()


def test_a_budget_raised_in_the_admin_lets_stopped_work_go_on(page, acme, model, check_accessibility):
    trouble = get_into_trouble(acme, model)
    page.goto("/ACM/attention")
    page.get_by_role("link", name="Admin").click()
    check_accessibility(page)
    page.locator("#content").get_by_role("link", name="Budgets Monthly").click()
    expect(page.get_by_role("row", name="Tester")).to_contain_text("$0.00 of")
    check_accessibility(page)
    page.get_by_role("link", name="Tester").click()
    page.get_by_label("Limit ($)").fill("12.50")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("row", name="Tester")).to_contain_text("of $12.50")
    assert Budget.objects.get(pk=trouble.thrifty.id).limit == 25 * DOLLAR // 2
    work_until_quiet()
    assert fresh(trouble.unpaid).status == Status.DONE


def test_an_invited_person_joins_and_approves_a_call(
    site, page, page_for, acme, model, settings, check_accessibility
):
    settings.PUBLIC_URL = site
    trouble = get_into_trouble(acme, model)
    page.goto("/ACM/people")
    page.get_by_role("button", name="Make a link").click()
    nina = page_for(None)
    nina.goto("/login")
    check_accessibility(nina)
    nina.goto(page.get_by_label("The new link").input_value())
    check_accessibility(nina)
    for label, text in {"Your name": "Nina", "Username": "nina", "Password": "a long enough phrase"}.items():
        nina.get_by_label(label).fill(text)
    nina.get_by_role("button", name="Join").click()
    nina.get_by_role("link", name="Inbox", exact=True).click()
    nina.wait_for_url("**/inbox")
    nina.get_by_label("Note", exact=True).fill("Go on")
    nina.get_by_role("button", name="Approve").click()
    expect(nina.locator("[id^=approval-]")).to_have_count(0)
    assert (fresh(trouble.approval).decided_by.name, fresh(trouble.approval).note) == ("Nina", "Go on")


def test_the_stop_switch_and_silent_workers_show_on_a_page_that_is_open(page, acme, monkeypatch):
    monkeypatch.setattr("agents.runs.health.SILENCE", timedelta(hours=1))
    for name in ("a worker", Process.BEAT):
        report_alive(name)
    page.clock.install()
    page.goto("/ACM/team")
    page.get_by_role("button", name="Pause all agents").click()
    expect(page.locator("#paused-banner")).to_be_visible()
    expect(page.locator("#health-banner")).to_have_count(0)
    assert fresh(acme.company).paused
    Process.objects.filter(name=Process.BEAT).update(seen_at=timezone.now() - timedelta(hours=2))
    page.clock.fast_forward(16_000)
    expect(page.locator("#health-banner")).to_contain_text("Beat has gone silent")


@pytest.mark.parametrize(("width", "scheme"), [(1440, "light"), (390, "dark")])
def test_pages_are_accessible_fit_and_keep_hostile_text_as_text(
    site, acme, model, page_for, check_accessibility, width, scheme
):
    trouble = get_into_trouble(acme, model, HOSTILE)
    add_own_channel(acme.owner, name=HOSTILE[:60], url="tgram://123456:abcdef/1")
    page = page_for(acme.owner, viewport={"width": width, "height": 900}, color_scheme=scheme)
    forms = [admin_page(row) for row in (agent_of(trouble.thrifty), trouble.broken)]
    for address in [*trouble.pages, *forms, "/admin/company/activity/"]:
        page.goto(address)
        assert re.search(r"&lt;img src=x onerror", page.content()), address
        assert page.locator("img[src=x], script:not([src]), a[href^=javascript]").count() == 0, address
        assert page.evaluate("document.documentElement.scrollWidth") <= width, address
        check_accessibility(page)
