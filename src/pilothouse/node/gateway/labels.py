"""A node names itself, so its name must not be able to pass for another host's."""

import re
from collections.abc import Iterable

from pilothouse.text import fold, one_line

_LONGEST = 64
_LIKE_AN_ID = re.compile(r"(?i)local|[0-9a-f]{4,}|.*:.*")


def label_for(name: str, node_id: str, others: Iterable[str]) -> str:
    label = "".join(filter(str.isprintable, one_line(name)))[:_LONGEST].strip()
    # Beyond ASCII there are too many ways for one letter to look like another.
    disguised = not label.isascii() or _LIKE_AN_ID.fullmatch(label)
    if not label or disguised or _letters(label) in map(_letters, others):
        return f"{label} (node {node_id[:8]})".strip()
    return label


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, fold(text)))
