"""What OpenClaw's old supervisor plugin left in a configuration, and where it goes now."""

import copy
from typing import Any

from pilothouse.config.openclaw import CODEX
from pilothouse.config.schema import Config

OLD_ID = "codex-supervisor"
SUPERVISION = f"{CODEX}.supervision"
CARRIED_KEYS = ("endpoints", "allowRawTranscripts", "allowWriteControls")

_NEW_ID = "codex"
_ENTRIES = "plugins.entries."


def is_old_id(name: object) -> bool:
    return _is(name, OLD_ID)


def is_old_entry(path: str) -> bool:
    return path.startswith(_ENTRIES) and is_old_id(path.removeprefix(_ENTRIES))


def warning(config: Config) -> str | None:
    plugins = config.document.plugins
    places = list(filter(is_old_entry, config.ignored))
    for path, ids in (("plugins.allow", plugins.allow), ("plugins.deny", plugins.deny)):
        if any(map(is_old_id, ids)):
            places.append(f'"{OLD_ID}" in {path}')
    if not places:
        return None
    return (
        f"The old supervisor plugin's settings are not read: {', '.join(places)}. "
        "Run `pilothouse doctor --fix` to move them."
    )


def migrated(data: Any) -> Any:
    """Give a parsed file in the new shape. Raise `ValueError` if a value is in the way."""
    data = copy.deepcopy(data)
    plugins = _part(data, "plugins", dict)
    entries, deny = _part(plugins, "entries", dict), _part(plugins, "deny", list)
    denied = any(map(is_old_id, deny))
    for name in list(filter(is_old_id, entries)):
        if isinstance(old := entries.pop(name), dict):
            _carry(old, _supervision(data), denied=denied)
    # Renamed, a denial would turn off all of Codex and not just its supervision.
    deny[:] = [name for name in deny if not is_old_id(name)]
    _rename(_part(plugins, "allow", list))
    return data


def concerned(data: Any) -> dict[str, Any]:
    """Pick, by path, every part of a parsed file that the migration may change."""
    plugins = _part(data, "plugins", dict)
    parts = {f"plugins.{key}": plugins[key] for key in ("allow", "deny") if key in plugins}
    entries = _part(plugins, "entries", dict)
    parts |= {_ENTRIES + name: entry for name, entry in entries.items() if is_old_id(name)}
    for key in SUPERVISION.split("."):
        data = _part(data, key, dict)
    return parts | ({SUPERVISION: data} if data else {})


def _carry(old: dict[str, Any], target: dict[str, Any], *, denied: bool) -> None:
    settings = _part(old, "config", dict)
    # False is written out, or set-up would turn supervision on with the old permissions.
    values = {"enabled": old.get("enabled") is True and not denied}
    for key, value in (values | {key: settings.get(key) for key in CARRIED_KEYS}).items():
        if value is not None and target.get(key) is None:  # Null means unset, as everywhere.
            target[key] = value


def _supervision(data: Any) -> Any:
    keys = SUPERVISION.split(".")
    for depth, key in enumerate(keys, start=1):
        if data.get(key) is None:
            data[key] = {}
        if not isinstance(data := data[key], dict):
            raise ValueError(f"{'.'.join(keys[:depth])} must be an object in braces")
    return data


def _rename(allow: list[Any]) -> None:
    first = next((position for position, name in enumerate(allow) if is_old_id(name)), None)
    if first is not None and not any(_is(name, _NEW_ID) for name in allow):
        allow[first] = _NEW_ID
    allow[:] = [name for name in allow if not is_old_id(name)]


def _part(data: Any, key: str, kind: type) -> Any:
    value = data.get(key) if isinstance(data, dict) else None
    return value if isinstance(value, kind) else kind()


def _is(name: object, plugin_id: str) -> bool:
    return isinstance(name, str) and name.strip().lower() == plugin_id
