"""What a node is called. It chooses that itself, so it must not pass for another host."""

import re
import unicodedata
from collections.abc import Iterable

from pilothouse.text import fold, one_line

_LONGEST = 64
_LIKE_AN_ID = re.compile(r"local|[0-9a-f]{4,}|.*:.*")
_BLANK_LETTERS = "\u115f\u1160"
# The everyday Cyrillic and Greek letters that look like Latin ones.
_AS_LATIN = str.maketrans(
    "АВЕКМНОРСТУХЬЗабвгеикмнопрстухьΑΒΕΖΗΙΚΜΝΟΡΤΥΧαβγεηικμνορςστυχω",
    "ABEKMHOPCTYXb3a6breukmhonpctyxbABEZHIKMNOPTYXabyenikuvopcotuxw",
    _BLANK_LETTERS,
)


def label_for(name: str, node_id: str, others: Iterable[str]) -> str:
    label = "".join(filter(str.isprintable, one_line(name)))[:_LONGEST].strip()
    is_taken = any(_look_alike(label, other) for other in others)
    if is_taken or not _letters(label) or _LIKE_AN_ID.fullmatch(_latinised(label)):
        return f"{label} (ID {node_id[:8]})".strip()
    return label


def _look_alike(one: str, other: str) -> bool:
    these, those = _letters(one), _letters(other)
    return fold(one) == fold(other) or (
        len(these) == len(those) and all(map(_may_pass_for, these, those))
    )


def _may_pass_for(one: str, other: str) -> bool:
    """There are too many rarer letters to list, so each counts as like any Latin one."""
    latin, foreign = sorted((one, other))
    is_known = unicodedata.east_asian_width(foreign) == "W" or re.match("[a-z0-9α-ωа-я]", foreign)  # noqa: RUF001
    return one == other or (latin.isascii() and not is_known)


def _latinised(text: str) -> str:
    return fold(unicodedata.normalize("NFKD", text).translate(_AS_LATIN))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFD", _latinised(text))))
