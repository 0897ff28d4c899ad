"""Bindings: which thread each chat came from, and which it runs on."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import TypedDict, Unpack

import msgspec

from pilothouse.errors import Reason, RefusedError
from pilothouse.host.events import ChatChanged, ChatDiscarded, ChatOpened, HostEvent
from pilothouse.protocol.chat import ChatFacts, Message
from pilothouse.store.database import Database
from pilothouse.store.journal import Journal, record


class State(StrEnum):
    PENDING = "pending"
    INITIALIZING = "initializing"
    COMMITTED = "committed"


class Binding(msgspec.Struct, frozen=True, kw_only=True):
    chat_key: str
    state: State
    connection: str
    cwd: str
    sandbox: str
    approval_policy: str
    source_id: str
    last_turn_id: str | None
    """The source's last finished turn, where the mirror ends."""
    newest_turn_id: str | None
    """The source's newest turn at that moment, finished or not."""
    branched_at: float
    source_is_newer: bool = False
    thread_id: str | None = None
    """Recorded before the thread is relied on. Short of the commit, it is one to delete."""
    model: str | None = None
    model_provider: str | None = None
    """What Codex last chose. The pair is shown, and never sent back."""
    grants: frozenset[str] = frozenset()
    """Fingerprints of the requests that the operator allowed for the rest of this chat."""

    @property
    def committed(self) -> bool:
        return self.state is State.COMMITTED

    @property
    def facts(self) -> ChatFacts:
        return ChatFacts(
            state=State.COMMITTED if self.committed else State.PENDING,
            model_locked=True,
            sandbox=self.sandbox,
            approval_policy=self.approval_policy,
            cwd=self.cwd,
            source_thread_id=self.source_id,
            thread_id=self.thread_id if self.committed else None,
            model=self.model,
            model_provider=self.model_provider,
            newer_than_branch=self.source_is_newer,
        )


class Changes(TypedDict, total=False):
    """The parts of a binding that can change."""

    state: State
    sandbox: str
    approval_policy: str
    source_is_newer: bool
    thread_id: str | None
    model: str
    model_provider: str
    grants: frozenset[str]


class Bindings:
    """Reads come from memory. Writes are compare-and-set, and journal what they change."""

    def __init__(self, database: Database, journal: Journal) -> None:
        self._database = database
        self.revision = 0
        self._journal = journal
        self._by_key: dict[str, Binding] = {}
        self._keys_by_source: defaultdict[str, list[str]] = defaultdict(list)
        self._thread_ids: set[str] = set()

    async def load(self) -> None:
        query = "SELECT body FROM bindings ORDER BY position"
        for (body,) in await self._database.run(lambda sql: sql.execute(query).fetchall()):
            self._remember(msgspec.json.decode(body, type=Binding))

    def all(self) -> Collection[Binding]:
        return list(self._by_key.values())

    def get(self, chat_key: str) -> Binding:
        if chat_key not in self._by_key:
            raise _gone()
        return self._by_key[chat_key]

    def of_source(self, source_id: str) -> Sequence[Binding]:
        """Give a thread's branches, oldest first. The last one is its chat."""
        return [self._by_key[key] for key in self._keys_by_source.get(source_id, ())]

    def runs_on(self, thread_id: str) -> bool:
        return thread_id in self._thread_ids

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
        return msgspec.json.decode(row[0], type=list[Message])

    async def update(
        self,
        chat_key: str,
        *events: HostEvent,
        expect: State | None = None,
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

        binding = await self._journal.commit(swap)
        self._remember(binding)
        return binding

    async def delete(self, binding: Binding) -> None:
        def remove(sql: sqlite3.Connection) -> None:
            _stored(sql, binding.chat_key, binding.state)
            sql.execute("DELETE FROM bindings WHERE chat_key = ?", (binding.chat_key,))
            record(sql, binding.chat_key, ChatDiscarded())

        await self._journal.commit(remove)
        self._thread_ids -= {self._by_key.pop(binding.chat_key).thread_id}
        self._keys_by_source[binding.source_id].remove(binding.chat_key)
        self.revision += 1

    def _remember(self, binding: Binding) -> None:
        if old := self._by_key.get(binding.chat_key):
            self._thread_ids -= {old.thread_id}
        else:
            self._keys_by_source[binding.source_id].append(binding.chat_key)
        self._by_key[binding.chat_key] = binding
        if binding.thread_id:
            self._thread_ids.add(binding.thread_id)
        self.revision += 1


def _stored(sql: sqlite3.Connection, chat_key: str, expect: State | None) -> Binding:
    row = sql.execute("SELECT body FROM bindings WHERE chat_key = ?", (chat_key,)).fetchone()
    if row is None:
        raise _gone()
    binding = msgspec.json.decode(row[0], type=Binding)
    if expect not in (None, binding.state):
        raise RefusedError(
            Reason.BINDING_CONFLICT, "Something else changed this branch meanwhile. Try again."
        )
    return binding


def _gone() -> RefusedError:
    return RefusedError(Reason.NOT_FOUND, "This branch was discarded. Continue its thread again.")
