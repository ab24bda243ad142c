import re
from contextlib import closing
from datetime import timedelta

import pytest
from django.utils import timezone

from agents.actions.agents import update_agent
from agents.demo.model_server import call, in_turn
from agents.needs.query import find_needs
from agents.notifications.bots import listening, receiving
from agents.notifications.bots.actions import add_bot, make_link_code, remove_bot
from agents.notifications.bots.clients import client_of
from agents.notifications.bots.sending import send_to_bots
from agents.scheduler.notices import clear_outdated
from company.actions.companies import update_company
from company.core.errors import AgainstRule, Forbidden
from company.models import Alert, Bot, Channel, Secret
from tasks.actions.creating import create_issue
from tasks.actions.finishing import request_changes
from tasks.actions.goals import set_goal
from tasks.actions.people import remove_person, set_access
from tasks.models import Approval, Status
from tests.support import bots
from tests.support.cast import agent_of, fresh, with_key, work_until_quiet
from tests.support.channels import later
from tests.support.chatting import ask, lines
from tests.support.pressing import button
from tests.support.visiting import signed_in
from tests.support.waiting import wait_until

BOTH = pytest.mark.parametrize("service", [bots.Telegram, bots.Slack], indirect=True)


@pytest.fixture
def service(request, monkeypatch):
    monkeypatch.setattr("agents.notifications.bots.slack.POLL_SECONDS", 0.05)
    monkeypatch.setattr("agents.notifications.bots.sending.GAP_SECONDS", 0)
    with getattr(request, "param", bots.Telegram)() as service:
        yield service


@pytest.fixture
def bot(acme, service):
    return add_bot(acme.owner, kind=service.kind, api_base=service.url, **service.tokens)


@pytest.fixture
def exchange(acme, service, bot):
    """Takes all that was sent to the bot, lets the agents work, and returns what the bot has posted since."""

    def exchange():
        posted = len(service.sent)
        for incoming in messages:
            if incoming:
                receiving.receive(bot, incoming)
            elif service.has_delivered:
                break
        work_until_quiet()
        send_to_bots()
        return service.sent[posted:]

    with closing(client_of(bot).listen(bot)) as messages:
        exchange()
        yield exchange


@pytest.fixture
def linked(acme, service, bot, exchange):
    service.write(make_link_code(acme.owner, bot=bot))
    exchange()


@BOTH
def test_a_code_links_one_private_chat_once_and_nobody_else_gets_anything(
    acme, model, service, bot, exchange
):
    page = button(signed_in(acme.owner), "/ACM/notifications", "Link my account")().text
    code = re.search(r"link-\w{24}", page)[0]
    service.write("Hello")
    service.write(f"link-{'0' * 24}")
    service.write(code, in_group=True)
    assert exchange() == [] and not Channel.objects.exists()

    service.write(f"/start {code}")
    service.write(code, account=8)
    [welcome] = exchange()
    assert "linked as Maria of Acme" in welcome.text and Channel.objects.count() == 1

    service.write("Cancel everything", in_group=True)
    service.write("Cancel everything", account=8)
    service.write(make_link_code(acme.person("Tom"), bot=bot), account=9)
    with later(minutes=16):
        assert exchange() == [] and model.prompts == []


@BOTH
@pytest.mark.usefixtures("linked")
def test_a_reply_answers_the_question_that_it_quotes_and_no_other(acme, model, service, exchange):
    model.script = lambda prompt: call("ask_person", question="Delete <!channel> *it*?")
    issue = acme.issue(assignee=acme.analyst)
    [first] = exchange()
    assert "*it*?" in first.text

    service.deliver(service.write("Yes", replying_to=first))
    done, second = exchange()
    assert "goes on with your answer" in done.text and issue.comments.filter(body="Yes").count() == 1

    service.write("Yes again", replying_to=first)
    [refused] = exchange()
    assert "Nothing was done" in refused.text and fresh(issue).status == Status.BLOCKED

    model.script = lambda prompt: call("finish", summary="Deleted.")
    service.write("Go on", replying_to=second)
    assert "is done\n\nDeleted." in exchange()[-1].text


