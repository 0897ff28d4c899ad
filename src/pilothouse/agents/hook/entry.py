"""Our one entry among a user's hooks, which all agents keep in the same form."""

import codecs
import json
import re
import shlex
import shutil
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pilothouse.config import load, syntax
from pilothouse.errors import PilothouseError
from pilothouse.protocol.requests import HookStatus
from pilothouse.protocol.shape import JsonObject
from pilothouse.state import StateFolder

PROGRAM = "pilothouse-hook"
_EVENT = "PermissionRequest"
_GROUPS = ("hooks", _EVENT)
_TIMEOUT_SECONDS = 24 * 60 * 60
_INDENT = re.compile(r"\n([ \t]+)\S")


class Change(NamedTuple):
    before: str
    after: str


def command_for(state: StateFolder) -> str:
    """Name both in full, since an agent may have neither our PATH nor our PILOTHOUSE_HOME."""
    for folder in (Path(sys.argv[0]).resolve().parent, Path(sysconfig.get_path("scripts"))):
        if (folder / PROGRAM).is_file():
            return shlex.join([str(folder.resolve() / PROGRAM), str(state.path)])
    raise PilothouseError(f"{PROGRAM} is not beside `pilothouse`. Install Pilothouse again.")


def fault_in(command: str | None, state: StateFolder) -> HookStatus | None:
    """Say why an installed command would not ask the Pilothouse that has this state folder."""
    if not command:
        return HookStatus(
            "notInstalled",
            "The hook is not installed. To answer terminals while away: `pilothouse hook install`.",
        )
    program, folder = shlex.split(command)
    if shutil.which(program) and Path(folder).resolve() == state.path:
        return None
    return HookStatus(
        "outdated",
        f"The hook names a program that is gone, or another state folder: {command}. "
        "To mend it, run `pilothouse hook install`.",
    )


@dataclass(frozen=True)
class HooksFile:
    path: Path
    agent: str
    status_message: str
    only_keys: tuple[str, ...] | None = None
    keeps_positions: bool = False
    takes_byte_order_mark: bool = False

    def document(self) -> JsonObject:
        return self._read()[1]

    def installed_command(self) -> str | None:
        return command_in(self.document())

    def install(self, command: str) -> Change:
        """An entry that is there keeps its place, and whatever the user has changed in it."""
        before, document = self._read()
        groups = _groups_in(document)
        if places := list(_our_places(groups)):
            group, hook = places[0]
            groups[group]["hooks"][hook]["command"] = command
            return self._save(before, self._without(before, document, places[1:]))
        entry = {"type": "command", "command": command, "timeout": _TIMEOUT_SECONDS}
        ours = {"hooks": [entry | {"statusMessage": self.status_message}]}
        if groups:
            after = _appended(before, (*_GROUPS, -1), [ours])
        elif (events := document.get("hooks")) and _EVENT not in events:
            after = _appended(before, ("hooks", [*events][-1]), {_EVENT: [ours]})
        elif document and events is None:
            after = _appended(before, ([*document][-1],), {"hooks": {_EVENT: [ours]}})
        else:
            after = syntax.with_key(before, _GROUPS, [ours])
        return self._save(before, after)

    def uninstall(self) -> Change:
        before, document = self._read()
        places = list(_our_places(_groups_in(document)))
        return self._save(before, self._without(before, document, places) if places else before)

    def _without(self, text: str, document: JsonObject, places: list[tuple[int, int]]) -> str:
        """Where others follow and must not move, an empty group or command stays in our place."""
        groups = _groups_in(document)
        for group, hook in reversed(places):
            hooks = groups[group]["hooks"]
            if self.keeps_positions and hook < len(hooks) - 1:
                hooks[hook] = {"type": "command", "command": ""}
            else:
                del hooks[hook]
            if not (hooks or (self.keeps_positions and group < len(groups) - 1)):
                del groups[group]
        if not groups:
            del document["hooks"][_EVENT]
        if not document["hooks"]:
            del document["hooks"]
        return syntax.rewritten(text, document)

    def _read(self) -> tuple[str, JsonObject]:
        """Be as strict as the agent, which would skip every hook in such a file."""
        text = load.read(self.path)
        is_marked = text and self.path.read_bytes().startswith(codecs.BOM_UTF8)
        try:
            if is_marked and not self.takes_byte_order_mark:
                mark = f"a byte order mark, which {self.agent} does not accept"
                raise ValueError(f"line 1 starts with {mark}")
            document = syntax.parse(text)
            json.loads(text if text.strip() else "{}")
            _check_shape(text, document, self.only_keys)
        except json.JSONDecodeError as error:
            raise self._unusable(f"line {error.lineno} is not plain JSON") from None
        except ValueError as error:
            raise self._unusable(str(error)) from None
        return text, document

    def _unusable(self, fault: str) -> PilothouseError:
        words = f"Cannot use {self.path}: {fault}. It is untouched; correct it there."
        return PilothouseError(words)

    def _save(self, before: str, after: str) -> Change:
        if after != before:
            load.save(self.path, after)
        return Change(before, after)


