"""Who is heard."""

import re

from pilothouse.config.schema import Config

_USER_ID = re.compile(r"(?:tg:|telegram:)?\s*([1-9][0-9]{0,18})", re.IGNORECASE)


def users(config: Config) -> set[int]:
    entries = config.document.channels.telegram.allow_from
    return {user for entry in entries if (user := _user_in(entry))}


def warning(config: Config) -> str | None:
    telegram = config.document.channels.telegram
    if not telegram.token_in_use:
        return None
    if not telegram.allow_from:
        return "Telegram hears nobody. Put your numeric user id in channels.telegram.allowFrom."
    if unusable := [entry for entry in telegram.allow_from if not _user_in(entry)]:
        return f"Ignoring {unusable} in channels.telegram.allowFrom. Give numeric user ids."
    return None


def _user_in(entry: int | str) -> int | None:
    found = _USER_ID.fullmatch(str(entry).strip())
    return int(found[1]) if found else None
