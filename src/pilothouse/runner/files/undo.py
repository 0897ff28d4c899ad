"""Restoring a chat's files to before one of its turns. That is recorded like a turn."""

import asyncio
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from pilothouse.errors import Reason
from pilothouse.git import diffs, restoring
from pilothouse.git.command import shown
from pilothouse.git.diffs import Edits
from pilothouse.git.paths import in_words
from pilothouse.git.snapshots import SnapshotStore
from pilothouse.handlers import handler
from pilothouse.protocol.changes import Restored
from pilothouse.protocol.chat import now_ms
from pilothouse.protocol.journal import ChatUsed, notice
from pilothouse.protocol.methods.changes import RestoreFiles
from pilothouse.protocol.refusals import refusal
from pilothouse.runner.files.recorder import Recorder
from pilothouse.runner.files.review import from_run_on
from pilothouse.runner.files.stores import edits_of
from pilothouse.runner.folders import require_chats_folder
from pilothouse.runner.runs import Runs
from pilothouse.store.host.bindings import Bindings
from pilothouse.store.host.edits import Record
from pilothouse.tasks import Tasks


@dataclass(frozen=True)
class Undoer:
    bindings: Bindings
    runs: Runs
    recorder: Recorder
    tasks: Tasks

    @handler
    async def restore(self, asked: RestoreFiles) -> Restored:
        return await asyncio.shield(self.tasks.spawn(self._restore(asked)))

    async def _restore(self, asked: RestoreFiles) -> Restored:
        key, recorder = asked.chat_key, self.recorder
        async with self.bindings.lock(key):
            folder = require_chats_folder(self.bindings.get(key))
            if self.runs.is_at_work(key):
                raise refusal(Reason.RUN_IN_PROGRESS)
            await recorder.end(key)
            async with recorder.locked(folder) as store:
                here = [each for each in await recorder.log.of_chat(key) if each.folder == folder]
                series = list(map(edits_of, from_run_on(here, asked.before_run_id)))
                if asked.paths:
                    series = await _only(store, series, asked.paths)
                edits = await restoring.plan(
                    store, await store.take(recorder.secrets, afresh=False), series
                )
                if not edits:
                    return Restored(ok=True, paths=[])
                record = Record(f"restore-{uuid.uuid4().hex}", folder, now_ms(), is_restore=True)
                await recorder.open(key, record, store, afresh=False)
                try:
                    spared = await restoring.carry_out(store, edits)
                finally:
                    await recorder.close(key, record, store)
            paths = edits.keys() - spared
            words = f"Restored {in_words(paths)}. Codex does not know that, unless you tell it."
            await self.bindings.update(key, ChatUsed(), notice(words))
        kept = f"Kept {in_words(spared)}, which Git ignored before that turn."
        return Restored(True, sorted(map(shown, paths)), record.run_id, [kept] * bool(spared))


async def _only(store: SnapshotStore, series: list[Edits], paths: Sequence[str]) -> list[Edits]:
    """A folder stands for its files, and either name of a renamed file for both."""
    total = diffs.combined(series)
    names = {path: {shown(path), *map(str, PurePosixPath(shown(path)).parents)} for path in total}
    chosen = {path for path in total if not names[path].isdisjoint(paths)}
    if unknown := set(paths).difference(*names.values()):
        raise diffs.not_among_changes(min(unknown))
    found = await store.git("diff-tree", "-r", *diffs.COUNTED, *await store.trees_of(total))
    for file in diffs.counted_in(found.fields):
        if chosen.intersection(file.paths):
            chosen.update(file.paths)
    return [{path: edit for path, edit in edits.items() if path in chosen} for edits in series]
