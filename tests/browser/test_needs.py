import pytest
from playwright.sync_api import expect

from agents.demo.model_server import call
from tasks.models import Status
from tests.support.cast import fresh, work_until_quiet
from tests.support.waiting import wait_until

# Headless Chromium has nowhere to show one, so only the showing is replaced.
RECORD = """window.Notification = class {
    static permission = "granted";
    constructor(title, { body }) { shown(`${title}: ${body}`) }
}"""


@pytest.mark.long
def test_two_tabs_notify_once_and_the_question_is_answered_on_home(acme, model, page, check_accessibility):
    shown, context = [], page.context
    context.expose_function("shown", shown.append)
    context.add_init_script(RECORD)
    context.clock.install()
    second = context.new_page()
    page.goto("/ACM/notifications")
    check_accessibility(page)
    page.wait_for_function("() => localStorage.length")
    second.goto("/ACM/")

    def ask(question):
        model.script = lambda prompt: call("ask_person", question=question)
        issue = acme.issue(assignee=acme.analyst)
        work_until_quiet()
        wait_until(lambda: context.clock.run_for(5000) or any(question in each for each in shown))
        return issue

    issue = ask("Which bank?")
    page.close()
    ask("Which colour?")
    assert shown == [
        f"ACM-{number} “Do the thing” is waiting for an answer from Maria: {question}"
        for number, question in [(1, "Which bank?"), (2, "Which colour?")]
    ]

    expect(second.get_by_title("Needs you")).to_have_text("2")
    card = second.locator(f"#question-{issue.id}")
    card.get_by_label("Your answer").fill("The blue one.")
    card.get_by_role("button", name="Answer").click()
    expect(second.get_by_title("Needs you")).to_have_text("1")
    assert fresh(issue).status == Status.TODO