@BOTH
def test_a_button_acts_once_on_what_it_showed_with_the_persons_rights_at_that_time(
    acme, model, service, bot, exchange
):
    tom = acme.person("Tom")
    for person, account in ((acme.owner, 7), (tom, 8)):
        service.write(make_link_code(person, bot=bot), account=account)
    exchange()
    update_agent(acme.owner, agent=agent_of(acme.analyst), gated_tools=["comment"])
    model.script = in_turn(call("comment", body="Ship \u202eit"), call("finish", summary="First try."))
    issue = create_issue(tom, title="Ship", assignee=acme.analyst, reviewer=tom.member)
    [asked] = exchange()
    assert "Ship ⟨U+202E⟩it" in asked.text

    service.press(asked.buttons["Approve"], account=8)
    service.press(asked.buttons["Reject"].replace("Reject", "Approve"))
    assert [each.text for each in exchange()] == ["That button no longer works."] * 2
    service.deliver(service.press(asked.buttons["Approve"]))
    service.press(asked.buttons["Reject"])
    told = {each.text.split()[0]: each for each in exchange()}
    assert sorted(told) == ["ACM-1", "Approved:", "This"] and asked.has_lost_buttons
    assert Approval.objects.get().status == "approved" and issue.comments.count() == 2

    # The work changes after Tom was shown it.
    model.script = lambda prompt: call("finish", summary="Second try.")
    request_changes(acme.owner, issue=issue, note="Again.")
    [review] = exchange()
    service.press(told["ACM-1"].buttons["Accept"], account=8)
    assert "Nothing was done" in exchange()[0].text and fresh(issue).status == Status.IN_REVIEW

    Channel.objects.filter(member=acme.owner.member).update(topics=[])
    type(tom.member).objects.filter(pk=tom.member.pk).update(access="viewer")
    service.press(review.buttons["Accept"], account=8)
    assert "can read Acme but not change it" in exchange()[0].text
    set_access(acme.owner, person=tom.member, access="member")
    service.press(review.buttons["Accept"], account=8)
    assert exchange()[0].text == "ACM-1 is accepted." and fresh(issue).status == Status.DONE

    remove_person(acme.owner, person=tom.member)
    service.write("Hello?", account=8)
    assert exchange() == []


@pytest.mark.usefixtures("linked")
def test_what_is_too_long_to_show_cannot_be_approved_from_there(acme, model, exchange):
    update_agent(acme.owner, agent=agent_of(acme.analyst), gated_tools=["comment"])
    model.script = lambda prompt: call("comment", body="🙂 " * 1500)
    acme.issue(assignee=acme.analyst)
    [asked] = exchange()
    assert list(asked.buttons) == ["Reject"] and "The rest is on the board" in asked.text


@pytest.mark.usefixtures("linked")
def test_approving_a_plan_starts_only_the_steps_that_it_showed(acme, model, service, exchange):
    update_company(acme.owner, approves_plans=True)
    model.script = in_turn(
        call("create_issue", title="Shown", description="", assignee="Maria"), call("wait")
    )
    plan = set_goal(acme.owner, title="Launch").issues.get()
    [asked] = exchange()
    create_issue(with_key(acme.ceo), title="Slipped in", parent=plan)

    service.press(asked.buttons["Approve"])
    assert any("Slipped in" in each.text and each.buttons for each in exchange())
    assert dict(plan.children.values_list("title", "status")) == {"Shown": "todo", "Slipped in": "blocked"}


@BOTH
@pytest.mark.usefixtures("linked")
def test_the_ceo_answers_where_it_was_asked_and_a_long_answer_comes_whole(acme, model, service, exchange):
    answer = "\n".join(f"Line {number} & more" for number in range(400))
    model.script = lambda prompt: answer
    service.deliver(service.write("What happened?"))
    parts = [each.text.replace("&amp;", "&") for each in exchange()]
    assert "\n".join(parts) == answer and len(parts) > 1
    assert lines(acme.owner, acme.ceo) == [("text", "What happened?"), ("text", answer)]

    ask(acme.owner, acme.ceo, "And now?")
    assert exchange() == []


