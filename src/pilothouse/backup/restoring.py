"""Putting a backup back. Each step adds a whole file, and the last one replaces the database."""

import secrets
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from pilothouse.backup import codex_home, merging
from pilothouse.config import load, syntax
from pilothouse.errors import PilothouseError
from pilothouse.ownership import sole_owner
from pilothouse.state import StateFolder, write_atomically
from pilothouse.store import database, files
from pilothouse.store.gateway import chats

_MOST_CHATS = 1_000_000


@dataclass(frozen=True)
class Restore:
    """A restore that is ready, and has changed nothing yet."""

    backup: StateFolder
    state: StateFolder
    draft: Path
    is_node: bool
    is_intact: bool
    """The present database can be read."""
    knows_latest: bool
    """It also tells what has happened since the backup."""
    chats_that_go: list[str]

    @property
    def keeps_configuration(self) -> bool:
        return self.state.config.exists()

    @property
    def replaces_node_key(self) -> bool:
        ours, saved = self.state.node_key, self.backup.node_key
        return ours.exists() and saved.exists() and ours.read_bytes() != saved.read_bytes()

    def apply(self) -> Path | None:
        """Give the folder that keeps what was replaced, if anything was."""
        backup, state = self.backup, self.state
        aside = files.new_place_aside(state.database)
        if backup.agent_codex_home.is_dir():
            codex_home.bring_back(
                backup.agent_codex_home, state.agent_codex_home, self.draft.parent
            )
            state.workspace.mkdir(parents=True, exist_ok=True)
        if backup.config.exists() and not self.keeps_configuration:
            write_atomically(state.config, _with_a_new_token(backup.config).encode())
        self._restore_identity(aside)
        self._replace_database(aside)
        if any(aside.iterdir()):
            return aside
        aside.rmdir()
        return None

    def _restore_identity(self, aside: Path) -> None:
        """A node's chats belong to its key. Whether that is let in is for the gateway to say."""
        pairs = (
            (self.backup.membership, self.state.membership),
            (self.backup.node_key, self.state.node_key),
        )
        is_another = self.replaces_node_key
        for saved, ours in pairs:
            if saved.exists() and (is_another or not ours.exists()):
                with suppress(FileNotFoundError):
                    shutil.copy2(ours, aside)
                write_atomically(ours, saved.read_bytes())

    def _replace_database(self, aside: Path) -> None:
        """At no moment may a database lack its own log, or have another's beside it."""
        present = self.state.database
        if self.is_intact:
            with closing(sqlite3.connect(present)) as sql:
                if sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    raise PilothouseError(f"Another program has {present} open. Close it first.")
                files.copy(sql, aside / present.name)
        for file in [present] * (not self.is_intact) + files.side_files(present):
            with suppress(FileNotFoundError):
                file.rename(aside / file.name)
        self.draft.replace(present)


@contextmanager
def prepared(backup: StateFolder, state: StateFolder) -> Iterator[Restore]:
    """Nothing can start on the state folder until the block ends."""
    if backup.path == state.path or not backup.database.is_file():
        raise PilothouseError(
            f"{backup.path} is not a backup. Name a folder that `pilothouse backup` made."
        )
    with sole_owner(state, to_serve=False):
        scratch = state.replaced / ".restoring"  # No turn can read it there.
        shutil.rmtree(scratch, ignore_errors=True)  # A restore that was killed leaves it.
        scratch.mkdir(parents=True)
        try:
            yield _prepare(backup, state, scratch)
        except sqlite3.Error as error:
            raise PilothouseError(
                f"The restore failed ({error}), and the database is as it was. "
                f"Check that {state.path} has room."
            ) from error
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _prepare(backup: StateFolder, state: StateFolder, scratch: Path) -> Restore:
    draft, latest, empty = (scratch / f"{name}.db" for name in ("draft", "latest", "empty"))
    if fault := _copy_if_intact(backup.database, draft):
        raise PilothouseError(f"This backup cannot be used. {fault}")
    is_intact = _copy_if_intact(state.database, latest) is None
    database.connect(empty).close()
    with closing(database.connect(draft)) as sql:
        is_node = _is_a_nodes(backup, sql)
        _require_same_role(state, is_node)
        sql.execute("ATTACH ? AS latest", (str(latest if is_intact else empty),))
        if merging.is_outdated(sql):
            sql.execute("DETACH latest")
            sql.execute("ATTACH ? AS latest", (str(empty),))
        knows_latest = merging.is_continued(sql)
        try:
            with sql:
                sql.execute("BEGIN")
                merging.merge(sql, is_node=is_node, continued=knows_latest)
        except msgspec.DecodeError as error:
            raise PilothouseError(f"A stored record cannot be read ({error}).") from None
    kept = _chat_names(draft)
    going = (
        [name for key, name in _chat_names(latest).items() if key not in kept] if is_intact else []
    )
    return Restore(backup, state, draft, is_node, is_intact, knows_latest, going)


def _copy_if_intact(source: Path, target: Path) -> str | None:
    """Copy a database into the newest format, or say what is wrong with it."""
    with ExitStack() as stack:
        try:
            sql = stack.enter_context(closing(files.read_only(source)))
            if not database.format_of(sql, source):
                return f"{source} is empty, or is not Pilothouse's."
            files.require_intact(sql)
        except PilothouseError as error:
            return str(error)
        except sqlite3.DatabaseError as error:
            return f"{source} cannot be read ({error}). Try an older one."
        files.copy(sql, target)
    database.connect(target).close()
    return None


def _is_a_nodes(backup: StateFolder, sql: sqlite3.Connection) -> bool:
    """A folder under `replaced` has only its database to tell by."""
    served = sql.execute("SELECT 1 FROM followed UNION SELECT 1 FROM nodes").fetchone()
    return backup.membership.exists() or not (served or backup.token.exists())


def _require_same_role(state: StateFolder, is_node: bool) -> None:
    if is_node != state.membership.exists() and (state.membership.exists() or state.token.exists()):
        joined, gateway = "a machine that joined a gateway", "a gateway"
        theirs, ours = (joined, gateway) if is_node else (gateway, joined)
        raise PilothouseError(
            f"That backup is of {theirs}, and {state.path} is the state folder of {ours}. "
            "Set PILOTHOUSE_HOME to the right one."
        )


def _chat_names(path: Path) -> dict[str, str]:
    query = chats.Query(_MOST_CHATS, 0, "", include_hidden=True, prompt_titles=True)
    with closing(database.connect(path)) as sql:
        return {chat.key: chat.display_name for chat in chats.page(sql, query).sessions}


def _with_a_new_token(config: Path) -> str:
    """The token in a backup may have been replaced since, because it got out."""
    text = load.read(config)
    with suppress(load.ConfigError):
        match load.parse(config, text):
            case {"gateway": {"auth": {"token": str(token)}}} if "${" not in token:
                return syntax.with_key(text, ["gateway", "auth", "token"], secrets.token_hex(24))
    return text
