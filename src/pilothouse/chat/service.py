"""The gateway's chats: read from its own tables, and changed by the host that runs them."""

import asyncio
from collections.abc import Callable, Sequence
from sqlite3 import Connection
from typing import TypeVar

from msgspec import UNSET, UnsetType

from pilothouse.chat.follower import Follower, Relay
from pilothouse.chat.projection import chat_changed
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.interfaces import RunnerHost, no_longer_waiting
from pilothouse.host.registry import Hosts
from pilothouse.protocol.chat import Chat, Chats, History, Image
from pilothouse.protocol.requests import Approval, Question
from pilothouse.store import chats, inbox, messages
from pilothouse.store.database import Database
from pilothouse.tasks import Tasks
from pilothouse.text import one_line

T = TypeVar("T")

_SOURCE_CHECK_SECONDS = 0.5  # Chats stay readable when Codex does not answer.


class ChatService:
    def __init__(
        self, hosts: Hosts, database: Database, publish: Callable[[str, object], None], tasks: Tasks
    ) -> None:
        self._hosts = hosts
        self._database = database
        self._publish = publish
        self._tasks = tasks
        self._followers: list[Follower] = []

    def start_following(self, relays: Sequence[Relay]) -> None:
        for host in self._hosts.runners():
            self._followers.append(Follower(host, self._database, self._publish, relays))
            self._tasks.spawn(self._followers[-1].follow())

    async def page(self, query: chats.Query) -> Chats:
        await self._check_sources()
        return await self._query(lambda sql: chats.page(sql, query))

    async def get(self, key: str) -> Chat:
        return await self._query(lambda sql: _require(sql, key))

    async def find(self, fragment: str, *, prompt_titles: bool) -> Chat:
        """Give the one chat whose key, or the id at its end, starts or ends so."""

        def read(sql: Connection) -> Chat:
            keys = chats.keys_like(sql, fragment) or [fragment]
            if len(keys) > 1:
                raise RefusedError(
                    Reason.AMBIGUOUS_ID,
                    f"More than one chat matches {fragment!r}, such as {keys[0]} and {keys[1]}. "
                    "Give more of it.",
                    {"matches": keys},
                )
            return _require(sql, keys[0], prompt_titles)

        await self._check_sources()
        return await self._query(read)

    async def footprints(self) -> list[chats.Footprint]:
        return await self._query(chats.footprints)

    async def note_command(self, key: str, run_id: str) -> bool:
        """Say whether this is the chat's first command with its id."""
        return await self._query(lambda sql: chats.note_command(sql, key, run_id))

    async def seq_of(self, chat: Chat) -> int:
        return await self._query(lambda sql: chats.followed_seq(sql, chat.host_id))

    async def history(self, key: str, limit: int, offset: int) -> History:
        def read(sql: Connection) -> History:
            chat = _require(sql, key)
            found, has_more = messages.page(sql, key, limit, offset)
            return History(
                session_key=key,
                messages=found,
                has_more=has_more,
                seq=chats.followed_seq(sql, chat.host_id),
                next_offset=offset + len(found) if has_more else None,
                run_id=chat.run_id,
            )

        if not offset:
            await self._check_sources()
        return await self._query(read)

    async def image(self, key: str, image_id: str) -> Image:
        if found := await self._query(lambda sql: messages.image(sql, key, image_id)):
            return found
        raise RefusedError(Reason.NOT_FOUND, "This chat has no such image.")

    async def edit(self, key: str, label: str | UnsetType | None, hidden: bool | None) -> None:
        def write(sql: Connection) -> None:
            _require(sql, key)
            if label is not UNSET:
                chats.set_label(sql, key, one_line(label or "") or None)
            if hidden is not None:
                chats.set_hidden(sql, key, hidden)

        await self._query(write)
        self._publish(*chat_changed(key))

    async def waiting(self) -> list[Approval | Question]:
        return await self._query(inbox.waiting)

    async def runner_of(self, key: str) -> RunnerHost:
        return self._hosts.runner((await self.get(key)).host_id)

    async def runner_asking(self, request_id: str) -> RunnerHost:
        if host_id := await self._query(lambda sql: inbox.host_of(sql, request_id)):
            return self._hosts.runner(host_id)
        raise no_longer_waiting()

    async def catch_up(self) -> None:
        for follower in self._followers:
            await follower.catch_up()

    async def _query(self, work: Callable[[Connection], T]) -> T:
        await self.catch_up()
        return await self._database.run(work)

    async def _check_sources(self) -> None:
        checks = [self._tasks.spawn(host.check_sources()) for host in self._hosts.runners()]
        await asyncio.wait(checks, timeout=_SOURCE_CHECK_SECONDS)


def _require(sql: Connection, key: str, prompt_titles: bool = False) -> Chat:
    if chat := chats.get(sql, key, prompt_titles=prompt_titles):
        return chat
    raise RefusedError(Reason.NOT_FOUND, "There is no such chat. See `pilothouse chats list`.")
