"""A node names itself, so its name must not be able to pass for another host's."""

import unicodedata
from collections.abc import Iterable

from pilothouse.text import fold, one_line

_LONGEST = 64
_LOOKALIKE_SCRIPTS = ("CYRILLIC", "GREEK")


def label_for(name: str, node_id: str, others: Iterable[str]) -> str:
    label = "".join(filter(str.isprintable, one_line(name)))[:_LONGEST].strip()
    disguised = ":" in label or any(
        unicodedata.name(character, "").startswith(_LOOKALIKE_SCRIPTS) for character in label
    )
    if not label or disguised or _letters(label) in map(_letters, others):
        return f"{label} (node {node_id[:8]})".strip()
    return label


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, fold(text)))
