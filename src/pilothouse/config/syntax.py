"""JSON5 as text: parsing it, and adding a key without disturbing the rest."""

import json
import re
from collections.abc import Sequence
from typing import Any

import json5

MAX_NESTING = 24

_TOKEN = re.compile(
    r"""(?P<comment>//[^\r\n]*|/\*.*?\*/)|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\w$]+|\S""",
    re.DOTALL,
)


def parse(text: str) -> Any:
    """Raise `ValueError`, with the line at fault where there is one."""
    tokens = _tokens(text)
    if not tokens:
        return {}
    depth = 0
    for token in tokens:
        depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
        if depth > MAX_NESTING:
            raise ValueError(f"it is nested more than {MAX_NESTING} levels deep")
    try:
        return json5.loads(text, allow_duplicate_keys=False)
    except ValueError as error:
        raise ValueError(str(error).replace("<string>:", "line ")) from None


def with_key(text: str, path: Sequence[str], value: object) -> str:
    """Add a key that a valid document lacks. Comments, order and line endings stay."""
    newline = "\r\n" if "\r\n" in text else "\n"
    if not _tokens(text):
        text += f"{newline if text.strip() else ''}{{{newline}}}{newline}"
    tokens = _tokens(text)
    opening, depth = _deepest_object(tokens, path)
    for key in reversed(path[depth + 1 :]):
        value = {key: value}
    margin = newline + "  " * (depth + 1)
    entry = f"{json.dumps(path[depth])}: {json.dumps(value, indent=2)}".replace("\n", margin)
    comma = "" if tokens[opening + 1][0] == "}" else ","
    at = tokens[opening].end()
    return f"{text[:at]}{margin}{entry}{comma}{text[at:]}"


def _tokens(text: str) -> list[re.Match[str]]:
    return [token for token in _TOKEN.finditer(text) if not token["comment"]]


def _deepest_object(tokens: list[re.Match[str]], path: Sequence[str]) -> tuple[int, int]:
    """Find the brace that opens the last existing object on a path, and how far along it is."""
    found = (0, 0)
    inside: list[str] = []
    for position, token in enumerate(tokens[1:-1], start=1):
        if token[0] in ("{", "["):
            is_member = tokens[position - 1][0] == ":"
            inside.append(tokens[position - 2][0].strip("\"'") if is_member else "")
            if token[0] == "{" and inside == list(path[:-1][: len(inside)]):
                found = (position, len(inside))
        elif token[0] in ("}", "]"):
            inside.pop()
    return found
