from agents.notifications.bots.base import Client
from agents.notifications.bots.slack import SlackClient
from agents.notifications.bots.telegram import TelegramClient
from company.access.vault import reveal
from company.models import Bot

CLIENTS: dict[str, type[Client]] = {Bot.Kind.TELEGRAM: TelegramClient, Bot.Kind.SLACK: SlackClient}


def client_of(bot: Bot) -> Client:
    return CLIENTS[bot.kind](bot.api_base, reveal(bot.token), reveal(bot.app_token) if bot.app_token else "")