def command_in(document: JsonObject) -> str | None:
    groups = _groups_in(document)
    return next((groups[g]["hooks"][h]["command"] for g, h in _our_places(groups)), None)


def _groups_in(document: JsonObject) -> list[JsonObject]:
    groups: list[JsonObject] = document.get("hooks", {}).get(_EVENT, [])
    return groups


def _our_places(groups: list[JsonObject]) -> Iterator[tuple[int, int]]:
    for group_number, group in enumerate(groups):
        for hook_number, hook in enumerate(group.get("hooks", ())):
            try:
                program, _ = shlex.split(str(hook.get("command")))
            except ValueError:
                continue
            if Path(program).name == PROGRAM:
                yield group_number, hook_number


def _appended(text: str, last: tuple[str | int, ...], members: object) -> str:
    """Put the members of a list or an object after a value, laid out as the file is."""
    start, end = _span(text, last)
    if not (indent := _INDENT.search(text)):
        source = json.dumps(members, separators=(",", ":"), ensure_ascii=False)[1:-1]
        return f"{text[:end]},{source}{text[end:]}"
    line = text[text.rfind("\n", 0, start) + 1 : start]
    new_line = ("\r\n" if "\r\n" in text else "\n") + line.removesuffix(line.lstrip(" \t"))
    source = json.dumps(members, indent=indent[1], ensure_ascii=False)[1:-2]
    return f"{text[:end]}," + source.replace(f"\n{indent[1]}", new_line) + text[end:]


def _span(text: str, steps: tuple[str | int, ...]) -> tuple[int, int]:
    """Find where a value starts and ends, by putting a mark in its place."""
    mark = uuid.uuid4().hex
    before, _, after = syntax.with_key(text, steps, mark).partition(f'"{mark}"')
    return len(before), len(text) - len(after)


def _check_shape(text: str, document: Any, only_keys: tuple[str, ...] | None) -> None:
    def fault(steps: tuple[str | int, ...], words: str) -> ValueError:
        line = text.count("\n", 0, _span(text, steps)[0]) + 1
        return ValueError(f"line {line} {words}")

    def expect(value: Any, kind: type, *steps: str | int) -> Any:
        if not isinstance(value, kind):
            raise fault(steps, f"should have {'a list' if kind is list else 'an object'}")
        return value

    for key in expect(document, dict):
        if only_keys and key not in only_keys:
            raise fault((key,), f"has a key other than `{'` and `'.join(only_keys)}`")
    events = expect(document.get("hooks", {}), dict, "hooks")
    for number, group in enumerate(expect(events.get(_EVENT, []), list, *_GROUPS)):
        steps = (*_GROUPS, number, "hooks")
        hooks = expect(group, dict, *steps[:-1]).get("hooks", [])
        for position, hook in enumerate(expect(hooks, list, *steps)):
            expect(hook, dict, *steps, position)
