"""This machine's stores of snapshots: one for each folder that a chat has worked in."""

import asyncio
import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import msgspec

from pilothouse.errors import Reason, RefusedError
from pilothouse.git import repository
from pilothouse.git.diffs import Edits
from pilothouse.git.snapshots import SnapshotStore
from pilothouse.store.host.edits import EditLog, Record

_decode = msgspec.msgpack.Decoder(Edits).decode


def edits_of(record: Record) -> Edits:
    return _decode(record.edits) if record.edits else {}


class Stores:
    def __init__(self, parent: Path, log: EditLog) -> None:
        self._parent = parent
        self._log = log
        self._by_folder: dict[str, SnapshotStore] = {}
        self._removing = asyncio.Lock()

    async def of(self, folder: str) -> SnapshotStore:
        found = await repository.require(folder)
        if found.prefix and await found.ignores_its_folder():
            words = f"The Git repository at {found.root} ignores {folder}, so it has no changes."
            raise RefusedError(Reason.NOT_A_REPOSITORY, words)
        store = self._by_folder.get(folder)
        if store is None or store.repository != found:
            path = self._parent / f"{_digest(folder)}-{_digest(str(found.root))}"
            store = self._by_folder[folder] = SnapshotStore(path, found)
        return store

    async def pack(self, folder: str, store: SnapshotStore) -> None:
        """Remove what no chat needs. The caller holds the store's lock."""
        records = await self._log.of_folder(folder)
        blobs = {
            version.blob: path
            for record in records
            for path, edit in edits_of(record).items()
            for version in filter(None, edit)
        }
        await store.pack(blobs, [record.open_tree for record in records if record.open_tree])

    async def remove_unused(self, in_use: Callable[[], set[str]]) -> None:
        """`in_use` gives folders whose snapshots may not have been recorded yet."""
        async with self._removing:
            await self._remove_all_but(await self._log.folders() | in_use())

    async def _remove_all_but(self, needed: set[str]) -> None:
        self._by_folder = {f: store for f, store in self._by_folder.items() if f in needed}
        digests = set(map(_digest, needed))
        doomed = [  # All at once, since a new chat may come while we wait.
            path.rename(path.with_name(f"removed-{os.urandom(8).hex()}"))
            for path in list(self._parent.glob("*"))
            if path.name.partition("-")[0] not in digests
        ]
        for path in doomed:
            await asyncio.to_thread(shutil.rmtree, path, ignore_errors=True)


def _digest(path: str) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
