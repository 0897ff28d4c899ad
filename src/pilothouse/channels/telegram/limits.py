"""Fitting text into Telegram's limits.

The Bot API gives them in "characters", and measures parts of a message in UTF-16 code units.
We count those units, which is within the limit on either reading.
"""

from collections.abc import Iterator

MESSAGE = 4096
TOAST = 200
BUTTONS = 100


def pieces(text: str) -> Iterator[str]:
    """Split between lines or words where that is near. Telegram refuses a blank message."""
    start = 0
    while start < len(text):
        piece = _fitted(text[start : start + MESSAGE], MESSAGE)
        if start + len(piece) < len(text):
            half = len(piece) // 2
            piece = piece[: piece.rfind("\n", half) + 1 or piece.rfind(" ", half) + 1 or None]
        start += len(piece)
        if piece.strip():
            yield piece


def length(text: str) -> int:
    return len(text.encode("utf-16-le", "replace")) // 2


def shortened(text: str, units: int) -> str:
    return text if _fitted(text, units) == text else f"{_fitted(text, units - 1)}…"


def _fitted(text: str, units: int) -> str:
    return text.encode("utf-16-le", "replace")[: units * 2].decode("utf-16-le", "ignore")
