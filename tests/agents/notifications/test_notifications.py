from datetime import UTC, datetime, time

import pytest
import time_machine

from agents.demo.model_server import Raw, call
from agents.needs.query import find_needs, updates_for
from agents.notifications.morning import send_digests
from agents.notifications.preferences import add_own_channel, preferences_of, set_preferences
from company.actions import alerts
from company.actions.channels import add_channel
from company.core.errors import Forbidden, Malformed
from company.models import Channel, Secret
from tasks.actions.comments import add_comment
from tasks.actions.creating import create_issue
from tasks.actions.finishing import cancel
from tasks.actions.inbox import alert, dismiss
from tasks.actions.people import remove_person
from tasks.actions.reminders import raise_unanswered
from tasks.models import Status
from tests.support.api import Api
from tests.support.cast import fresh, with_key, work_until_quiet
from tests.support.channels import later
from tests.support.pressing import button
from tests.support.visiting import signed_in

TELEGRAM = "tgram://123456:never_to_be_shown/1"


@pytest.fixture
def phone(acme, webhooks):
    """Maria's own channel, as `phone()`: the lines that have reached it since the last look."""
    add_own_channel(acme.owner, name="phone", url=webhooks.url("phone"))
    return lambda: webhooks.lines("phone")


def test_a_person_hears_the_end_of_what_they_asked_for_and_no_other(acme, model, phone):
    mine = acme.issue("Count the beans", assignee=acme.analyst)
    create_issue(acme.person("Tom"), title="Not hers", assignee=acme.analyst)
    create_issue(with_key(acme.ceo), title="A step", assignee=acme.analyst)
    cancel(acme.owner, issue=acme.issue("Her own doing"))
    work_until_quiet()
    [ended] = phone()
    assert ended.startswith("ACM-1 “Count the beans” is done: Done. http") and ended.endswith(
        "/ACM/issues/ACM-1"
    )

    model.script = lambda prompt: call("finish", summary="There were\n412, @Maria.")
    add_comment(acme.owner, issue=mine, body="@CEO how many?")
    work_until_quiet()
    assert sorted(line.partition(" http")[0] for line in phone()) == [
        f"{name} answered on ACM-1 “Count the beans”: There were 412, @Maria." for name in ("Analyst", "CEO")
    ]
    assert updates_for(acme.owner.member).count() == 3 and find_needs(acme.owner.member) == []


def test_an_agent_with_a_key_answers_a_comment_once(acme, phone):
    issue, outside = (
        acme.issue(status=Status.BACKLOG),
        with_key(acme.hire("Poller", adapter="external", model=None)),
    )
    add_comment(acme.owner, issue=issue, body="@Poller well?")
    for body in ("Fine.", "Still fine."):
        add_comment(outside, issue=issue, body=body)
    [line] = phone()
    assert ": Fine. " in line


def test_an_unanswered_question_is_raised_once_more_and_then_goes_to_the_owners(acme, model, phone, webhooks):
    tom = acme.person("Tom")
    add_channel(acme.owner, name="company", url=webhooks.url("company"))
    model.script = lambda prompt: call("ask_person", question="Which bank?")
    issue = create_issue(tom, title="Pay", assignee=acme.analyst)
    work_until_quiet()
    assert len(webhooks.lines("company")) == 1
    dismiss(tom)

    heard = []
    for hours in (3, 5, 6, 10, 20, 30):
        with later(hours=hours):
            raise_unanswered()
            heard.append((tom.member.inbox.count(), len(phone()), len(find_needs(acme.owner.member))))
    assert heard == [(1, 0, 0), (2, 0, 0), (2, 0, 0), (2, 1, 1), (2, 0, 1), (2, 0, 1)]

    button(signed_in(acme.owner), "/ACM/", "Answer")(body="The blue one.")
    assert (
        fresh(issue).status == Status.TODO and find_needs(tom.member) == find_needs(acme.owner.member) == []
    )


def test_a_question_that_is_asked_again_has_one_reminder(acme, model):
    model.script = lambda prompt: call("ask_person", question="Which bank?")
    issue = acme.issue(assignee=acme.analyst)
    work_until_quiet()
    add_comment(acme.owner, issue=issue, body="Any.")
    work_until_quiet()
    with later(hours=5):
        raise_unanswered()
    assert acme.owner.member.inbox.filter(reason="reminder").count() == 1


def test_a_persons_channel_is_theirs_alone_and_its_address_is_a_secret(acme):
    tom, vera, company = acme.person("Tom"), acme.person("Vera", "viewer"), f"companies/{acme.company.id}"
    for url in ("json://127.0.0.1:9/", f"{TELEGRAM}, json://127.0.0.1:9/"):
        with pytest.raises((Forbidden, Malformed)):
            add_own_channel(tom, name="Mine", url=url)
    Api.of(vera).post(f"{company}/alert-channels", {"name": "Ours", "url": TELEGRAM}, status=403)
    Api.of(acme.ceo).post(f"{company}/my-channels", {"name": "Its", "url": TELEGRAM}, status=403)
    made = Api.of(vera).post(f"{company}/my-channels", {"name": "Hers", "url": TELEGRAM}, status=201)

    maria = Api.of(acme.owner)
    assert maria.get(f"{company}/alert-channels") == maria.get(f"{company}/my-channels") == []
    maria.patch(f"alert-channels/{made['id']}", {"topics": []}, status=404)
    maria.delete(f"alert-channels/{made['id']}", status=404)
    assert "Hers" not in signed_in(acme.owner).get("/admin/ACM/company/channel/").text
    page = signed_in(vera).get("/ACM/notifications").text
    assert "Hers" in page and "never_to_be" not in page + str(made) + str(list(Secret.objects.values()))

    remove_person(acme.owner, person=vera.member)
    assert not Channel.objects.exists() and not Secret.objects.filter(name__startswith="channel").exists()


