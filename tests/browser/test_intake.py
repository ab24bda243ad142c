from django.utils import timezone
from playwright.sync_api import expect

from agents.packages.files import zip_of
from tasks.models.intake import Event
from tests.support.chats import deliver, run_intake
from tests.support.packages import BAKERY


def test_a_person_connects_a_source_and_routes_its_events(acme, page, check_accessibility):
    page.goto("/ACM/intake/new/json")
    page.get_by_label("Name").fill("Shop")
    page.get_by_role("button", name="Add source").click()
    secret = page.get_by_label("The new secret").input_value()
    page.goto("/ACM/routing")
    page.get_by_role("button", name="New rule").click()
    page.get_by_label("Words").fill("refund")
    page.get_by_label("Goes to").select_option(label="Analyst")
    page.get_by_role("button", name="Add rule").click()
    expect(page.get_by_role("cell", name="It says “refund”")).to_be_visible()
    check_accessibility(page)
    deliver(acme.company.sources.get(), {"title": "Refund order 12"}, secret=secret)
    Event.objects.update(expires_at=timezone.now())
    run_intake()
    page.goto("/ACM/intake")
    check_accessibility(page)
    page.get_by_role("button", name="Take", exact=True).click()
    expect(page.locator("#stuck")).to_be_hidden()
    run_intake()
    expect(page.get_by_role("link", name="ACM-1")).to_be_visible()


def test_a_person_imports_a_package_and_edits_its_routine(acme, page, check_accessibility):
    page.goto("/ACM/package")
    archive = {"name": "bakery.zip", "mimeType": "application/zip", "buffer": zip_of(BAKERY)}
    page.get_by_label("Archive").set_input_files(archive)
    page.get_by_role("button", name="Preview", exact=True).click()
    expect(page.locator("#report")).to_contain_text("It would add 1 skill, 3 agents")
    check_accessibility(page)
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator("#report")).to_contain_text("Founded Night Bakery")
    page.goto("/NIG/routines")
    page.get_by_role("link", name="Count the flour").click()
    page.get_by_label("Schedule").fill("30 6 * * fri")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".card .facts")).to_contain_text("Friday")
    check_accessibility(page)
