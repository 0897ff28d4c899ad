"""JSON5 as text: parsing it, and changing values without disturbing the rest."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import json5

MAX_NESTING = 24

_Path: TypeAlias = Sequence[str | int]

_TOKEN = re.compile(
    r"(?P<comment>//[^\r\n\u2028\u2029]*|/\*.*?\*/)"
    r"""|"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'"""
    r"""|(?:/\*|["']).*"""  # One that is never closed takes the rest, so it is scanned only once.
    r"|[\w$]+|[^\s\ufeff]",
    re.DOTALL,
)
_REST_OF_LINE = re.compile(r"[ \t]*(//[^\r\n\u2028\u2029]*)?(?=[\r\n])")
_UNWRITABLE = re.compile(r"[\ud800-\udfff\u2028\u2029]")


@dataclass
class _Value:
    """Where a value lies in the text. `lead` is where its key starts, or it does if it has none."""

    lead: int
    start: int
    end: int
    key_source: str = ""
    comma: int | None = None
    members: list["_Value"] = field(default_factory=list)

    @property
    def key(self) -> str:
        return str(next(iter(json5.loads(f"{{{self.key_source}:0}}"))))

    def member(self, step: str | int) -> "_Value | None":
        if isinstance(step, int):
            return self.members[step]
        return next((each for each in self.members if each.key == step), None)


def parse(text: str) -> Any:
    """Raise `ValueError`, with the line at fault."""
    tokens = _tokens(text)
    if not tokens:
        return {}
    depth = 0
    for token in tokens:
        depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
        if depth > MAX_NESTING:
            line = _line(text, token.start())
            raise ValueError(f"it is nested more than {MAX_NESTING} levels deep on line {line}")
    try:
        return json5.loads(text, allow_duplicate_keys=False)
    except ValueError as error:
        if str(error).startswith("Duplicate key") and (twin := next(_twins(_outline(text)), None)):
            raise ValueError(f"line {_line(text, twin.lead)} {error}") from None
        raise ValueError(str(error).replace("<string>:", "line ")) from None


def comments(text: str) -> list[str]:
    return [token[0] for token in _TOKEN.finditer(text) if token["comment"]]


def with_key(text: str, path: _Path, value: object) -> str:
    """Set a value in a valid document. Comments, order and line endings stay."""
    newline = "\r\n" if "\r\n" in text else "\n"
    if not _tokens(text):
        text += f"{newline if text.strip() else ''}{{{newline}}}{newline}"
    found, missing = _descend(text, path)
    if missing and text[found.start] == "{":
        return _inserted(text, found, missing[0], _nested(missing[1:], value), newline)
    source = _source(_nested(missing, value)).replace("\n", newline + _margin(text, found.lead))
    return text[: found.start] + source + text[found.end :]


def with_item(text: str, path: _Path, value: object) -> str:
    """Add to the end of a list, which is made if there is none. The other items keep their text."""
    found, missing = _descend(text, path) if _tokens(text) else (_Value(0, 0, 0), path)
    if missing or text[found.start] != "[":
        return with_key(text, path, [value])
    newline = "\r\n" if "\r\n" in text else "\n"
    outer = newline + _margin(text, found.lead)
    if not found.members:
        inside = text[found.start + 1 : found.end - 1].rstrip(" \t\r\n")
        entry = f"\n{_source(value)}".replace("\n", outer + "  ")
        return text[: found.start + 1] + inside + entry + outer + text[found.end - 1 :]
    last = found.members[-1]
    entry = f"\n{_source(value)}".replace("\n", newline + _margin(text, last.lead))
    if "\n" not in text[found.start : found.end]:  # A list on one line stays on it.
        entry = re.sub(r"\r?\n[ \t]*", " ", entry)
    end = last.end if last.comma is None else last.comma + 1
    at = rest.end() if (rest := _REST_OF_LINE.match(text, end)) else end  # Its comment stays by it.
    before, after = (",", "") if last.comma is None else ("", ",")
    return text[:end] + before + text[end:at] + entry + after + text[at:]


def rewritten(text: str, wanted: object) -> str:
    """Edit a valid document until it says what is wanted, touching only what differs."""
    return _reconciled(text, (), parse(text), wanted)