def test_a_person_chooses_topics_and_the_digest_on_their_page(acme, phone):
    maria, channel = signed_in(acme.owner), str(Channel.objects.get().id)
    save = button(maria, "/ACM/notifications", "Save")
    assert save(timezone="Mars/Olympus").status_code == 400
    save(**{channel: ["mentions", "digest"]}, browser=[], timezone="asia/tokyo", digest_time="07:30")
    chosen = Api.of(acme.owner).get(f"companies/{acme.company.id}/notifications")
    assert (chosen["timezone"], chosen["browserTopics"], chosen["digestDueAt"][10:]) == (
        "Asia/Tokyo",
        [],
        "T22:30:00Z",
    )

    changed = Api.of(acme.owner).patch(f"companies/{acme.company.id}/notifications", {"digestTime": "06:15"})
    assert (changed["digestTime"], changed["digestDueAt"][10:]) == ("06:15", "T21:15:00Z")

    alert(acme.company.id, "Trouble", key="trouble")
    add_comment(acme.person("Tom"), issue=acme.issue(), body="@Maria look")
    button(maria, "/ACM/notifications", "Send a test")()
    assert [line[:17] for line in phone()] == ["Tom mentioned you", "This is a test. P"]
    assert maria.get("/ACM/notifications/new?after=0").json()["notifications"] == []


def test_the_morning_digest_keeps_local_time_skips_quiet_days_and_makes_up_for_a_stopped_server(
    acme, webhooks
):
    def at(*moment, ends=""):
        with time_machine.travel(datetime(2031, *moment, tzinfo=UTC)):
            if ends:
                cancel(acme.owner, issue=acme.issue(ends))
            send_digests(), send_digests()
            return webhooks.take("mail")

    with time_machine.travel(datetime(2031, 3, 28, 12, tzinfo=UTC)):
        set_preferences(acme.owner, timezone="Europe/Berlin", digest_time=time(8))
        add_own_channel(acme.owner, name="mail", url=webhooks.url("mail"), topics=["digest"])

    assert at(3, 29, 6, 59, ends="Friday") == []
    [saturday] = at(3, 29, 7, 0)
    # The clocks go forward in the night to 30 March.
    assert at(3, 30, 5, 59, ends="Saturday") == []
    [sunday] = at(3, 30, 6, 0)
    assert "Friday" in saturday and "Since 29 Mar 2031, 08:00 CET" in sunday and "Friday" not in sunday
    assert at(3, 31, 6, 0) == []
    assert at(3, 31, 9, 0, ends="Monday") == []
    [after_three_days] = at(4, 3, 15, 0)
    assert "Monday" in after_three_days
    assert preferences_of(acme.owner.member).digest_due_at == datetime(2031, 4, 4, 6, tzinfo=UTC)


def test_a_message_that_a_crash_cut_off_is_not_sent_twice_and_not_passed_over(
    acme, phone, webhooks, monkeypatch
):
    alert(acme.company.id, "Trouble", key="trouble")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(alerts, "note_delivered", lambda *_, **__: exit())
        alerts.send_alerts()
    alert(acme.company.id, "More trouble", key="more")
    assert [line[:12] for line in phone()] == ["Trouble http", "The last mes", "More trouble"]


def test_a_slow_channel_is_not_sent_to_by_a_second_worker(acme, phone, monkeypatch):
    def slowly(*message):
        with later(seconds=45):
            alerts.send_alerts()
        sent.append(message)
        return True

    sent = []
    monkeypatch.setattr(alerts, "_notify", slowly)
    alert(acme.company.id, "Trouble", key="trouble")
    alerts.send_alerts()
    assert len(sent) == 1


def test_text_stays_text_in_each_services_markup(acme, webhooks, monkeypatch):
    server = webhooks.server
    server.script = lambda prompt: Raw(200, {"ok": True})
    monkeypatch.setattr("apprise.plugins.discord.NotifyDiscord.notify_url", server.url)
    monkeypatch.setattr("apprise.plugins.slack.NotifySlack.api_url", f"{server.url}/{{}}")
    monkeypatch.setattr("apprise.plugins.telegram.NotifyTelegram.notify_url", f"{server.url}/")
    for url in (f"discord://{'1' * 24}/{'t' * 64}", "slack://xoxb-1234-1234-abc124/#ops", TELEGRAM):
        add_own_channel(acme.owner, name="Mine", url=url)
    alert(
        acme.company.id,
        "<b>Go</b> [here](http://a.example) <http://a.example|here> <!channel>\n||x||",
        key="k",
    )
    alerts.send_alerts()
    sent = [str(prompt.body) for prompt in server.prompts]
    [discord], [telegram] = ([each for each in sent if mark in each] for mark in ("'tts'", "parse_mode"))
    [slack] = set(sent) - {discord, telegram}
    assert "[here](" not in discord and "||x" not in discord
    assert "<b>Go" not in telegram and "<http" not in slack and "<!channel" not in slack
