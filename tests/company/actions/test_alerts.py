from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from agents.demo.model_server import ModelServer, Raw, call
from agents.runs.health import health, report_alive
from agents.scheduler.tick import enqueue_due_agents
from company.actions.alerts import send_alerts
from company.actions.channels import add_channel
from company.core.errors import Malformed
from company.models import Alert
from tasks.actions.inbox import alert
from tests.support.cast import work_until_quiet


@pytest.fixture
def receiver(acme):
    """A webhook on loopback, added as a channel. The scripted server takes any JSON that is posted."""
    with ModelServer(lambda prompt: Raw(200, {})) as server:
        add_channel(acme.owner, name="Ops", url=f"json://127.0.0.1:{server.server_port}/hook")
        yield server


def later(**span):
    return time_machine.travel(timezone.now() + timedelta(**span))


def test_an_escalation_to_a_person_is_sent_once(acme, model, receiver):
    model.script = lambda prompt: call("escalate", reason="The bank said no.")
    acme.issue(assignee=acme.engineer)
    work_until_quiet()
    send_alerts()
    with later(minutes=1):
        send_alerts()
    [sent] = receiver.prompts
    assert "The bank said no." in sent.body["message"] and sent.body["title"] == "Pulseboard: Acme"


def test_a_flood_becomes_one_message(acme, receiver):
    for number in range(40):
        alert(acme.company.id, f"Trouble {number}", key=f"trouble {number}")
        send_alerts()
    with later(seconds=31):
        send_alerts()
    assert len(receiver.prompts) == 2
    assert "and 29 more" in receiver.prompts[1].body["message"]


def test_a_message_is_split_for_a_service_that_takes_only_short_ones(acme, monkeypatch):
    with ModelServer(lambda prompt: Raw(200, {})) as discord:
        monkeypatch.setattr("apprise.plugins.discord.NotifyDiscord.notify_url", discord.url)
        add_channel(acme.owner, name="Ops", url=f"discord://{'1' * 24}/{'t' * 64}")
        for number in range(10):
            alert(acme.company.id, f"Trouble{number} " + "word " * 55, key=f"trouble {number}")
        send_alerts()
    parts = [prompt.body["content"] for prompt in discord.prompts]
    assert max(map(len, parts)) <= 2000 and "".join(parts).count("Trouble") == 10


def test_an_alert_pings_nobody_in_slack_or_discord(acme, monkeypatch):
    with ModelServer(lambda prompt: Raw(200, {"ok": True})) as chat:
        monkeypatch.setattr("apprise.plugins.discord.NotifyDiscord.notify_url", chat.url)
        monkeypatch.setattr("apprise.plugins.slack.NotifySlack.api_url", f"{chat.url}/{{}}")
        add_channel(acme.owner, name="Discord", url=f"discord://{'1' * 24}/{'t' * 64}")
        add_channel(acme.owner, name="Slack", url="slack://xoxb-1234-1234-abc124/#ops")
        alert(acme.company.id, "Trouble: @everyone @here <@123>", key="k")
        send_alerts()
    assert len(chat.prompts) == 2
    for sent in (str(prompt.body) for prompt in chat.prompts):
        assert "Trouble" in sent and not [each for each in ("<@1", "@everyone", "@here") if each in sent]


def test_a_failed_delivery_is_retried_later_and_later(acme, receiver):
    receiver.script = lambda prompt: Raw(500 if len(receiver.prompts) < 3 else 200, {})
    alert(acme.company.id, "Trouble", key="trouble")
    tries = []
    for seconds in (0, 35, 70, 100):
        with later(seconds=seconds):
            send_alerts()
        tries.append(len(receiver.prompts))
    assert (tries, Alert.objects.count()) == ([1, 2, 2, 3], 0)


def test_a_dead_channel_keeps_only_its_newest_alerts(acme, receiver):
    receiver.script = lambda prompt: Raw(500, {})
    channel = acme.company.channels.get()
    Alert.objects.bulk_create(Alert(channel=channel, text=str(number)) for number in range(1200))
    send_alerts()
    assert sorted(int(each.text) for each in Alert.objects.all()) == list(range(700, 1200))


@pytest.mark.parametrize(
    "url",
    ["hunter2hunter2", "tgram://hunter2hunter2/1", "slak://hunter2hunter2/b", "https://a/hunter2hunter2"],
)
def test_a_refused_address_stays_out_of_the_log(acme, caplog, url):
    with pytest.raises(Malformed):
        add_channel(acme.owner, name="Ops", url=url)
    assert caplog.text == ""


def test_a_growing_queue_is_told_once(acme, receiver):
    for number in range(10):
        acme.issue(assignee=acme.hire(f"Clerk {number}"))
    with later(minutes=6):
        enqueue_due_agents()
        enqueue_due_agents()
    assert "10 agents have waited" in Alert.objects.get().text


def test_health_names_what_has_gone_silent(db):
    report_alive("beat"), report_alive("worker one")
    assert health().fault == ""
    with later(seconds=30):
        assert "No worker" in health().fault
        report_alive("worker one")
        assert "Beat" in health().fault
