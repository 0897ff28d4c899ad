"""Our one entry in the user's `hooks.json`.

Codex keys a hook's trust by its position, so no other hook may ever move.
"""

import json
import shlex
import shutil
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pilothouse.config import load, syntax
from pilothouse.errors import PilothouseError
from pilothouse.protocol.shape import JsonObject
from pilothouse.state import StateFolder

PROGRAM = "pilothouse-hook"
_EVENT = "PermissionRequest"
_GROUPS = ("hooks", _EVENT)
_TIMEOUT_SECONDS = 24 * 60 * 60
_STATUS_MESSAGE = "Asking in Pilothouse. To answer here: pilothouse away off"


class Change(NamedTuple):
    before: str
    after: str


def file_in(codex_home: Path) -> Path:
    return codex_home / "hooks.json"


def command_for(state: StateFolder) -> str:
    """Name both in full, since Codex may have neither our PATH nor our PILOTHOUSE_HOME."""
    for folder in (Path(sys.argv[0]).resolve().parent, Path(sysconfig.get_path("scripts"))):
        if (folder / PROGRAM).is_file():
            return shlex.join([str(folder.resolve() / PROGRAM), str(state.path)])
    raise PilothouseError(f"{PROGRAM} is not beside `pilothouse`. Install Pilothouse again.")


def installed_command(path: Path) -> str | None:
    groups = _groups(path, _read(path))
    return next((groups[g]["hooks"][h]["command"] for g, h in _our_places(groups)), None)


def reaches(command: str, state: StateFolder) -> bool:
    """Say whether an installed command would ask the Pilothouse that has this state folder."""
    program, folder = shlex.split(command)
    return shutil.which(program) is not None and Path(folder).resolve() == state.path


def install(path: Path, command: str) -> Change:
    """An entry that is there keeps its place, and whatever the user has changed in it."""
    before = _read(path)
    groups = _groups(path, before)
    if places := list(_our_places(groups)):
        group, hook = places[0]
        groups[group]["hooks"][hook]["command"] = command
        return _save(path, before, _without(before, groups, places[1:]))
    entry = {
        "type": "command",
        "command": command,
        "timeout": _TIMEOUT_SECONDS,
        "statusMessage": _STATUS_MESSAGE,
    }
    if groups:
        return _save(path, before, _appended(before, {"hooks": [entry]}))
    return _save(path, before, syntax.with_key(before, _GROUPS, [{"hooks": [entry]}]))


def uninstall(path: Path) -> Change:
    before = _read(path)
    groups = _groups(path, before)
    places = list(_our_places(groups))
    return _save(path, before, _without(before, groups, places) if places else before)


def _our_places(groups: list[JsonObject]) -> Iterator[tuple[int, int]]:
    for group_number, group in enumerate(groups):
        for hook_number, hook in enumerate(group.get("hooks", ())):
            try:
                program, _ = shlex.split(str(hook.get("command")))
            except ValueError:
                continue
            if Path(program).name == PROGRAM:
                yield group_number, hook_number


def _without(text: str, groups: list[JsonObject], places: list[tuple[int, int]]) -> str:
    """Where other hooks follow, an empty group or command stays to hold their positions."""
    for group, hook in reversed(places):
        hooks = groups[group]["hooks"]
        if hook < len(hooks) - 1:
            hooks[hook] = {"type": "command", "command": ""}
        else:
            hooks.pop()
        if not hooks and group == len(groups) - 1:
            groups.pop()
    document = syntax.parse(text)
    document["hooks"][_EVENT] = groups
    if not groups:
        del document["hooks"][_EVENT]
    return syntax.rewritten(text, document)


def _appended(text: str, group: JsonObject) -> str:
    start, end = _span(text, (*_GROUPS, -1))
    line = text[text.rfind("\n", 0, start) + 1 : start]
    new_line = ("\r\n" if "\r\n" in text else "\n") + line.removesuffix(line.lstrip(" \t"))
    source = "\n" + json.dumps(group, indent=2, ensure_ascii=False)
    return text[:end] + "," + source.replace("\n", new_line) + text[end:]


def _span(text: str, steps: tuple[str | int, ...]) -> tuple[int, int]:
    """Find where a value starts and ends, by putting a mark in its place."""
    mark = uuid.uuid4().hex
    before, _, after = syntax.with_key(text, steps, mark).partition(f'"{mark}"')
    return len(before), len(text) - len(after)


def _read(path: Path) -> str:
    text = load.read(path)
    if text and path.read_bytes().startswith("\ufeff".encode()):
        raise _unusable(path, "line 1 starts with a byte order mark, which Codex does not accept")
    return text


def _parsed(path: Path, text: str) -> Any:
    try:
        document = syntax.parse(text)
        json.loads(text if text.strip() else "{}")
    except json.JSONDecodeError as error:
        raise _unusable(path, f"line {error.lineno} is not plain JSON") from None
    except ValueError as error:
        raise _unusable(path, str(error)) from None
    return document


def _groups(path: Path, text: str) -> list[JsonObject]:
    """Be as strict as Codex, which would skip every hook in such a file."""
    document = _parsed(path, text)

    def fault(steps: tuple[str | int, ...], words: str) -> PilothouseError:
        line = text.count("\n", 0, _span(text, steps)[0]) + 1
        return _unusable(path, f"line {line} {words}")

    def expect(value: Any, kind: type, *steps: str | int) -> Any:
        if not isinstance(value, kind):
            raise fault(steps, f"should have {'a list' if kind is list else 'an object'}")
        return value

    for key in expect(document, dict):
        if key not in ("description", "hooks"):
            raise fault((key,), "has a key other than `description` and `hooks`")
    events = expect(document.get("hooks", {}), dict, "hooks")
    groups: list[JsonObject] = expect(events.get(_EVENT, []), list, *_GROUPS)
    for number, group in enumerate(groups):
        steps = (*_GROUPS, number, "hooks")
        hooks = expect(group, dict, *steps[:-1]).get("hooks", [])
        for position, hook in enumerate(expect(hooks, list, *steps)):
            expect(hook, dict, *steps, position)
    return groups


def _unusable(path: Path, fault: str) -> PilothouseError:
    return PilothouseError(f"Cannot use {path}: {fault}. It is untouched; correct it there.")


def _save(path: Path, before: str, after: str) -> Change:
    if after != before:
        load.save(path, after)
    return Change(before, after)
