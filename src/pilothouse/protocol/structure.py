"""Measuring JSON before it is parsed. Its size says little of the stack and memory it takes."""

import re
from itertools import accumulate

# Codex reads nothing deeper than 128, and every reader of ours has stack for this much.
MAX_NESTING = 200
MAX_VALUES = 100_000
# A node relays whole items. No batch of its journal may be refused, and 4 MiB hold fewer than this.
MAX_NODE_VALUES = 2_500_000

_ALL_BUT_MARKS = bytes(set(range(256)) - set(b'[]{},"'))
_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..))", re.IGNORECASE)
_STEPS = dict.fromkeys(b"[{", 1) | dict.fromkeys(b"]}", -1)


def is_too_deep(json: bytes) -> bool:
    if json.count(b"[") + json.count(b"{") <= MAX_NESTING:
        return False
    brackets = _marks(_unescaped(json)).replace(b",", b"")
    return max(accumulate(map(_STEPS.__getitem__, brackets)), default=0) > MAX_NESTING


def has_too_many_values(json: bytes, most: int = MAX_VALUES) -> bool:
    if len(json) <= most:
        return False
    json = _unescaped(json)
    strings = json.count(b'"') // 2  # Each value may have a key.
    return strings > 2 * most or len(_marks(json).translate(None, b"]}")) > most


def mended(json: bytes) -> str:
    """JavaScript cuts a text in the middle of an emoji, and then writes the half that is left."""
    text = json.decode(errors="replace")
    return _ESCAPE.sub(lambda found: "\ufffd" if found[1] else found[0], text)


def _unescaped(json: bytes) -> bytes:
    return json.replace(b"\\\\", b"").replace(b'\\"', b"")


def _marks(unescaped: bytes) -> bytes:
    """Give the brackets and commas that are not inside strings."""
    marks = unescaped.translate(None, _ALL_BUT_MARKS).replace(b'""', b"")
    return b"".join(marks.split(b'"')[::2])
