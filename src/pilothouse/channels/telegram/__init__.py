"""Talking to a chat from Telegram. Only `api` needs the extra."""
