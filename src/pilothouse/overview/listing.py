"""One answer of the overview: which feeds it draws on, and what it keeps of them."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from pilothouse.host.interfaces import CatalogHost
from pilothouse.overview import paging
from pilothouse.overview.feeds import Feed, Feeds, Filter, refresh_all
from pilothouse.overview.paging import Bookmark, Position, position_of
from pilothouse.overview.sessions import Rules
from pilothouse.protocol.catalog import CATALOG_ID
from pilothouse.protocol.methods.overview import ListSessions
from pilothouse.protocol.overview import HostState, Session
from pilothouse.store.gateway.marks import Place

# A host lists a thread by when its last turn began, and the turn may have ended much later.
_LONGEST_TURN_MS = 86_400_000
_MOST_INBOX_ROWS = 1000  # Of one host.
_DEEPENING_SECONDS = 20  # For one answer, since a host's pages may never end.


class ListedChat(NamedTuple):
    session: Session
    source: Place
    thread: tuple[str, str | None]
    """The host and the thread that it runs on. If it adopted that, the two are one session."""


class Page(NamedTuple):
    sessions: list[Session]
    hosts: list[HostState]
    onward: Bookmark | None


@dataclass
class Listing:
    asked: ListSessions
    hosts: Sequence[CatalogHost]
    all_chats: Sequence[ListedChat]
    rules: Rules
    feeds: Feeds
    patience: float

    def __post_init__(self) -> None:
        self._chats = [chat for chat in self.all_chats if self._keeps(chat.session)]
        self._adopted = {chat.thread for chat in self.all_chats}
        self._deadline = time.monotonic() + _DEEPENING_SECONDS

    async def page(self, after: Bookmark | None) -> Page:
        wide = [self.feeds.of(host, self._filter) for host in self.hosts if not self.asked.tag]
        named = self._feeds_of(self._marked())
        await refresh_all(feeds := [*wide, *named], self.patience)
        while True:
            chats = ((position_of(chat.session), chat.session) for chat in self._chats)
            walks = [self._walk(feed, self.asked.inbox) for feed in wide]
            walks += (self._walk(feed, only_lately=False) for feed in named)
            merged: paging.Merged[Feed] = paging.merge([chats, *walks], self.asked.limit, after)
            if not merged.gaps:
                break
            depth = after.position[0] if after else float("inf")
            await asyncio.gather(*(feed.deepen(depth, self._deadline) for feed in merged.gaps))
        members = await self._members(merged.firsts, feeds)
        sessions, onward = paging.cut(merged, members, self.asked.limit, after)
        return Page(sessions, self._states(feeds), onward)

    @property
    def _filter(self) -> Filter:
        return Filter(self.asked.project, self.asked.pinned)

    def _keeps(self, session: Session) -> bool:
        asked = self.asked
        return (
            (session.is_in_inbox or not asked.inbox)
            and (session.pinned or not asked.pinned)
            and (not asked.tag or asked.tag in session.tags)
            and asked.project in (None, session.project.id)
            and asked.host_id in (None, session.host_id)
        )

    def _marked(self) -> list[Place]:
        """Give what only the gateway knows to belong here, however old it is."""
        asked, marks = self.asked, self.rules.marks
        if asked.tag:
            return marks.where(lambda each: asked.tag in each.tags)
        if asked.pinned:
            return marks.where(lambda each: each.pinned)
        if not asked.inbox:
            return []
        asking = (
            Place.of_thread(host, None, id_) for host, id_ in self.rules.waiting if host and id_
        )
        return [*marks.where(lambda each: each.unread), *asking]

    def _feeds_of(self, places: Iterable[Place]) -> list[Feed]:
        ids = defaultdict[str, set[str]](set)
        for place in places:
            if place.home_id:
                ids[place.host_id].add(place.id)
        return [
            self.feeds.of(host, Filter(thread_ids=frozenset(ids[host.host_id])))
            for host in self.hosts
            if host.host_id in ids
        ]

    def _walk(self, feed: Feed, only_lately: bool) -> Iterator[tuple[Position, Session | Feed]]:
        host_id, rules = feed.host.host_id, self.rules
        for row in feed.rows:
            if only_lately and not rules.may_be_in_inbox(host_id, row):
                continue
            session = rules.of_row(host_id, row)
            if self._keeps(session) and (host_id, row.thread_id) not in self._adopted:
                yield position_of(session), session
        is_deep_enough = only_lately and (
            feed.oldest_ms < rules.marks.read_until(host_id) - _LONGEST_TURN_MS
            or len(feed.rows) >= _MOST_INBOX_ROWS
        )
        if feed.has_more and not is_deep_enough:
            last_id = feed.rows[-1].thread_id if feed.rows else ""
            yield (feed.oldest_ms, last_id, "", ""), feed

    async def _members(self, firsts: list[Session], feeds: list[Feed]) -> dict[str, list[Session]]:
        """Give each family's source, if that is kept, and then its chats."""
        members = {first.family: [first] if first.thread_id else [] for first in firsts}
        chats = [chat for chat in self._chats if chat.session.family in members]
        lacking = {chat.source for chat in chats if not members[chat.session.family]}
        sources = self._found(lacking, feeds)
        may_have = {feed.host.host_id for feed in feeds if feed.has_more}
        older = self._feeds_of(p for p in lacking - sources.keys() if p.host_id in may_have)
        await refresh_all(older, self.patience)
        await asyncio.gather(*(feed.deepen(0, self._deadline) for feed in older if feed.has_more))
        for source in (self._found(lacking, older) | sources).values():
            if self._keeps(source) and (source.host_id, source.thread_id) not in self._adopted:
                members[source.family].append(source)
        for chat in chats:
            members[chat.session.family].append(chat.session)
        return members

    def _found(self, places: set[Place], feeds: list[Feed]) -> dict[Place, Session]:
        host_ids = {place.host_id for place in places}
        return {
            place: self.rules.of_row(host_id, row)
            for feed in feeds
            if (host_id := feed.host.host_id) in host_ids
            for row in feed.rows
            if (place := Place.of_thread(host_id, row.source_home_id, row.thread_id)) in places
        }

    def _states(self, feeds: list[Feed]) -> list[HostState]:
        states = {feed.host.host_id: feed.state for feed in reversed(feeds)}
        return [
            replace(
                states.get(host.host_id) or HostState(host.host_id, host.label, connected=True),
                other_catalogs=[id_ for id_ in host.catalog_ids if id_ != CATALOG_ID],
            )
            for host in self.hosts
        ]
