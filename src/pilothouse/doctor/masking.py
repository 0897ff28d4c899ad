"""Keeping secrets out of a report that may be pasted anywhere."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from pilothouse.config.schema import AppServer
from pilothouse.state import StateFolder, token_in_environment

MASK = "***"

_SHORTEST_SECRET = 4  # A header's value may be "1", and masking that would only garble the text.
_URL = re.compile(r"\b[a-z][a-z\d+.-]*://\S+", re.IGNORECASE)
_VARIABLE = re.compile(r"\$\{\w+\}")
_USUAL_ARGUMENTS = AppServer().args
_PUBLIC_KEYS = {
    *("plugins.allow", "plugins.deny"),
    *("id", "label", "transport", "command", "cwd", "authTokenEnv"),
}


def kept_secrets(state: StateFolder) -> set[str]:
    found = {token_in_environment()}
    with suppress(OSError, UnicodeError):
        found.add(state.stored_token())
    if note := state.running_gateway():
        found.add(note.token)
    return found - {""}


def masked(text: str, secrets: Collection[str] = ()) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, MASK)
    return _URL.sub(lambda match: _masked_url(match[0]), text)


def masked_settings(value: Any, key: str = "") -> Any:
    """Show text only where it is known to be harmless, since an unknown key may hold anything."""
    match value:
        case dict():
            return {name: masked_settings(each, name) for name, each in value.items()}
        case list():
            return [masked_settings(each, key) for each in value]
        case bool() | None:
            return value
        case str() if _VARIABLE.fullmatch(value) or value in _USUAL_ARGUMENTS:
            return value
        case str() if key == "url":
            return _masked_url(value)
        case str() if key in _PUBLIC_KEYS:
            return masked(value)
    return MASK


def _masked_url(url: str) -> str:
    """Not by `urlsplit`: a password that was never escaped may hold any character."""
    scheme, slashes, rest = url.partition("://") if "://" in url else ("", "", url)
    credentials, at, address = rest.rpartition("@")
    if re.search("[?#]", credentials):  # The @ may as well be in the query.
        return scheme + slashes + MASK
    address = re.sub(r"(?s)([?#]).*", rf"\1{MASK}", address)
    return scheme + slashes + (MASK + at if at else "") + address
