"""Chatting with an agent, as a person."""

from agents.actions.chat import send_message
from agents.runs.chat import messages_in
from tasks.actions.chats import chat_id
from tests.support.cast import agent_of, work_until_quiet


def write(person, member, body="Hello", **more):
    return send_message(person, agent=agent_of(member), body=body, **more)


def lines(person, member):
    """The chat, as pairs of each line's kind and text."""
    return list(messages_in(chat_id(person.member.id, member.id)).values_list("kind", "body"))


def ask(person, member, body="Hello", **more):
    """The lines that follow this message."""
    number = write(person, member, body, **more).number
    work_until_quiet()
    return lines(person, member)[number:]
