"""Rewriting a file that has the old supervisor plugin in it, with a backup."""

import difflib
import itertools
import json
import os
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec

from pilothouse.config import legacy, load, syntax
from pilothouse.config.validate import Validator
from pilothouse.doctor import masking


class Migration(msgspec.Struct, frozen=True, rename="camel"):
    backup: str
    diff: list[str]
    comments_only_in_backup: int


def migrate(path: Path) -> Migration | None:
    """Give None if there is nothing to do. After a `ConfigError` the file is as it was."""
    text = load.read(path)
    before = load.parse(path, text)
    try:
        after = legacy.migrated(before)
        old_parts, new_parts = legacy.concerned(before), legacy.concerned(after)
        if json.dumps(old_parts) == json.dumps(new_parts):
            return None
        _require_usable(old_parts, new_parts)
        edited = syntax.rewritten(text, after)
        syntax.parse(edited)  # Values lie deeper in their new place, perhaps too deep.
    except ValueError as error:
        raise load.ConfigError(f"In {path}: {error}. Correct it, then try again.") from None
    try:
        backup = _replace(path.resolve(), edited)
    except OSError as error:
        raise load.ConfigError(
            f"Cannot write in {path.resolve().parent}: {error.strerror}. Check it, then try again."
        ) from None
    lost = Counter(syntax.comments(text)) - Counter(syntax.comments(edited))
    return Migration(str(backup), _diff(old_parts, new_parts), lost.total())


def _require_usable(old_parts: dict[str, Any], new_parts: dict[str, Any]) -> None:
    """A bad value is harmless in the old entry, but in its new place it would stop a start."""
    had = old_parts.get(legacy.SUPERVISION, {})
    carried = {
        key: value
        for key, value in new_parts.get(legacy.SUPERVISION, {}).items()
        if had.get(key) is None and "${" not in json.dumps(value)  # It need not be set here.
    }
    validator = Validator({})
    validator.document({"plugins": {"entries": {"codex": {"config": {"supervision": carried}}}}})
    if validator.problems:
        old_place = f"plugins.entries.{legacy.OLD_ID}.config"
        raise ValueError(". ".join(validator.problems).replace(legacy.SUPERVISION, old_place))


def _replace(path: Path, text: str) -> Path:
    content, mode = path.read_bytes(), path.stat().st_mode & 0o600
    for number in itertools.count():
        backup = path.with_name(f"{path.name}.bak{f'.{number}' if number else ''}")
        if not os.path.lexists(backup):
            break
    descriptor = os.open(backup, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        load.save(path, text)
    except OSError:
        backup.unlink()
        raise
    return backup


def _diff(old_parts: dict[str, Any], new_parts: dict[str, Any]) -> list[str]:
    """Compare settings and not the file's lines, where a neighbour or a comment may be a secret."""
    old, new = (
        {path: _lines(path, value) for path, value in masking.masked_settings(parts).items()}
        for parts in (old_parts, new_parts)
    )
    return [
        line
        for path in old | new
        if old.get(path) != new.get(path)
        for line in difflib.ndiff(old.get(path, []), new.get(path, []))
        if not line.startswith("?")
    ]


def _lines(path: str, value: Any) -> list[str]:
    indent = 2 if isinstance(value, dict) else None
    text = f"{path}: {json.dumps(value, indent=indent)}"
    return [line.removesuffix(",") for line in text.splitlines()]  # A comma is no change.
