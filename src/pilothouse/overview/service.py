"""The overview: its answers, and telling those who follow it when to ask again."""

import asyncio
from collections.abc import Hashable
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from pilothouse.catalog.concurrency import Coalescer
from pilothouse.catalog.marks import MarkStore
from pilothouse.catalog.viewers import Viewers
from pilothouse.chat.service import ChatService
from pilothouse.config import switches
from pilothouse.config.live import LiveConfig
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.cursors import Cursors
from pilothouse.host.interfaces import CatalogHost
from pilothouse.host.registry import Hosts
from pilothouse.overview.feeds import Feeds, Filter
from pilothouse.overview.listing import ListedChat, Listing
from pilothouse.overview.paging import Bookmark, position_of
from pilothouse.overview.projects import ProjectLists
from pilothouse.overview.sessions import Rules, source_of, waiting_ids
from pilothouse.protocol.catalog import LOCAL_HOST_ID, Ending, Row
from pilothouse.protocol.chat import Chat
from pilothouse.protocol.events import ChatChange
from pilothouse.protocol.methods.overview import AtPlace, ListProjects, ListSessions
from pilothouse.protocol.overview import Overview, Projects, Session, as_tag
from pilothouse.store.gateway.marks import Place
from pilothouse.tasks import Tasks

_FOLLOWERS_PATIENCE_SECONDS = 1  # It is told when a slower host has answered.
_PATIENCE_SECONDS = 10
_LARGEST_PAGE = 1000
_BETWEEN_NOTICES_SECONDS = 0.2
_SECONDS_A_FOLLOWER = 0.02  # Several times what its answers to one notice cost the gateway.
_CHANGES_OF_CHATS = ("sessions.changed", "node.changed", "plugin.approval.", "question.")


class Found(NamedTuple):
    session: Session
    place: Place
    ending: Ending | None


class _Chats(NamedTuple):
    rules: Rules
    by_key: dict[str, Chat]
    listed: list[ListedChat]
    """Those that are not hidden, newest first."""


