"""Copying a state folder, while it may be in use."""

import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from pilothouse.errors import PilothouseError
from pilothouse.state import StateFolder

_DATABASES = (".db", ".sqlite")
_TRANSIENT = shutil.ignore_patterns(
    "*-wal", "*-shm", "*-journal", "*.lock", "*.sock", "tmp", ".tmp", "thread-writer-locks"
)


def back_up(state: StateFolder, destination: Path) -> None:
    """The copy appears whole, or not at all. The folders in which chats work are left out."""
    if not state.database.exists():
        raise PilothouseError(
            f"There is nothing to back up in {state.path}. Check PILOTHOUSE_HOME."
        )
    if destination.exists() or destination.is_symlink():
        raise PilothouseError(f"{destination} exists already. Name a new folder.")
    if destination.resolve().is_relative_to(state.path):
        raise PilothouseError(
            "A backup would be lost with the state folder. Name a place outside it."
        )
    if not destination.parent.is_dir():
        raise PilothouseError(f"There is no folder {destination.parent}. Make it, or name another.")
    with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".") as scratch:
        (draft := Path(scratch, "backup")).mkdir(mode=0o700)
        try:
            _copy_state(state, draft)
        except (sqlite3.Error, OSError) as error:
            raise PilothouseError(
                f"The backup failed ({str(error)[:300]}), and none was made. "
                f"Check that {destination.parent} has room, and run `pilothouse doctor`."
            ) from error
        draft.rename(destination)


def _copy_state(state: StateFolder, draft: Path) -> None:
    # Our database goes first, so that every thread that it names is in the copy too.
    for file in (state.database, state.config, state.token, state.node_key, state.membership):
        _copy(str(file), str(draft / file.name))
    if state.agent_codex_home.is_dir():
        home = draft / state.agent_codex_home.relative_to(state.path)
        shutil.copytree(
            state.agent_codex_home, home, symlinks=True, ignore=_TRANSIENT, copy_function=_copy
        )


def _copy(source: str, target: str) -> None:
    with suppress(FileNotFoundError):
        if not source.endswith(_DATABASES):
            shutil.copy2(source, target)
            return
        # The bytes of a database that is in use are not a database.
        address = f"{Path(source).as_uri()}?mode=ro"
        with (
            closing(sqlite3.connect(address, uri=True)) as old,
            closing(sqlite3.connect(target)) as new,
        ):
            old.backup(new)
        shutil.copymode(source, target)
