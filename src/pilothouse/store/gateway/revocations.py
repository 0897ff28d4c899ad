"""Taking access away so that it stays away, though the disk be full and the gateway restart."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from sqlite3 import Connection
from typing import Literal, TypeAlias

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.audit import DONE
from pilothouse.store.backlog import Backlog
from pilothouse.store.gateway import audit, devices, nodes

Kind: TypeAlias = Literal["device", "node", "control"]

_STORE: dict[str, Callable[[Connection, str], None]] = {
    "device": devices.remove,
    "node": nodes.revoke,
    "control": nodes.end_control,
}


class Revocations:
    """Until the database has one, it is kept as the name of an empty file, which needs no room."""

    def __init__(self, folder: Path, backlog: Backlog) -> None:
        self._folder = folder
        self._backlog = backlog
        self._devices: set[str] = set()

    def covers(self, device_id: str) -> bool:
        """The database may not know yet."""
        return device_id in self._devices

    async def add(self, kind: Kind, revoked_id: str) -> None:
        if kind == "device":
            self._devices.add(revoked_id)
        marker = self._marker(kind, revoked_id)
        is_marked = _create(marker)
        if not (await self._store(kind, revoked_id) or is_marked):
            raise RefusedError(
                Reason.STORAGE_FAILED,
                "That is in force, but nothing can be written to the gateway's state folder. "
                "Make room there, or make it writable, before the gateway restarts.",
                {"mayHaveHappened": True},
            )

    async def flush(self) -> None:
        """Call it before granting anything, or an older revocation could be stored afterwards."""
        await self._backlog.flush()

    async def recover(self) -> None:
        """Store those that the last process could not. Their audit entries were lost with it."""
        for kind in _STORE:
            for marker in self._folder.glob(self._marker(kind, "*").name):
                revoked_id = marker.name.rpartition("-")[2]
                words = f"stored a revocation that was made on a full disk: {kind} {revoked_id[:8]}"
                record = audit.Record("the gateway", "pairing", detail=words, outcome=DONE)
                await self._store(kind, revoked_id)
                await self._backlog.write(partial(audit.add, record=record))
        await self.flush()

    async def _store(self, kind: str, revoked_id: str) -> bool:
        def unmark() -> None:
            with suppress(OSError):
                self._marker(kind, revoked_id).unlink()

        return await self._backlog.write(
            lambda sql: _STORE[kind](sql, revoked_id), durable=True, then=unmark
        )

    def _marker(self, kind: str, revoked_id: str) -> Path:
        return self._folder / f"revoked-{kind}-{revoked_id}"


def _create(path: Path) -> bool:
    with suppress(OSError), path.open("wb") as file:
        os.fsync(file.fileno())
        return True
    return False
