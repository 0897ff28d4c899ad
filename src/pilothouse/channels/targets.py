"""Sending through Apprise to those of a URL's targets that a notification has not yet reached.

One URL can name many targets, such as topics or addresses, and Apprise reports a failure if any
of them fails. Its services ask `is_delivered` before each target and call `mark_delivered` after,
but Apprise keeps those marks for one call only. Here they are given back, to outlast it.
"""

import hashlib
import logging
from typing import TYPE_CHECKING, NamedTuple

from pilothouse.channels.retrying import ChannelDownError

if TYPE_CHECKING:
    from apprise import NotifyBase


class Progress(NamedTuple):
    reached: frozenset[str]
    is_complete: bool


def digest(text: str) -> str:
    """A URL or a target may be a secret, so the database gets only this."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def send(url: str, title: str, text: str, reached: frozenset[str]) -> Progress:
    """Block until done. Raise `ChannelDownError` if targets are left, and none was gained."""
    import apprise

    logging.getLogger("apprise").disabled = True  # It would quote the URL.
    services, scheme = apprise.Apprise(), url.partition("://")[0][:20] if "://" in url else "?"
    if not services.add(url):
        raise ChannelDownError(f"Apprise does not take the {scheme}:// URL in notifications.urls.")
    gained, is_complete = set[str](), True
    for position, service in enumerate(services):  # One entry may hold several URLs.
        if (whole := digest(f"{url} {position}")) in reached:
            continue
        _track(service, reached, gained)
        if apprise.Apprise(service).notify(text, title, body_format=apprise.NotifyFormat.TEXT):
            gained.add(whole)
        else:
            is_complete = False
    if not (is_complete or gained - reached):
        subject = "A target of the" if reached else "The"
        raise ChannelDownError(
            f"{subject} {scheme}:// URL in notifications.urls took no notification."
        )
    return Progress(reached | gained, is_complete)


def _track(service: "NotifyBase", reached: frozenset[str], gained: set[str]) -> None:
    # Apprise's own marks still serve a URL that asks for retries, with `?retry=`.
    is_marked, mark = service.is_delivered, service.mark_delivered
    account = service.url_id()  # type: ignore[no-untyped-call]

    def name(key: object) -> str:
        return digest(f"{account} {key!r}")

    def is_delivered(key: object, per_message: bool = False) -> bool:
        return name(key) in reached or is_marked(key, per_message)

    def mark_delivered(key: object, per_message: bool = False) -> None:
        if type(key) is not object:  # That is Apprise's mark for a piece of text, not a target.
            gained.add(name(key))
        mark(key, per_message)

    vars(service).update(is_delivered=is_delivered, mark_delivered=mark_delivered)
