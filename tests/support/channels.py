"""Webhooks on loopback, as the channels of a company or a person."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from agents.demo.model_server import ModelServer, Raw
from company.actions.alerts import send_alerts
from company.models import Channel


class Webhooks:
    """The scripted server takes any JSON that is posted. Each address adds its name to what it posts."""

    def __init__(self, server):
        self.server = server

    def url(self, name):
        return f"json://127.0.0.1:{self.server.server_port}/hook?:name={name}"

    def take(self, name):
        """Sends what is waiting, and returns the messages that have reached this one since the last look."""
        for _ in range(2):
            Channel.objects.filter(name=name).update(quiet_until=timezone.now())
            send_alerts()
        mine = [prompt for prompt in self.server.prompts if prompt.body["name"] == name]
        self.server.prompts[:] = [prompt for prompt in self.server.prompts if prompt.body["name"] != name]
        return [prompt.body["message"] for prompt in mine]

    def lines(self, name):
        return [line for message in self.take(name) for line in message.splitlines()]


@pytest.fixture(scope="session")
def _webhook_server():
    with ModelServer(None) as server:
        yield server


@pytest.fixture
def webhooks(_webhook_server):
    _webhook_server.script = lambda prompt: Raw(200, {})
    _webhook_server.prompts.clear()
    return Webhooks(_webhook_server)


def later(**span):
    return time_machine.travel(timezone.now() + timedelta(**span))
