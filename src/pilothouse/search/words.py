"""The form in which words are indexed, and finding them again in a text. No I/O.

Case, accents and Unicode form are ignored. In a script that puts no spaces between its words each
character counts as a word, so that any run of them is a phrase.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from pilothouse.text import one_line

_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_TERMINAL_STYLE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_ACCENT = re.compile("[\u0300-\u036f]")
_UNSPACED = re.compile(  # Thai to Myanmar, Khmer, kana, Han and Hangul.
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003ffff]"
)
_STROKED = str.maketrans("øłđħı", "oldhi")
_BEFORE, _LENGTH = 60, 220
_CHUNK = 256


class _Folding(dict[int, str]):
    def __missing__(self, code: int) -> str:
        plain = _ACCENT.sub("", unicodedata.normalize("NFKD", chr(code).casefold())).casefold()
        plain = unicodedata.normalize("NFC", plain.translate(_STROKED))
        self[code] = " " if 0xD800 <= code <= 0xDFFF else _UNSPACED.sub(r" \g<0> ", plain)
        return self[code]


_FOLDING = _Folding()


def folded(text: str) -> str:
    """Give a text as the index's tokenizer needs it. That lowers the case of ASCII itself."""
    return _folded(_shown(text))


def _shown(text: str) -> str:
    text = _TERMINAL_STYLE.sub("", text) if "\x1b" in text else text
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def _folded(text: str) -> str:
    return text if text.isascii() else _NOT_ASCII.sub(lambda run: run[0].translate(_FOLDING), text)


class Pattern:
    """A phrase, as the tokens that the index has for it."""

    def __init__(self, tokens: Sequence[str], *, is_prefix: bool) -> None:
        self.tokens = tokens
        ending = r"[^\W_]*" if is_prefix else r"(?![^\W_])"
        self._whole = re.compile(r"(?<![^\W_])" + r"[\W_]+".join(map(re.escape, tokens)) + ending)

    def first_in(self, text: str, start: int = 0) -> tuple[int, int] | None:
        """To look for the first token by itself is many times faster than a search."""
        while (start := text.find(self.tokens[0], start)) >= 0:
            if match := self._whole.match(text, start):
                return match.span()
            start += 1
        return None


class Excerpt(NamedTuple):
    snippet: str
    words: list[str]


def excerpt(text: str, patterns: Sequence[Pattern]) -> Excerpt:
    """Give a line around the first of the patterns that a text has, and how it spells them all."""
    text = _shown(text)
    lowered = _folded(text).lower()
    spans: list[tuple[int, int]] = []
    for pattern in patterns:
        near = pattern.first_in(lowered, max(spans[0][0] - _BEFORE, 0)) if spans else None
        spans += filter(None, [near or pattern.first_in(lowered)])
    if not text.isascii():
        spans = [(_place_in(text, start), _place_in(text, end - 1) + 1) for start, end in spans]
    start = max(spans[0][0] - _BEFORE, 0) if spans else 0
    if start:  # Begin with the match's own line if that is near, and else with a whole word.
        line, word = text.rfind("\n", start, spans[0][0]), text.find(" ", start, spans[0][0])
        start = max(start, (line if line >= 0 else word) + 1)
    end = start + _LENGTH
    snippet = (
        "…" * (start > 0) + one_line(text[start:end]) + "…" * bool(text[end : end + 9].strip())
    )
    return Excerpt(snippet, list(dict.fromkeys(text[a:b][:_LENGTH] for a, b in spans)))


def _place_in(text: str, folded_place: int) -> int:
    """Give the character that became the one at a place in the folded text."""
    for start in range(0, len(text), _CHUNK):
        chunk = text[start : start + _CHUNK]
        if folded_place < (length := len(_folded(chunk))):
            ends = list(accumulate(len(_FOLDING[ord(each)]) for each in chunk))
            return start + bisect_right(ends, folded_place)
        folded_place -= length
    return len(text)
