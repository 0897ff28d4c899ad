"""Taking a snapshot before and after each run, and recording the difference."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from itertools import islice
from pathlib import Path

import msgspec
from msgspec.structs import replace

from pilothouse.agents.homes import Homes
from pilothouse.errors import Reason, RefusedError
from pilothouse.git.snapshots import Snapshot, SnapshotStore
from pilothouse.protocol.chat import now_ms
from pilothouse.runner.files.stores import Stores
from pilothouse.runner.folders import overlap
from pilothouse.runner.policy import Rules
from pilothouse.store.host.bindings import Bindings
from pilothouse.store.host.edits import EditLog, Record
from pilothouse.tasks import Tasks, log_bug, wait_for

_ANOTHER_CHAT = "another chat"
_A_TERMINAL = "a session in a terminal"
_ANYONE = "anyone, while Pilothouse was stopped"
_THREADS_CHECKED = 100
_LOOKING_SECONDS = 2


class Recorder:
    """A failure here never stops a turn. It is recorded, and told to whoever asks for changes."""

    def __init__(
        self,
        homes: Homes,
        bindings: Bindings,
        log: EditLog,
        rules: Callable[[], Rules],
        tasks: Tasks,
    ) -> None:
        self.log = log
        self.stores = Stores(rules().state.snapshots, log)
        self._homes = homes
        self._bindings = bindings
        self._rules = rules
        self._tasks = tasks
        self._open: dict[str, Record] = {}

    @property
    def secrets(self) -> list[Path]:
        """A repository may hold them, as one of dotfiles does."""
        return self._rules().secrets()

    async def recover(self) -> None:
        self._open = await self.log.still_open()
        for key, record in self._open.items():
            record.shared_with.append(_ANYONE)
            self._tasks.spawn(self.end(key))
        self._tasks.spawn(self.clear_away())

    async def begin(self, key: str, run_id: str, prompt: str) -> None:
        await self.end(key)
        record = Record(run_id, self._bindings.get(key).cwd, now_ms(), prompt)
        async with self._noting_failure(key, record), self.locked(record.folder) as store:
            await self.open(key, record, store, afresh=True)

    async def end(self, key: str) -> None:
        if record := self._open.get(key):
            async with self._noting_failure(key, record), self.locked(record.folder) as store:
                await self.close(key, record, store)

    async def records(self, key: str) -> list[Record]:
        """Give a chat's, oldest first. One that is under way is as far as it has got."""
        found = await self.log.of_chat(key)
        if found and (last := found[-1]).open_tree:
            async with self.locked(last.folder) as store:
                is_open = self._open.get(key)
                return (
                    [*found[:-1], await self._so_far(is_open, store)]
                    if is_open
                    else await self.log.of_chat(key)
                )
        return found

    @asynccontextmanager
    async def locked(self, folder: str) -> AsyncIterator[SnapshotStore]:
        store = await self.stores.of(folder)
        async with store.lock:
            yield store

    async def open(self, key: str, record: Record, store: SnapshotStore, *, afresh: bool) -> None:
        if self._rules().guards(record.folder):  # It may be a home folder with dotfiles in Git.
            raise RefusedError(
                Reason.NO_SNAPSHOT, "Its folder holds Pilothouse's or Codex's own settings."
            )
        if store.may_lack_objects:
            await self.stores.pack(record.folder, store)
        others = [each for each in self._open.values() if overlap(each.folder, record.folder)]
        snapshot = await store.take(self.secrets, afresh=afresh and not others)
        record.open_tree, record.left_out = snapshot
        await self.log.put(key, record)
        for each in [record, *others] if others else []:
            each.shared_with.append(_ANOTHER_CHAT)
        self._open[key] = record

    async def close(self, key: str, record: Record, store: SnapshotStore) -> None:
        if self._open.get(key) is record:
            await self.log.put(key, await self._so_far(record, store))
            del self._open[key]
            if store.needs_packing:
                self._tasks.spawn(self._pack(record.folder))

    async def clear_away(self, folders: set[str] | None = None) -> None:
        """Remove the snapshots of chats that have gone from some folders."""
        self._open = {key: each for key, each in self._open.items() if self._bindings.find(key)}
        await self.stores.remove_unused(lambda: {chat.cwd for chat in self._bindings.all()})
        for folder in folders or ():
            self._tasks.spawn(self._pack(folder))

    async def _pack(self, folder: str) -> None:
        with suppress(RefusedError, OSError):  # The folder may have gone.
            async with self.locked(folder) as store:
                if store.path.exists():
                    await self.stores.pack(folder, store)

    async def _so_far(self, record: Record, store: SnapshotStore) -> Record:
        now = await store.take(self.secrets, afresh=False)
        edits = await store.edits(Snapshot(str(record.open_tree), record.left_out), now)
        uncovered = await asyncio.to_thread(store.uncovered, edits, record.at_ms)
        for path in uncovered:
            del edits[path]
        shared_with = [*record.shared_with, *await self._terminals(record)] if edits else []
        return replace(
            record,
            open_tree=None,
            edits=msgspec.msgpack.encode(edits),
            files=len(edits),
            left_out=record.left_out | now.left_out | dict.fromkeys(uncovered, "ignored"),
            shared_with=sorted(set(shared_with)),
        )

    async def _terminals(self, record: Record) -> list[str]:
        def at_work() -> Iterator[str]:
            for home in readable:
                for _, summary in islice(home.index.walk(), _THREADS_CHECKED):
                    was_used = 1000 * (summary.updated_at or 0) > record.at_ms
                    if (
                        (was_used or home.as_known(summary).activity == "running")
                        and summary.cwd
                        and overlap(summary.cwd, record.folder)
                        and not self._bindings.runs_on(home.id, summary.id)
                    ):
                        yield _A_TERMINAL

        if record.is_restore:
            return []
        homes = [home for home in self._homes if home.is_up]
        readable = [*homes, *self._homes.read_only()]
        with suppress(RefusedError, TimeoutError):
            asking = [*(h.refresh() for h in homes), *(h.revision() for h in readable)]
            await wait_for(asyncio.gather(*asking), _LOOKING_SECONDS)
        return list(at_work())

    @asynccontextmanager
    async def _noting_failure(self, key: str, record: Record) -> AsyncIterator[None]:
        try:
            yield
        except Exception as error:
            self._open.pop(key, None)
            if not isinstance(error, RefusedError | OSError):
                log_bug(error)
            is_no_repository = getattr(error, "reason", None) == Reason.NOT_A_REPOSITORY
            if record.open_tree or not is_no_repository:
                with suppress(RefusedError):  # The disk is full.
                    await self.log.put(key, replace(record, open_tree=None, failure=str(error)))
