"""A host's homes, and finding the one that has a thread or a chat."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TypeVar

from pilothouse.agents.home import Home, ReadableHome, ReadOnlyHome
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import (
    AGENT_HOME_ID,
    AGENTS,
    CATALOG_ID,
    DEFAULT_HOME_ID,
    ThreadRef,
    catalog_of,
)
from pilothouse.protocol.refusals import UnreadableError, in_home, in_several_homes
from pilothouse.store.host.binding import Binding
from pilothouse.store.host.bindings import Bindings
from pilothouse.tasks import wait_for

T = TypeVar("T")

_SLOW_HOME_SECONDS = 4


async def has_stored(home: Home, thread_id: str, *, or_archived: bool = False) -> bool:
    try:
        await home.thread(thread_id, or_archived=or_archived)
    except UnreadableError:
        pass
    except RefusedError as error:
        if error.reason != Reason.NOT_FOUND:
            raise
        return False
    return True


class Homes:
    """Iterating gives the user's Codex homes, which the agent's own is not among."""

    def __init__(self, default: Home, agent: Home, bindings: Bindings) -> None:
        self.default = default
        self.agent = agent
        self.further: list[Home] = []
        self.read_only: Callable[[], list[ReadOnlyHome]] = list
        self.is_default_missing: Callable[[], bool] = bool
        self._former_ids = {binding.home_id for binding in bindings.all()}
        self._bindings = bindings

    def __iter__(self) -> Iterator[Home]:
        return iter([self.default, *self.further])

    def listed(self, catalog_id: str | None = None) -> list[ReadableHome]:
        """Give the homes of one catalog, or of all."""
        if catalog_id == CATALOG_ID:
            return [*self]
        return [h for h in (*self, *self.read_only()) if catalog_id in (None, catalog_of(h.id))]

    def in_use(self, catalog_id: str | None) -> list[ReadableHome]:
        """Give the homes to list. It is no fault to have used only another agent."""
        homes = self.listed(catalog_id)
        if not self.further and len(homes) > 1 and self.is_default_missing():
            return [home for home in homes if home is not self.default]
        return homes

    def shown_id(self, home: ReadableHome) -> str | None:
        return home.id if self.further or catalog_of(home.id) != CATALOG_ID else None

    async def set_further(self, homes: list[Home]) -> None:
        self._former_ids.update(home.id for home in self.further)
        self.further = homes
        for chat in self._bindings.all():
            if (removed := self.find(chat.home_id) is None) != chat.home_removed:
                with suppress(RefusedError):  # The chat has just gone, or the disk is full.
                    await self._bindings.update(chat.chat_key, home_removed=removed)

    def get(self, home_id: str | None) -> Home:
        if home := self.find(home_id or DEFAULT_HOME_ID):
            return home
        ids = ", ".join(home.id for home in self)
        raise RefusedError(Reason.NOT_FOUND, f"This machine has no such Codex home. It has: {ids}.")

    def find(self, home_id: str) -> Home | None:
        return next((home for home in self if home.id == home_id), None)

    def of(self, chat: Binding) -> Home:
        if home := self.find(chat.home_id) if chat.supervised else self.agent:
            return home
        raise RefusedError(
            Reason.CONNECTION_MISMATCH,
            "This chat's Codex home was removed from its machine. To go on, add it again there: "
            f"`pilothouse homes add PATH --id {chat.home_id}`.",
        )

    async def connect(self, chat: Binding) -> Home:
        """Give a chat's home, once it is sure to be the one that the chat was made in."""
        home = self.of(chat)
        identity = await home.driver.identity(chat.connection)
        if chat.connection not in (None, identity):
            await self._bindings.update(chat.chat_key, connection=identity)
        return home

    async def to_read(self, thread: ThreadRef, *, or_archived: bool = False) -> ReadableHome:
        """Give the home that has a thread. Only a reader may name the agent's own."""
        if other := await self.other_holding(thread):
            return other
        if thread.home_id == AGENT_HOME_ID:
            return self.agent
        return await self.holding(thread, partial(has_stored, or_archived=or_archived))

    async def other_holding(self, thread: ThreadRef) -> ReadOnlyHome | None:
        """Give another agent's home if it is named, or has the thread. Two never share an id."""
        for home in self.read_only():
            if home.id == thread.home_id or await home.has(thread.thread_id):
                return home
        if (named := catalog_of(thread.home_id)) != CATALOG_ID:
            raise RefusedError(
                Reason.NOT_FOUND,
                f"This machine shares no sessions of {AGENTS[named]}. If it has some, set "
                f"{named}.enabled to true in its configuration, and perhaps {named}.home.",
            )
        return None

    async def holding(
        self, thread: ThreadRef, has: Callable[[Home, str], Awaitable[bool]] = has_stored
    ) -> Home:
        """If no home has the thread, the default one is left to say so."""
        if other := await self.other_holding(thread):
            raise RefusedError(
                Reason.SESSION_READ_ONLY,
                f"That cannot be done with a session of {other.label}, whose files are only read. "
                "Continue it in Codex, on its own machine.",
            )
        if not self.further and thread.home_id not in (AGENT_HOME_ID, *self._former_ids):
            return self.default  # OpenClaw's clients send ids of their own.
        if thread.home_id:
            return self.get(thread.home_id)
        failures = []

        async def ask(home: Home) -> Home | None:
            try:
                is_there = await answer_within(has(home, thread.thread_id), _SLOW_HOME_SECONDS)
            except RefusedError as error:
                failures.append(of_home(home, error))
                is_there = home.index.get(thread.thread_id) is not None
            return home if is_there else None

        found = list(filter(None, await asyncio.gather(*map(ask, self))))
        if len(found) > 1:
            raise in_several_homes([home.id for home in found])
        if failures and not found:
            raise failures[0]
        return found[0] if found else self.default


async def answer_within(asking: Awaitable[T], seconds: float) -> T:
    try:
        return await wait_for(asking, seconds)
    except TimeoutError:
        raise RefusedError(Reason.APP_SERVER_UNAVAILABLE, "It did not answer in time.") from None


def of_home(home: ReadableHome, error: RefusedError) -> RefusedError:
    return RefusedError(error.reason, in_home(home.id, home.label, str(error)), error.details)
