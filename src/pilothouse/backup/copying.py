"""Copying a state folder, while it may be in use."""

import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from pilothouse.backup import codex_home
from pilothouse.errors import PilothouseError
from pilothouse.state import StateFolder
from pilothouse.store import files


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
            _copy_state(state, StateFolder(draft))
        except (sqlite3.Error, OSError) as error:
            raise PilothouseError(
                f"The backup failed ({str(error)[:300]}), and none was made. "
                f"Check that {destination.parent} has room, and run `pilothouse doctor`."
            ) from error
        draft.rename(destination)


def _copy_state(state: StateFolder, draft: StateFolder) -> None:
    # Our database goes first, so that every thread that it names is in the copy too.
    with closing(files.read_only(state.database)) as sql:
        files.copy(sql, draft.database)
    with closing(files.read_only(draft.database)) as sql:
        files.require_intact(sql)
    for file in (state.config, state.token, state.node_key, state.membership):
        with suppress(FileNotFoundError):
            shutil.copy2(file, draft.path)
    if state.agent_codex_home.is_dir():
        codex_home.back_up(state.agent_codex_home, draft.agent_codex_home)
