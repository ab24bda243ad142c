import pytest
import time_machine
from django.utils import timezone

from agents.routing.rules import add_rule
from tests.support.chats import ChatServer, add_source


@pytest.fixture
def chat():
    with ChatServer() as server:
        yield server


@pytest.fixture
def clock():
    with time_machine.travel(timezone.now()) as clock:
        yield clock


@pytest.fixture
def slack(acme, chat):
    add_rule(acme.owner, assignee=acme.engineer)
    links = {"UMARIA": acme.owner.member}
    return add_source(
        acme.owner, "slack", api_base=chat.url, chats=["C1"], senders=["U1"], linked_owners=links
    )


@pytest.fixture
def telegram(acme, chat):
    add_rule(acme.owner, assignee=acme.engineer)
    links = {"2": acme.owner.member}
    return add_source(
        acme.owner, "telegram", api_base=chat.url, chats=["-100"], senders=["1"], linked_owners=links
    )
