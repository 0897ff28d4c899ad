"""Bindings: which thread each chat came from, and which it runs on."""

import secrets
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import TypedDict, Unpack

import msgspec

from pilothouse.errors import Reason, RefusedError
from pilothouse.host.events import ChatChanged, ChatDiscarded, ChatOpened, HostEvent
from pilothouse.protocol.chat import KEY_DIGITS, ChatFacts, Message
from pilothouse.store.database import Database
from pilothouse.store.journal import Journal, record


class State(StrEnum):
    PENDING = "pending"
    INITIALIZING = "initializing"
    COMMITTED = "committed"


class Choices(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the operator chose for one chat, in place of the configuration's."""

    model: str | None = None
    fast: bool | None = None
    effort: str | None = None
    plan: bool | None = None
    sandbox: str | None = None
    approval_policy: str | None = None
    exceeds: bool = False
    """An admin chose more than the configuration allowed. Any other choice can only narrow it."""


class Permissions(msgspec.Struct, frozen=True):
    """The policy as it was last announced. Each turn works out its own."""

    sandbox: str
    approval_policy: str
    widened: bool


class Source(msgspec.Struct, frozen=True):
    id: str
    last_turn_id: str | None
    """Its last finished turn, where the mirror ends."""
    newest_turn_id: str | None
    """Its newest turn at that moment, finished or not."""
    branched_at: float
    cut_turn_id: str | None = None
    """An earlier turn at which the operator had the mirror end."""


class Binding(msgspec.Struct, frozen=True, kw_only=True):
    chat_key: str
    supervised: bool
    cwd: str
    permissions: Permissions
    state: State = State.PENDING
    connection: str | None = None
    """An ordinary chat has none until it has a thread."""
    choices: Choices = Choices()
    source: Source | None = None
    source_is_newer: bool = False
    adopted: bool = False
    """The thread was there before this chat, so it is neither hidden nor ever deleted."""
    queued: int = 0
    queue_paused: bool = False
    handed_back: bool = False
    known_turn_id: str | None = None
    """The newest turn of its thread that the chat shows."""
    left_threads: tuple[str, ...] = ()
    """Threads that were made for this chat, and that it has moved on from."""
    thread_id: str | None = None
    """Recorded before the thread is relied on. Short of the commit, it is one to delete."""
    model: str | None = None
    model_provider: str | None = None
    """The pair is only shown, and never sent back."""
    grants: frozenset[str] = frozenset()
    """Fingerprints of the requests that the operator allowed for the rest of this chat."""

    @property
    def committed(self) -> bool:
        return self.state is State.COMMITTED

    @property
    def own_threads(self) -> tuple[str, ...]:
        current = () if self.adopted or not self.thread_id else (self.thread_id,)
        return *self.left_threads, *current

    @property
    def facts(self) -> ChatFacts:
        return ChatFacts(
            state=State.COMMITTED if self.committed else State.PENDING,
            model_locked=self.supervised,
            sandbox=self.permissions.sandbox,
            approval_policy=self.permissions.approval_policy,
            widened=self.permissions.widened,
            handed_back=self.handed_back,
            effort=self.choices.effort,
            plan=bool(self.choices.plan),
            queued=self.queued,
            queue_paused=self.queue_paused,
            fast=self.choices.fast,
            cwd=self.cwd,
            source_thread_id=self.source.id if self.source else None,
            thread_id=self.thread_id if self.committed else None,
            model=self.model,
            model_provider=self.model_provider,
            newer_than_branch=self.source_is_newer,
        )


class Changes(TypedDict, total=False):
    """The parts of a binding that can change."""

    state: State
    cwd: str
    permissions: Permissions
    connection: str | None
    choices: Choices
    source_is_newer: bool
    adopted: bool
    queued: int
    queue_paused: bool
    handed_back: bool
    known_turn_id: str | None
    left_threads: tuple[str, ...]
    thread_id: str | None
    model: str | None
    model_provider: str | None
    grants: frozenset[str]


class Bindings:
    """Reads come from memory. Writes are compare-and-set, and journal what they change."""

    def __init__(self, database: Database, journal: Journal) -> None:
        self._database = database
        self.revision = 0
        self._journal = journal
        self._by_key: dict[str, Binding] = {}
        self._keys_by_source: defaultdict[str, list[str]] = defaultdict(list)
        self._by_thread: dict[str, Binding] = {}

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

    def of_source(self, source_id: str) -> Sequence[Binding]:
        """Give a thread's branches, oldest first. The last one is its chat."""
        return [self._by_key[key] for key in self._keys_by_source.get(source_id, ())]

    def sources(self) -> Collection[str]:
        return [source_id for source_id, keys in self._keys_by_source.items() if keys]

    def runs_on(self, thread_id: str) -> Binding | None:
        return self._by_thread.get(thread_id)

    def made(self, thread_id: str) -> bool:
        """Say whether a thread was made for one of our chats."""
        return thread_id in self._by_thread and not self._by_thread[thread_id].adopted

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

        binding = await self._journal.commit(swap, durable=durable)
        self._remember(binding)
        return binding

    async def delete(self, binding: Binding) -> None:
        def remove(sql: sqlite3.Connection) -> None:
            _stored(sql, binding.chat_key, binding.state)
            sql.execute("DELETE FROM bindings WHERE chat_key = ?", (binding.chat_key,))
            record(sql, binding.chat_key, ChatDiscarded())

        await self._journal.commit(remove)
        self._by_thread.pop(self._by_key.pop(binding.chat_key).thread_id or "", None)
        if binding.source:
            self._keys_by_source[binding.source.id].remove(binding.chat_key)
        self.revision += 1

    def _remember(self, binding: Binding) -> None:
        if old := self._by_key.get(binding.chat_key):
            self._by_thread.pop(old.thread_id or "", None)
        elif binding.source:
            self._keys_by_source[binding.source.id].append(binding.chat_key)
        self._by_key[binding.chat_key] = binding
        if binding.thread_id:
            self._by_thread[binding.thread_id] = binding
        self.revision += 1


def new_key() -> str:
    return f"agent:main:codex:{secrets.token_hex(KEY_DIGITS // 2)}"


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
    return RefusedError(Reason.NOT_FOUND, "This chat was deleted or discarded. Start another.")
