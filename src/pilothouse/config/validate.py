"""From parsed JSON5 to a `Document`, with every mistake named by its path."""

import difflib
import ipaddress
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec import inspect

from pilothouse.config import homes, openclaw
from pilothouse.config.schema import Codex, Document, Endpoint, Section, endpoint_ids
from pilothouse.text import revealed

S = TypeVar("S", bound=Section)

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}")
_SIMILAR_ENOUGH = 0.75
_CODEX_KEYS = {field.encode_name for field in msgspec.structs.fields(Codex)}


def escaped(text: str) -> str:
    """Give what to write in the file so that it reads as this text, with no variable in it."""
    return _VARIABLE.sub(r"$\g<0>", text)


class Validator:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self.problems: list[str] = []
        self.ignored: list[str] = []
        self.given: set[str] = set()

    def document(self, data: Any) -> Document:
        document = self._section(Document, data, "")
        self.problems += _contradictions(document)
        return document

    def _section(self, section: type[S], data: Any, path: str) -> S:
        if not isinstance(data, dict):
            self.problems.append(f"{path or 'The file'} must be an object in braces")
            return section()
        fields = {field.encode_name: field for field in msgspec.structs.fields(section)}
        values = {}
        for key, value in data.items():
            if key not in fields:
                self._unknown(path, key, list(fields))
            elif value is not None:
                try:
                    values[fields[key].name] = self._value(fields[key].type, value, _at(path, key))
                except ValueError as error:
                    self.problems.append(f"{_at(path, key)} {error}")
        return section(**values)

    def _value(self, kind: Any, value: Any, path: str) -> Any:
        self.given.add(path)
        if isinstance(kind, type) and issubclass(kind, Section):
            return self._section(kind, openclaw.respelled(path, value), path)
        info = inspect.type_info(kind)
        value = self._expanded(value, path)
        if isinstance(value, str) and _is_keyword(info):
            value = value.lower()
        try:
            return msgspec.convert(openclaw.respelled(path, value), kind, strict=False)
        except msgspec.ValidationError as error:
            # The value is not quoted back: it may be a secret, and this goes to the log.
            fault, _, place = str(error).partition(" - at `$")
            inside = f" ({fault}, at {path}{place.rstrip('`')})" if place else ""
            raise ValueError(f"must be {_allowed(info)}{inside}") from None

    def _expanded(self, value: Any, path: str) -> Any:
        if isinstance(value, dict):
            value = openclaw.respelled(path, value)
        match value:
            case str():
                return _VARIABLE.sub(self._variable, _as_text(value)).strip()
            case list():
                return [self._expanded(each, path) for each in value]
            case dict():
                return {_as_text(key): self._expanded(each, path) for key, each in value.items()}
        return value

    def _variable(self, match: re.Match[str]) -> str:
        is_escaped, name = match.groups()
        if is_escaped:
            return match[0][1:]
        if not self._environ.get(name):
            raise ValueError(f"uses ${{{name}}}, which is not set; set it, or write the value")
        return self._environ[name]

    def _unknown(self, section: str, key: str, known: list[str]) -> None:
        path = _at(section, revealed(key))
        theirs = openclaw.CLOSED_SECTIONS.get(section)
        typed = key.strip().lower()
        # A key that is much longer or shorter than ours is another key, however alike.
        by_lower_case = {name.lower(): name for name in known if abs(len(name) - len(typed)) <= 2}
        similar = difflib.get_close_matches(typed, by_lower_case, 1, _SIMILAR_ENOUGH)
        if path in openclaw.LOOKALIKES or key in (theirs or ()) or key == "$include":
            self.ignored.append(path)
        elif similar:
            self.problems.append(f"{path} is not a key; did you mean {by_lower_case[similar[0]]}?")
        elif key in _CODEX_KEYS and openclaw.CODEX.startswith(section):
            self.problems.append(f"{path} belongs in {openclaw.CODEX}")
        elif theirs is not None:
            self.problems.append(f"{path} is not a key; the keys there are {', '.join(known)}")
        else:
            self.ignored.append(path)


