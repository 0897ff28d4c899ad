"""All of a host's bindings, in memory and in its database."""

import asyncio
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Unpack
from weakref import WeakValueDictionary

import msgspec

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Message
from pilothouse.protocol.journal import ChatChanged, ChatDiscarded, ChatOpened, HostEvent
from pilothouse.store.database import Database
from pilothouse.store.host.binding import Binding, Changes, State
from pilothouse.store.host.journal import Journal, record


class Bindings:
    """Reads come from memory. Writes are compare-and-set, and journal what they change."""

    def __init__(self, database: Database, journal: Journal) -> None:
        self._database = database
        self.revision = 0
        """It rises when a catalog's rows may have changed."""
        self._journal = journal
        self._by_key: dict[str, Binding] = {}
        self._keys_by_source: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        self._by_thread: dict[tuple[str, str | None], Binding] = {}
        self._locks = WeakValueDictionary[str, asyncio.Lock]()

    async def load(self) -> None:
        query = "SELECT body FROM bindings ORDER BY position"
        for (body,) in await self._database.run(lambda sql: sql.execute(query).fetchall()):
            self._remember(msgspec.json.decode(body, type=Binding))

    def all(self) -> Collection[Binding]:
        return list(self._by_key.values())

    def find(self, chat_key: str) -> Binding | None:
        return self._by_key.get(chat_key)

    def get(self, chat_key: str) -> Binding:
        if chat_key not in self._by_key:
            raise _gone()
        return self._by_key[chat_key]

    def lock(self, name: str) -> asyncio.Lock:
        """Keep our own actions on one thread or chat from interleaving."""
        return self._locks.setdefault(name, asyncio.Lock())

    def of_source(self, home_id: str, source_id: str) -> Sequence[Binding]:
        """Give a thread's branches, oldest first."""
        keys = self._keys_by_source.get((home_id, source_id))
        return [self._by_key[key] for key in keys] if keys else ()

    def sources(self) -> Collection[str]:
        return [source_id for (_, source_id), keys in self._keys_by_source.items() if keys]

    def runs_on(self, home_id: str, thread_id: str) -> Binding | None:
        return self._by_thread.get((home_id, thread_id))

    def made(self, home_id: str, thread_id: str) -> bool:
        """Say whether a thread was made for one of our chats."""
        binding = self.runs_on(home_id, thread_id)
        return binding is not None and not binding.adopted

    async def create(self, binding: Binding, opened: ChatOpened) -> None:
        def insert(sql: sqlite3.Connection) -> None:
            mirror = [message for message in opened.messages if message.mirrored]
            sql.execute(
                "INSERT INTO bindings (chat_key, body, mirror) VALUES (?, ?, ?)",
                (binding.chat_key, msgspec.json.encode(binding), msgspec.json.encode(mirror)),
            )
            record(sql, binding.chat_key, opened)

        await self._journal.commit(insert)
        self._remember(binding)

    async def reread(self, chat_key: str) -> Binding:
        """After a compare-and-set was lost, what is in memory is out of date."""
        binding = await self._database.run(lambda sql: _stored(sql, chat_key, None))
        self._remember(binding)
        return binding

    async def mirror(self, chat_key: str) -> list[Message]:
        query = "SELECT mirror FROM bindings WHERE chat_key = ?"
        row = await self._database.run(lambda sql: sql.execute(query, (chat_key,)).fetchone())
        return msgspec.json.decode(row[0] or b"[]", type=list[Message])

    async def update(
        self,
        chat_key: str,
        *events: HostEvent,
        expect: State | None = None,
        durable: bool = True,
        essential: bool = False,
        **changes: Unpack[Changes],
    ) -> Binding:
        def swap(sql: sqlite3.Connection) -> Binding:
            old = _stored(sql, chat_key, expect)
            new = msgspec.structs.replace(old, **changes)
            sql.execute(
                "UPDATE bindings SET body = ?, mirror = iif(?, NULL, mirror) WHERE chat_key = ?",
                (msgspec.json.encode(new), new.committed, chat_key),
            )
            if new.facts != old.facts:
                record(sql, chat_key, ChatChanged(new.facts))
            record(sql, chat_key, *events)
            return new

        binding = await self._journal.commit(swap, durable=durable, essential=essential)
        self._remember(binding)
        return binding

    async def delete(self, binding: Binding) -> None:
        def remove(sql: sqlite3.Connection) -> None:
            _stored(sql, binding.chat_key, binding.state)
            sql.execute("DELETE FROM bindings WHERE chat_key = ?", (binding.chat_key,))
            record(sql, binding.chat_key, ChatDiscarded())

        await self._journal.commit(remove)
        self._by_thread.pop((binding.home_id, self._by_key.pop(binding.chat_key).thread_id), None)
        if binding.source:
            self._keys_by_source[binding.source_home_id, binding.source.id].remove(binding.chat_key)
        self.revision += 1

    def _remember(self, binding: Binding) -> None:
        if old := self._by_key.get(binding.chat_key):
            self._by_thread.pop((old.home_id, old.thread_id), None)
        elif binding.source:
            self._keys_by_source[binding.source_home_id, binding.source.id].append(binding.chat_key)
        self._by_key[binding.chat_key] = binding
        if binding.thread_id:
            self._by_thread[binding.home_id, binding.thread_id] = binding
        self.revision += old is None or _shown_in_rows(old) != _shown_in_rows(binding)


def _shown_in_rows(binding: Binding) -> object:
    is_used = binding.source and binding.used_at  # The last used branch is the row's chat.
    return (
        binding.state,
        binding.thread_id,
        binding.adopted,
        binding.source_is_newer,
        binding.cwd,
        is_used,
    )


def _stored(sql: sqlite3.Connection, chat_key: str, expect: State | None) -> Binding:
    row = sql.execute("SELECT body FROM bindings WHERE chat_key = ?", (chat_key,)).fetchone()
    if row is None:
        raise _gone()
    binding = msgspec.json.decode(row[0], type=Binding)
    if expect not in (None, binding.state):
        raise RefusedError(
            Reason.BINDING_CONFLICT, "Something else changed this chat meanwhile. Try again."
        )
    return binding


def _gone() -> RefusedError:
    return RefusedError(Reason.NOT_FOUND, "This chat was deleted. Start another.")