class OverviewService:
    def __init__(
        self,
        config: LiveConfig,
        hosts: Hosts,
        viewers: Viewers,
        chats: ChatService,
        marks: MarkStore,
        cursors: Cursors,
        tasks: Tasks,
    ) -> None:
        self._config = config
        self._hosts = hosts
        self._viewers = viewers
        self._chats = chats
        self._marks = marks
        self._cursors = cursors
        self._tasks = tasks
        self._feeds = Feeds(self._announce, tasks)
        self._projects = ProjectLists(tasks)
        self._answers = Coalescer[Overview]()
        self._known_chats: asyncio.Task[_Chats] | None = None
        self._is_untold = False
        self._is_resting = False
        viewers.on_change(self._host_changed, self._feeds.rest)
        hosts.on_action(self._acted_on)
        config.on_change(self._reconfigured)

    def heard(self, event: str, payload: object) -> None:
        if isinstance(payload, ChatChange) and payload.deleted:
            self._marks.forget_chat(payload.session_key)
        if event.startswith(_CHANGES_OF_CHATS):
            self.changed()

    def changed(self) -> None:
        """Hear that chats, requests or marks have changed."""
        self._known_chats = None
        self._announce()

    async def page(self, asked: ListSessions, viewer: Hashable) -> Overview:
        asked = replace(asked, tag=as_tag(asked.tag or "") or None)
        follows = viewer in self._viewers.of_overview
        patience = _FOLLOWERS_PATIENCE_SECONDS if follows else _PATIENCE_SECONDS
        return await self._answers.answer(
            (repr(asked), follows), partial(self._page, asked, patience)
        )

    async def find(self, at: AtPlace[Any]) -> Found:
        if at.session_key:
            chat = await self._chats.get(at.session_key, prompt_titles=self._prompt_titles)
            chats = await self._current_chats()
            session = chats.rules.of_chat(chat, source_of(chat, chats.by_key))
            return Found(session, Place.of_chat(chat.host_id, chat.key), chat.ending)
        switches.require(switches.catalog_refusal(self._config.current))
        row = await self._row(host := self._hosts.catalog(at.host_id or ""), at)
        session = (await self._current_chats()).rules.of_row(host.host_id, row)
        place = Place.of_thread(host.host_id, row.source_home_id, row.thread_id)
        return Found(session, place, row.ending)

    async def last_endings(self) -> dict[str, int]:
        """Give the newest ending that is known of each host, by its own clock."""
        # This fills the feeds as far down as anything can be unread.
        await self._page(ListSessions(inbox=True, limit=_LARGEST_PAGE), _PATIENCE_SECONDS)
        feeds = [self._feeds.of(host, Filter()) for host in self._listed_hosts(None)]
        endings = [(feed.host.host_id, row.ending) for feed in feeds for row in feed.rows]
        endings += (
            (chat.host_id, chat.ending) for chat in (await self._current_chats()).by_key.values()
        )
        return dict(sorted((host_id, ending.at_ms) for host_id, ending in endings if ending))

    async def projects(self, asked: ListProjects, viewer: Hashable) -> Projects:
        listed = (chat.session for chat in (await self._current_chats()).listed)
        chats = (chat for chat in listed if asked.host_id in (None, chat.host_id))
        hosts, follows = self._listed_hosts(asked.host_id), viewer in self._viewers.of_overview
        return await self._projects.merged(asked, hosts, chats, fresh=not follows)

    async def _page(self, asked: ListSessions, patience: float) -> Overview:
        scope = "overview", replace(asked, cursor=None, limit=1)
        after = self._cursors.open(asked.cursor, scope, Bookmark) if asked.cursor else None
        hosts, chats = self._listed_hosts(asked.host_id), await self._current_chats()
        listing = Listing(asked, hosts, chats.listed, chats.rules, self._feeds, patience)
        sessions, states, onward = await listing.page(after)
        return Overview(sessions, states, self._cursors.make(onward, scope) if onward else None)

    @property
    def _prompt_titles(self) -> bool:
        return self._config.current.codex.session_catalog.prompt_titles

    def _listed_hosts(self, host_id: str | None) -> list[CatalogHost]:
        hosts = self._hosts.catalogs([host_id] if host_id else None)
        return [] if switches.catalog_refusal(self._config.current) else hosts

    async def _row(self, host: CatalogHost, at: AtPlace[Any]) -> Row:
        """A row that was last seen of a host that is offline can still be marked."""
        try:
            return await host.row(at.thread)
        except RefusedError as error:
            for row in self._feeds.of(host, Filter()).rows:
                is_it = row.thread_id == at.thread.thread_id
                if (
                    is_it
                    and at.source_home_id in (None, row.source_home_id)
                    and error.reason == Reason.NODE_OFFLINE
                ):
                    return row
            raise

    async def _current_chats(self) -> _Chats:
        await self._chats.catch_up()
        known = self._known_chats
        if known is None or (known.done() and known.exception()):
            known = self._known_chats = self._tasks.spawn(self._read_chats())
        return await asyncio.shield(known)

    async def _read_chats(self) -> _Chats:
        shows_replies = self._config.current.codex.session_catalog.content_search is not False
        rules = Rules(self._marks, waiting_ids(await self._chats.waiting()), shows_replies)
        by_key = {
            each.key: each for each in await self._chats.every(prompt_titles=self._prompt_titles)
        }
        listed = [
            ListedChat(rules.of_chat(chat, source), source, (chat.host_id, chat.thread_id))
            for chat in by_key.values()
            if not chat.hidden and (source := source_of(chat, by_key))
        ]
        listed.sort(key=lambda chat: position_of(chat.session), reverse=True)
        return _Chats(rules, by_key, listed)

    def _host_changed(self, host_id: str) -> None:
        if host_id not in self._hosts:
            self._feeds.forget(host_id)
            self._projects.forget(host_id)
        self._feeds.outdate(host_id)
        self._announce()

    def _reconfigured(self) -> None:
        """The rows that are kept may hold replies or titles that are no longer allowed."""
        self._feeds.outdate(LOCAL_HOST_ID, with_tail=True)
        self.changed()

    def _acted_on(self, host_id: str) -> None:
        self._feeds.outdate(host_id, with_tail=True)
        self._projects.forget(host_id)
        self._announce()

    def _announce(self) -> None:
        self._is_untold = True
        if not self._is_resting:
            self._tell()

    def _tell(self) -> None:
        followers = list(self._viewers.of_overview.values())
        self._is_resting, self._is_untold = self._is_untold and bool(followers), False
        if self._is_resting:
            rest = max(_BETWEEN_NOTICES_SECONDS, _SECONDS_A_FOLLOWER * len(followers))
            asyncio.get_running_loop().call_later(rest, self._tell)
            for tell in followers:
                tell()
