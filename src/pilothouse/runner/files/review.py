"""Showing a chat's changes, and those that a thread's folder has not committed."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from pilothouse.agents.homes import Homes
from pilothouse.errors import Reason, RefusedError
from pilothouse.git import diffs, repository, uncommitted
from pilothouse.git.command import GitError, shown
from pilothouse.git.diffs import Counted, Edits, Patch
from pilothouse.git.snapshots import SnapshotStore
from pilothouse.handlers import handler
from pilothouse.protocol.catalog import ThreadRef
from pilothouse.protocol.changes import (
    MOST_FILES_LISTED,
    Changes,
    ChangingTurn,
    FileDiff,
    LeftOut,
    Omission,
)
from pilothouse.protocol.methods import changes as op
from pilothouse.runner.files.recorder import Recorder
from pilothouse.runner.files.stores import edits_of
from pilothouse.runner.folders import require_chats_folder, require_folder
from pilothouse.store.host.bindings import Bindings
from pilothouse.store.host.edits import Record

_MOST_LEFT_OUT = 100


class _Compared(NamedTuple):
    """Two trees that have only the files in which they differ."""

    edits: Edits
    old: str
    new: str
    files: list[Counted]


@dataclass
class Reviewer:
    homes: Homes
    bindings: Bindings
    recorder: Recorder
    _last: tuple[object, _Compared] | None = None
    """A list of changes is followed by the diffs of its files."""
    _last_patch: tuple[object, Patch] = None, Patch()

    @handler
    async def changes(self, asked: op.ListChanges) -> Changes:
        folder, every, chosen = await self._records(asked.chat_key, asked.run_id)
        async with self.recorder.locked(folder) as store:
            files = (await self._compare(store, chosen)).files if chosen else []
        left_out = chosen[-1].left_out if chosen else {}
        changes = _listed(files, str(store.repository.root), left_out)
        changes.turns = [
            ChangingTurn(each.run_id, each.at_ms, each.files, each.is_restore, each.prompt or None)
            for each in every
            if each.files and each.folder == folder
        ]
        changes.notices = _notices(chosen, has_moved=any(each.folder != folder for each in every))
        return changes

    @handler
    async def diff(self, asked: op.GetDiff) -> FileDiff:
        folder, _, chosen = await self._records(asked.chat_key, asked.run_id)
        if not chosen:
            raise diffs.not_among_changes(asked.path)
        async with self.recorder.locked(folder) as store:
            _, old, new, files = await self._compare(store, chosen)
            file = diffs.named(files, asked.path)
            if self._last_patch[0] != (question := (old, new, file.paths)):
                patch = await store.git(
                    "diff-tree", "-r", *diffs.PATCH, old, new, "--", *file.paths
                )
                self._last_patch = question, Patch(patch.out)
        return await asyncio.to_thread(self._last_patch[1].page, file.file, asked.offset)

    @handler
    async def uncommitted_changes(self, asked: op.ListUncommitted) -> Changes:
        async with self._uncommitted(asked.thread) as found:
            return _listed(await found.files(), str(found.repository.root), found.left_out)

    @handler
    async def uncommitted_diff(self, asked: op.GetUncommittedDiff) -> FileDiff:
        async with self._uncommitted(asked.thread) as found:
            file = diffs.named(await found.files(), asked.path)
            patch = Patch(await found.patch(file))
        return await asyncio.to_thread(patch.page, file.file, asked.offset)

    async def _records(
        self, key: str, run_id: str | None
    ) -> tuple[str, list[Record], list[Record]]:
        """Give the chat's folder, all its records, and those of that folder that were asked for."""
        folder, every = (
            require_chats_folder(self.bindings.get(key)),
            await self.recorder.records(key),
        )
        here = [each for each in every if each.folder == folder]
        if run_id:
            await repository.require(folder)
        return folder, every, from_run_on(here, run_id)[:1] if run_id else here

    async def _compare(self, store: SnapshotStore, records: Sequence[Record]) -> _Compared:
        edits = diffs.combined(map(edits_of, records))
        if self._last and self._last[0] == store.version and self._last[1].edits == edits:
            return self._last[1]
        if not edits:
            return _Compared(edits, "", "", [])
        try:
            old, new = await store.trees_of(edits)
        except GitError:
            raise snapshots_are_gone() from None
        found = await store.git("diff-tree", "-r", *diffs.COUNTED, old, new)
        self._last = store.version, _Compared(edits, old, new, diffs.counted_in(found.fields))
        return self._last[1]

    @asynccontextmanager
    async def _uncommitted(self, thread: ThreadRef) -> AsyncIterator[uncommitted.Uncommitted]:
        stored = await (await self.homes.to_read(thread)).thread(thread.thread_id)
        found = await repository.require(require_folder(stored.summary.cwd, "It may have moved."))
        async with uncommitted.looking_at(found, self.recorder.secrets) as changes:
            yield changes


def from_run_on(records: Sequence[Record], run_id: str) -> list[Record]:
    for index, record in enumerate(records):
        if record.run_id == run_id:
            if record.failure:
                raise RefusedError(
                    Reason.NO_SNAPSHOT, f"That turn has no snapshot. {record.failure}"
                )
            return list(records[index:])
    raise RefusedError(
        Reason.NOT_FOUND,
        "This chat has no snapshot of that turn in its folder. It may have been taken by the "
        "session that the chat was branched from, in a terminal, or in another folder.",
    )


def snapshots_are_gone() -> RefusedError:
    return RefusedError(
        Reason.NO_SNAPSHOT,
        "Some of this chat's snapshots are gone, as they are after a backup was restored. "
        "Later turns can still be seen and undone one by one.",
    )


def _listed(files: Sequence[Counted], root: str, left_out: Mapping[bytes, Omission]) -> Changes:
    return Changes(
        files=[each.file for each in files[:MOST_FILES_LISTED]],
        root=root,
        more=max(len(files) - MOST_FILES_LISTED, 0),
        left_out=[LeftOut(shown(p), why) for p, why in islice(left_out.items(), _MOST_LEFT_OUT)],
    )


def _notices(records: Sequence[Record], *, has_moved: bool) -> list[str]:
    others = sorted({who for each in records for who in each.shared_with})
    failures = [each.failure for each in records if each.failure]
    notices = {
        f"Some of these changes may have been made by {' or '.join(others)}.": others,
        f"{len(failures)} of its turns had no snapshot. {''.join(failures[-1:])}": failures,
        "What this chat changed before it moved to this folder is not shown.": has_moved,
    }
    return [notice for notice, applies in notices.items() if applies]
