"""Ids, whole and in part."""

import re
import uuid

_WHOLE = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SHOWN_DIGITS = 8
_COPY = "00000000-0000-8000-"  # Version 8 is for one's own kinds of UUID.


def is_whole(text: str) -> bool:
    """Say whether this is all of a thread's or a turn's id."""
    return _WHOLE.fullmatch(text) is not None


def new_copy_id() -> str:
    """Give an id for the copy of another machine's thread."""
    return _COPY + str(uuid.uuid4())[len(_COPY) :]


def is_copy(thread_id: str) -> bool:
    return thread_id.startswith(_COPY)


def has_part(whole: str, fragment: str) -> bool:
    """People name a thing by the start or the end of its id."""
    return whole.startswith(fragment) or whole.endswith(fragment)


def short_host_id(host_id: str) -> str:
    kind, _, name = host_id.partition(":")
    return f"{kind}:{name[:_SHOWN_DIGITS]}" if kind == "node" else host_id