def _reconciled(text: str, path: _Path, old: object, new: object) -> str:
    # As text, since NaN differs from itself and true is equal to 1.
    if _source(old) == _source(new):
        return text
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in reversed(new.items()):  # Each new one goes in front.
            if key in old:
                text = _reconciled(text, (*path, key), old[key], value)
            else:
                text = with_key(text, (*path, key), value)
        for key in (key for key in old if key not in new):
            text = without(text, (*path, key))
        return text
    if isinstance(old, list) and isinstance(new, list) and len(new) <= len(old):
        unplaced = list(new)
        for position, item in reversed(list(enumerate(old))):
            if position >= len(unplaced) and unplaced[-1:] != [item]:
                text = without(text, (*path, position))
            else:
                text = _reconciled(text, (*path, position), item, unplaced.pop())
        return text
    return with_key(text, path, new)


def _inserted(text: str, parent: _Value, key: str | int, value: object, newline: str) -> str:
    outer = newline + _margin(text, parent.lead)
    inner, at = outer + "  ", parent.start + 1
    if rest := _REST_OF_LINE.match(text, at):
        at, after = rest.end(), ""
        if parent.members:
            inner = newline + _margin(text, parent.members[0].lead)
    else:
        after = inner if parent.members else outer
    entry = f"{_source(key)}: {_source(value)}".replace("\n", inner)
    comma = "," if parent.members else ""
    return text[:at] + inner + entry + comma + after + text[at:].lstrip(" " if after else "")


def without(text: str, path: _Path) -> str:
    """Remove a key or an item that a valid document has."""
    parent, _ = _descend(text, path[:-1])
    gone = parent.member(path[-1])
    assert gone, "Only what was parsed from this text is removed from it."
    before, after = text[: gone.lead], text[gone.end :]
    if gone.comma is not None:
        after = text[gone.end : gone.comma] + text[gone.comma + 1 :]
    elif len(parent.members) > 1 and (comma := parent.members[-2].comma):
        before = before[:comma] + before[comma + 1 :]  # So that plain JSON stays plain JSON.
    after = after.lstrip(" \t")
    if after.startswith(("\r", "\n", "]")):
        before = before.rstrip(" \t")
    if before.endswith("\n"):
        after = after.removeprefix("\r").removeprefix("\n")
    return before + after


def _descend(text: str, path: _Path) -> tuple[_Value, _Path]:
    """Find the last value on a path that exists, and the steps that are left."""
    found = _outline(text)
    for depth, step in enumerate(path):
        is_keyless = isinstance(step, str) and text[found.start] != "{"
        if is_keyless or not (member := found.member(step)):
            return found, path[depth:]
        found = member
    return found, ()


def _outline(text: str) -> _Value:
    """Map a document whose syntax is known to be valid."""
    stack = [_Value(0, 0, 0)]
    current: _Value | None = None
    for token in _tokens(text):
        if token[0] in ("}", "]"):
            current = stack.pop()
            current.end = token.end()
        elif current and token[0] == ",":
            current.comma, current = token.start(), None
        elif current and token[0] == ":":
            current.key_source, current.start = text[current.lead : current.end], -1
        else:  # A number or a bare key may come in several pieces.
            if current is None:
                current = _Value(lead=token.start(), start=-1, end=-1)
                stack[-1].members.append(current)
            if current.start < 0:
                current.start = token.start()
            current.end = token.end()
            if token[0] in ("{", "["):
                stack.append(current)
                current = None
    return stack[0].members[0]


def _twins(value: _Value) -> Iterator[_Value]:
    seen = set()
    for member in value.members:
        if member.key_source:
            if (key := member.key) in seen:
                yield member
            seen.add(key)
        yield from _twins(member)


def _tokens(text: str) -> list[re.Match[str]]:
    return [token for token in _TOKEN.finditer(text) if not token["comment"]]


def _nested(path: _Path, value: object) -> object:
    for key in reversed(path):
        value = {key: value}
    return value


def _source(value: object) -> str:
    text = json.dumps(value, indent=2, ensure_ascii=False)
    return _UNWRITABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _line(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _margin(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line.removesuffix(line.lstrip(" \t"))
