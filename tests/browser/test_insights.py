from playwright.sync_api import expect

from company.actions.roles import update_role
from tests.support.cast import fresh, work_until_quiet


def test_the_charts_follow_the_chosen_agent_and_period(acme, page, check_accessibility):
    for member in (acme.engineer, acme.engineer, acme.analyst):
        acme.issue(assignee=member)
    work_until_quiet()
    page.goto("/ACM/insights")
    expect(page.locator("#issues_taken strong")).to_have_text("3")
    page.get_by_label("Whose figures").select_option(str(acme.engineer.id))
    expect(page.locator("#issues_taken strong")).to_have_text("2")
    page.get_by_role("link", name="7 days").click()
    expect(page.locator("#finished_ratio rect")).to_have_count(7)
    expect(page.locator("#issues_taken strong")).to_have_text("2")
    check_accessibility(page)


def test_instructions_roll_back_with_one_click(acme, page, check_accessibility):
    role, original = acme.engineer.role, fresh(acme.engineer.role).instructions
    update_role(acme.owner, role=role, instructions=f"{original}\n- Skip the tests.")
    page.goto(f"/ACM/roles/{role.id}/instructions")
    expect(page.locator("pre ins")).to_have_text("+ - Skip the tests.")
    check_accessibility(page)
    page.get_by_role("button", name="Roll back to version 1").click()
    expect(page.locator("pre del")).to_have_text("- - Skip the tests.")
    assert fresh(role).instructions == original