@BOTH
@pytest.mark.usefixtures("linked")
def test_a_post_that_was_turned_away_is_repeated_and_one_that_may_have_arrived_is_not(
    acme, service, exchange
):
    def after(seconds):
        with later(seconds=seconds):
            send_to_bots()
        return [each.text[:16] for each in service.sent[1:]]

    service.faults = [service.flooded]
    acme.issue("One", assignee=acme.analyst)
    assert exchange() == [] == after(35) and after(45) == ["ACM-1 “One” is d"]

    service.faults = [(500, {})]
    acme.issue("Two", assignee=acme.analyst)
    work_until_quiet()
    assert after(50) == ["ACM-1 “One” is d"] and after(200)[1:] == ["The last message"]
    assert not Alert.objects.exists()


@pytest.mark.usefixtures("linked")
def test_a_message_that_breaks_its_action_holds_up_no_other(acme, service, exchange, monkeypatch):
    monkeypatch.setattr(receiving, "send_message", lambda *_, **__: 1 / 0)
    service.write("Hello"), service.write("/help")
    assert [each.text[:14] for each in exchange()] == ["Something went", "This chat is l"]


def test_who_may_add_a_bot_and_which(acme, outsider, service, bot):
    given = {"kind": "telegram", "api_base": service.url, **service.tokens}
    for person in (acme.person("Tom"), outsider):
        with pytest.raises(Forbidden):
            add_bot(person, **given)
    outsider.member.user.is_superuser = True
    for person, more, says in [
        (outsider, {}, "another company"),
        (acme.owner, {"token": "1:x"}, "Unauthorized"),
    ]:
        with pytest.raises(AgainstRule, match=says):
            add_bot(person, **given | more)
    assert add_bot(acme.owner, **given) == bot and "ABC-def" not in str(list(Secret.objects.values()))
    service.webhook = "https://example.com/hook"
    with pytest.raises(AgainstRule, match="has a webhook"):
        add_bot(acme.owner, **given)
    remove_bot(acme.owner, bot=bot)
    assert not Secret.objects.filter(name__contains="bot").exists()


def stop_listeners():
    threads = list(listening.listeners.values())
    listening.release_listeners()
    for thread in threads:
        thread.join()


@BOTH
@pytest.mark.long
@pytest.mark.django_db(transaction=True)
def test_one_listener_hears_each_message_once_through_a_crash_a_restart_and_a_refusal(
    acme, model, service, bot, monkeypatch, request
):
    def listen():
        for _ in range(3):
            listening.start_listeners()
        assert len(listening.listeners) == 1
        wait_until(lambda: service.has_delivered)

    def said():
        return [body for kind, body in lines(acme.owner, acme.ceo) if kind == "text"]

    def act_and_die(*arguments):
        real(*arguments)
        raise RuntimeError("Killed before the service was told")

    request.addfinalizer(stop_listeners)
    listen()
    service.write(make_link_code(acme.owner, bot=bot))
    wait_until(Channel.objects.exists)
    model.script = lambda prompt: call("ask_person", question="Which bank?")
    issue = acme.issue(assignee=acme.analyst)
    work_until_quiet()
    send_to_bots()

    real = listening.receive
    with monkeypatch.context() as patch:
        patch.setattr(listening, "receive", act_and_die)
        service.write("One")
        wait_until(lambda: not listening.listeners)
    listening.start_listeners()
    assert not listening.listeners and said() == ["One"]

    service.write("Two"), service.write("Three"), service.write("The blue one", replying_to=service.sent[-1])
    Bot.objects.update(lease_expires_at=timezone.now())
    getattr(service, "unacknowledged", set()).clear()
    listen()
    wait_until(lambda: fresh(issue).status == Status.TODO)
    assert said() == ["One", "Two", "Three"]

    revoked_at = timezone.now()
    service.refusal = "token_revoked"
    if service.kind == "slack":
        service.tell({"type": "disconnect", "reason": "refresh_requested"})
    wait_until(lambda: not listening.listeners)
    assert "token_revoked" in fresh(bot).problem and len(find_needs(acme.owner.member)) == 1
    assert fresh(bot).lease_expires_at >= revoked_at + timedelta(minutes=1)

    service.refusal = None
    add_bot(acme.owner, kind=service.kind, api_base=service.url, **service.tokens)
    listen()
    clear_outdated()
    assert find_needs(acme.owner.member) == [] and said() == ["One", "Two", "Three"]
