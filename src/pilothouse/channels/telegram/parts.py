"""Joining what a user sent as one message, and Telegram passes on as several. No I/O.

Each photo of an album is an update, with the album's id. The parts of a long text have no mark, so
they are known by their length: Telegram's apps cut it at a break in the second half of the limit.
"""

from collections.abc import Iterable

from pilothouse.channels.telegram import limits
from pilothouse.channels.telegram.shapes import COMMAND, Conversation, Said, Update

_MOST_SECONDS_APART = 3


def joined(updates: Iterable[Update]) -> list[Update]:
    """A whole message has the place and the id of its last part."""
    whole: dict[int, Update] = {}
    latest: dict[tuple[Conversation, int], tuple[int, Said, Said]] = {}
    for update in updates:
        if isinstance(part := update.event, Said):
            speaker, message = (part.conversation, part.user), part
            if speaker in latest:
                earlier_id, earlier_part, so_far = latest[speaker]
                if _continues(earlier_part, part):
                    message = _extended(so_far, earlier_part, part)
                    del whole[earlier_id]
            latest[speaker] = update.id, part, message
            update = Update(update.id, message)
        whole[update.id] = update
    return list(whole.values())


def may_go_on(update: Update) -> bool:
    part = update.event
    return isinstance(part, Said) and (part.album is not None or _may_be_cut(part))


def _continues(earlier: Said, part: Said) -> bool:
    if earlier.album or part.album:
        return earlier.album == part.album
    is_words = not (part.photo_ids or part.has_other_media or COMMAND.fullmatch(part.text))
    is_soon = part.sent_at - earlier.sent_at <= _MOST_SECONDS_APART
    return _may_be_cut(earlier) and is_words and is_soon


def _may_be_cut(part: Said) -> bool:
    return not part.photo_ids and limits.length(part.text) >= limits.MESSAGE // 2


def _extended(so_far: Said, earlier: Said, part: Said) -> Said:
    # Telegram trims the break that a text was cut at. A full part was cut where there was none.
    gap = "" if limits.length(earlier.text) >= limits.MESSAGE else "\n"
    return so_far._replace(
        text=gap.join(filter(None, (so_far.text, part.text))),
        photo_ids=so_far.photo_ids + part.photo_ids,
        has_other_media=so_far.has_other_media or part.has_other_media,
    )
