"""Making other people's text safe to compare, cut and print."""

import re
import unicodedata

CLIPPED = "\n[… clipped]"

_CONTROLS = "\x00-\x08\x0b-\x1f\x7f-\x9f"
_DIRECTION_OVERRIDES = "\u202a-\u202e\u2066-\u2069"
_UNSAFE = re.compile(f"[{_CONTROLS}{_DIRECTION_OVERRIDES}]")
_MAX_UTF8_BYTES_PER_CHARACTER = 4


def one_line(text: str) -> str:
    return " ".join(_UNSAFE.sub(" ", text).split())


def fold(text: str) -> str:
    """Give the form in which texts that differ only in case or Unicode form are equal."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def printable(text: str) -> str:
    """Spell out whatever a terminal would obey instead of show."""
    return _UNSAFE.sub(lambda match: _spelled(match[0]), text.replace("\r\n", "\n"))


def revealed(text: str) -> str:
    """Spell out invisible characters too, for text that someone is about to approve."""
    return "".join(c if c.isprintable() or c in "\n\t" else _spelled(c) for c in text)


def exceeds(text: str, max_bytes: int) -> bool:
    if len(text) * _MAX_UTF8_BYTES_PER_CHARACTER <= max_bytes:
        return False
    return len(text) > max_bytes or len(text.encode()) > max_bytes


def cut(text: str, max_bytes: int, marker: str = CLIPPED) -> str:
    """Fit text and, if any is lost, a marker into a size in UTF-8, between two characters."""
    if not exceeds(text, max_bytes):
        return text
    room = max_bytes - len(marker.encode())
    return text[:room].encode()[:room].decode(errors="ignore") + marker


def _spelled(character: str) -> str:
    return character.encode("unicode_escape").decode()
