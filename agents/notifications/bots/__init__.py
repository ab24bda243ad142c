"""Telegram and Slack bots: a linked person answers, approves and chats with the CEO from there."""