def _at(section: str, key: str) -> str:
    return f"{section}.{key}" if section else key


def _as_text(written: str) -> str:
    """Join the two escapes with which JSON spells an emoji, and refuse what no system takes."""
    with suppress(UnicodeDecodeError):
        if "\0" not in written:
            return written.encode("utf-16", "surrogatepass").decode("utf-16")
    raise ValueError("has a NUL or half of a surrogate pair; remove that escape")


def _is_keyword(info: inspect.Type) -> bool:
    if isinstance(info, inspect.UnionType):
        return any(map(_is_keyword, info.types))
    return isinstance(info, inspect.LiteralType)


_PLAIN_KINDS: dict[type[inspect.Type], str] = {
    inspect.BoolType: "true or false",
    inspect.StrType: "text in quotes, not empty",
    inspect.DictType: "an object whose values are text",
}


def _allowed(info: inspect.Type) -> str:
    match info:
        case inspect.Metadata(extra_json_schema={"description": str(description)}):
            return description
        case inspect.IntType(ge=int(low), le=int(high)):
            return f"a whole number from {low} to {high}"
        case inspect.IntType(ge=low):
            return "a whole number" if low is None else f"a whole number from {low}"
        case inspect.LiteralType(values=values):
            return " or ".join(msgspec.json.encode(value).decode() for value in values)
        case inspect.UnionType(types=types):
            return " or ".join(_allowed(t) for t in types if not isinstance(t, inspect.NoneType))
        case inspect.VarTupleType(item_type=item):
            return f"a list in brackets, each entry {_allowed(item)}"
        case inspect.StructType(fields=fields):
            return f"an object with {', '.join(field.encode_name for field in fields)}"
    return _PLAIN_KINDS[type(info)]


def _contradictions(document: Document) -> Iterator[str]:
    gateway = document.gateway
    if gateway.bind.lower() not in ("loopback", "lan", "localhost"):
        try:
            ipaddress.ip_address(gateway.bind)
        except ValueError:
            yield 'gateway.bind must be "loopback", "lan" or an IP address'
    if bool(gateway.tls.cert_path) != bool(gateway.tls.key_path):
        yield "gateway.tls needs both certPath and keyPath"
    for name, address in (("publicUrl", gateway.public_url), ("phone.url", gateway.phone.url)):
        try:
            _ = urlsplit(address or "").port
        except ValueError as error:
            yield f"gateway.{name} must be a URL that a browser can open ({error})"

    server = document.plugins.entries.codex.config.app_server
    url, key = server.url or "", f"{openclaw.CODEX}.appServer.url"
    if server.transport == "websocket" and not url.lower().startswith(("ws://", "wss://")):
        yield f"{key} must be a ws:// or wss:// URL for the websocket transport"
    if server.transport == "unix" and url and not url.startswith("unix://"):
        yield f"{key} must start with unix:// for the unix transport"
    endpoints = document.plugins.entries.codex.config.supervision.endpoints
    yield from endpoint_problems(endpoints, f"{openclaw.CODEX}.supervision.endpoints")
    yield from homes.problems(document.plugins.entries.codex.config.homes)


def endpoint_problems(endpoints: Sequence[Endpoint], path: str) -> Iterator[str]:
    ids = endpoint_ids(endpoints)
    for number, endpoint in enumerate(endpoints):
        url, where = (endpoint.url or "").lower(), f"{path}[{number}]"
        if ids[number] in ids[:number]:
            yield f"{where} has the id of an earlier endpoint; give it its own"
        needs_url = url or endpoint.transport == "websocket"
        if needs_url and not url.startswith(("ws://", "wss://", "unix://")):
            yield f"{where} needs a ws://, wss:// or unix:// URL"
