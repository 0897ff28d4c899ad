"""Checking the database, which is never created, migrated or changed here."""

import os
import sqlite3
from collections.abc import AsyncIterator
from contextlib import closing

import msgspec

from pilothouse.doctor.findings import Finding, Installation
from pilothouse.errors import PilothouseError
from pilothouse.node.gateway.paired import Machine
from pilothouse.protocol.nodes import Node
from pilothouse.store import files
from pilothouse.store.database import RESTORE, format_of
from pilothouse.store.gateway import nodes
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
        with closing(files.read_only(path)) as sql:
            version = format_of(sql, path)
            files.require_intact(sql)
            installation.nodes = _nodes(sql)
    except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
        raise PilothouseError(f"Cannot use {path} ({error}). {RESTORE}") from None
    older = " The next start upgrades its format." if version < len(MIGRATIONS) else ""
    yield Finding(_NAME, "ok", f"{path} is intact.{older}")


def _nodes(sql: sqlite3.Connection) -> list[Node]:
    if not sql.execute("PRAGMA table_info(nodes)").fetchall():  # An older format has none.
        return []
    return [Machine(record).described() for record in nodes.every(sql) if not record.revoked]
