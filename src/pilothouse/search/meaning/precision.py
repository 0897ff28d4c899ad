"""Which queries ask for exact text, so that sessions in other words would be noise. No I/O."""

import re

from pilothouse.protocol.search import HitKind
from pilothouse.search.query import Query

KINDS: tuple[HitKind, ...] = ("title", "prompt", "reply")
"""The texts that are embedded."""

_CODE = re.compile(r"[_/\\=<>{}\[\]`$@#]|\w[.:(]+\w|\w\(\)|[a-z][A-Z]|\d|^--?\w")


def wants_meaning(query: Query, *, has_matches: bool) -> bool:
    """One word, or words with code among them, are taken loosely only if nothing has them."""
    if query.has_quotes or (query.kinds and set(KINDS).isdisjoint(query.kinds)):
        return False
    typed = [phrase.text for phrase in query.phrases]
    plain = [word for word in typed if any(map(str.isalpha, word)) and not _CODE.search(word)]
    return bool(plain) and (not has_matches or len(typed) == len(plain) > 1)
