"""Checking the database, which is never created, migrated or changed here."""

import os
import sqlite3
from collections.abc import AsyncIterator
from contextlib import closing
from pathlib import Path

import msgspec

from pilothouse.doctor.findings import Finding, Installation
from pilothouse.errors import PilothouseError
from pilothouse.node.machine import Machine
from pilothouse.protocol.nodes import Node
from pilothouse.store import nodes
from pilothouse.store.migrations import MIGRATIONS

_NAME = "database"


async def check(installation: Installation) -> AsyncIterator[Finding]:
    path = installation.state.database
    if not path.exists():
        installation.nodes = []
        yield Finding(_NAME, "ok", "There is none yet. The first start makes it.")
        return
    if not os.access(path, os.R_OK | os.W_OK):
        raise PilothouseError(f"{path} cannot be read and written. Check its owner and its mode.")
    try:
        with closing(_read_only(path)) as sql:
            version = sql.execute("PRAGMA user_version").fetchone()[0]
            if version > len(MIGRATIONS):
                raise PilothouseError(
                    f"{path} was written by a newer Pilothouse. Upgrade to open it."
                )
            if sql.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
                raise sqlite3.DatabaseError("it fails SQLite's integrity check")
            installation.nodes = _nodes(sql)
    except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
        raise PilothouseError(
            f"Cannot use {path} ({error}). "
            "Restore it from a backup, or move it aside to start with no chats."
        ) from None
    older = " The next start upgrades its format." if version < len(MIGRATIONS) else ""
    yield Finding(_NAME, "ok", f"{path} is intact.{older}")


def _read_only(path: Path) -> sqlite3.Connection:
    # With no log beside it nobody has it open, and even a reader would leave a log behind.
    path = path.resolve()
    has_log = path.with_name(f"{path.name}-wal").exists()
    return sqlite3.connect(f"{path.as_uri()}?{'mode=ro' if has_log else 'immutable=1'}", uri=True)


def _nodes(sql: sqlite3.Connection) -> list[Node]:
    if not sql.execute("PRAGMA table_info(nodes)").fetchall():  # An older format has none.
        return []
    return [Machine(record).described() for record in nodes.every(sql) if not record.revoked]
