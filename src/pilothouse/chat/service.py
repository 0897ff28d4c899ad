"""The gateway's chats: read from its own tables, and changed by the host that runs them."""

import asyncio
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from sqlite3 import Connection
from typing import TypeVar

from msgspec import UNSET, UnsetType

from pilothouse.chat.follower import Follower, Relay
from pilothouse.chat.projection import chat_changed
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.registry import Hosts
from pilothouse.protocol.catalog import DEFAULT_HOME_ID, LOCAL_HOST_ID, MovedTo
from pilothouse.protocol.chat import Chat, Chats, History, Image, ItemUpdate, Message
from pilothouse.protocol.items import ItemView
from pilothouse.protocol.methods.operations import Refresh
from pilothouse.protocol.refusals import no_longer_waiting
from pilothouse.protocol.requests import Approval, Question
from pilothouse.protocol.shape import JsonObject
from pilothouse.store.database import Database
from pilothouse.store.gateway import chats, inbox, messages
from pilothouse.tasks import Tasks, wait_for
from pilothouse.text import one_line

T = TypeVar("T")

_CATCH_UP_SECONDS = 5
_REFRESH_SECONDS = 0.5  # Chats stay readable when Codex does not answer.


class ChatService:
    def __init__(
        self,
        hosts: Hosts,
        database: Database,
        publish: Callable[[str, object], None],
        view_of: Callable[[JsonObject], ItemView],
        tasks: Tasks,
    ) -> None:
        self._hosts = hosts
        self._database = database
        self._announce = publish
        self._view_of = view_of
        self._tasks = tasks
        self._followers: dict[str, tuple[Follower, asyncio.Task[None]]] = {}
        self._being_answered: list[str] = []
        self._unconfirmed: set[str] = set()

    def start_following(self, relays: Sequence[Relay]) -> None:
        def follow_or_leave(host_id: str) -> None:
            runner = self._hosts.runners().get(host_id)
            if runner and host_id not in self._followers:
                follower = Follower(runner, self._database, self._publish, relays)
                self._followers[host_id] = follower, self._tasks.spawn(follower.follow())
            elif not runner and host_id in self._followers:
                follower, following = self._followers.pop(host_id)
                following.cancel()
                self._tasks.spawn(follower.abandon())

        for host_id in self._hosts.runners():
            follow_or_leave(host_id)
        self._hosts.on_change(follow_or_leave)

    async def page(self, query: chats.Query) -> Chats:
        await self._refresh(LOCAL_HOST_ID, None)
        found = await self._query(lambda sql: chats.page(sql, query))
        return Chats(list(map(self._placed, found.sessions)), found.has_more)

    async def every(self, *, prompt_titles: bool) -> list[Chat]:
        query = chats.Query(
            sys.maxsize - 1, 0, "", include_hidden=True, prompt_titles=prompt_titles
        )
        return list(
            map(self._placed, (await self._query(lambda sql: chats.page(sql, query))).sessions)
        )

    async def get(self, key: str, *, prompt_titles: bool = False) -> Chat:
        return self._placed(await self._query(lambda sql: _require(sql, key, prompt_titles)))

    async def host_of(self, key: str) -> str | None:
        return await self._query(lambda sql: chats.host_of(sql, key))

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

        chat = await self._query(read)
        await self._refresh(chat.host_id, chat.key)
        found = await self.get(chat.key, prompt_titles=prompt_titles)
        found.moved_to = await self.moved_from(chat.host_id, chat.key)
        return found

    async def titles(self, key: str) -> tuple[str, str | None]:
        return await self._query(lambda sql: chats.titles(sql, key))

    async def moved_from(self, host_id: str, source: str) -> list[MovedTo]:
        """Give the branches that a thread or a chat has on other machines."""
        found = await self._query(lambda sql: chats.moved_from(sql, host_id, source))
        return [MovedTo(there, self._hosts.label(there), key) for there, key in found]

    async def forget(self, key: str) -> None:
        await self._query(lambda sql: chats.remove(sql, key))
        self._publish(*chat_changed(key, deleted=True))

    async def stored_sizes(self) -> list[chats.StoredSize]:
        return await self._query(chats.stored_sizes)

    async def note_command(self, key: str, run_id: str) -> bool:
        """Say whether this is the chat's first command with its id."""
        # It is essential because `/stop` is a command.
        return await self._database.run(
            lambda sql: chats.note_command(sql, key, run_id), essential=True
        )

    async def forget_command(self, key: str, run_id: str) -> None:
        await self._query(lambda sql: chats.forget_command(sql, key, run_id))

    async def seq_of(self, chat: Chat) -> int:
        return await self._query(lambda sql: chats.followed_seq(sql, chat.host_id))

    async def history(self, key: str, limit: int, offset: int) -> History:
        def read(sql: Connection) -> History:
            chat = _require(sql, key)
            found, has_more = messages.page(sql, key, limit, offset)
            return History(
                session_key=key,
                messages=list(map(self._with_view, found)),
                has_more=has_more,
                seq=chats.followed_seq(sql, chat.host_id),
                next_offset=offset + len(found) if has_more else None,
                run_id=chat.run_id,
            )

        if not offset:
            await self._refresh((await self.get(key)).host_id, key)
        return await self._query(read)

    async def cut(self, chat: Chat, before_run_id: str | None) -> tuple[str | None, str | None]:
        """Give the first message and turn that a branch leaves out. It never has a running run."""
        key, run_id = chat.key, before_run_id or chat.run_id
        if run_id is None:
            return None, None

        def read(sql: Connection) -> tuple[str, str | None]:
            first = None
            for message in messages.from_run_on(sql, key, run_id):
                first = first or message.id
                if message.role == "system" or message.void:
                    continue
                if not message.turn_id and message.run_id != chats.run_of(sql, key):
                    raise RefusedError(
                        Reason.FULL_HISTORY_UNAVAILABLE,
                        "That message was stored by an older Pilothouse, which did not note its "
                        "turn. Branch at a later message, or branch all of the chat.",
                    )
                return first, message.turn_id
            if first is None:
                raise RefusedError(Reason.NOT_FOUND, "This chat has no such run. See its history.")
            return first, None

        return await self._query(read)

    async def image(self, key: str, image_id: str) -> Image:
        if found := await self._query(lambda sql: messages.image(sql, key, image_id)):
            return found
        raise RefusedError(Reason.NOT_FOUND, "This chat has no such image.")

    async def edit(
        self, key: str, label: str | UnsetType | None = UNSET, hidden: bool | None = None
    ) -> None:
        def write(sql: Connection) -> None:
            _require(sql, key)
            if label is not UNSET:
                chats.set_label(sql, key, one_line(label or "") or None)
            if hidden is not None:
                chats.set_hidden(sql, key, hidden)

        await self._query(write)
        self._publish(*chat_changed(key))

    async def waiting(self) -> list[Approval | Question]:
        """A node that has lost its link has handed its terminals' requests back to them.

        One that was answered stays until the node says what came of it, or it would seem settled.
        """

        def is_handed_back(each: Approval | Question) -> bool:
            host_id = each.request.host_id if isinstance(each, Approval) else None
            return bool(
                host_id and not each.request.session_key and self._hosts.why_unreachable(host_id)
            )

        found = await self._query(inbox.waiting)
        self._unconfirmed &= {each.id for each in found}
        for each in found:
            each.unconfirmed = each.id in self._unconfirmed
        return [
            each
            for each in found
            if each.unconfirmed or each.id in self._being_answered or not is_handed_back(each)
        ]

    @contextmanager
    def answering(self, request_id: str) -> Iterator[None]:
        """Last while an answer is on its way, and remember if it may not have arrived."""
        self._being_answered.append(request_id)
        try:
            yield
        except RefusedError as error:
            if error.reason == Reason.NODE_OFFLINE or error.details.get("mayHaveHappened"):
                self._unconfirmed.add(request_id)
            raise
        finally:
            self._being_answered.remove(request_id)

    async def request(self, request_id: str) -> Approval | Question:
        if found := await self._query(lambda sql: inbox.get(sql, request_id)):
            return found
        raise no_longer_waiting()

    async def catch_up(self) -> None:
        """No query waits for a node, since one that is slow or far behind would hold up all."""
        await self._followers[LOCAL_HOST_ID][0].catch_up()

    async def catch_up_with(self, host_id: str) -> None:
        if host_id in self._followers:
            with suppress(TimeoutError):
                await wait_for(self._followers[host_id][0].catch_up(), _CATCH_UP_SECONDS)

    async def _query(self, work: Callable[[Connection], T]) -> T:
        await self.catch_up()
        return await self._database.run(work)

    async def _refresh(self, host_id: str, key: str | None) -> None:
        async def refresh() -> None:
            await self._hosts.runner(host_id).perform(Refresh(chat_key=key))
            await self.catch_up_with(host_id)

        await asyncio.wait([self._tasks.spawn(refresh())], timeout=_REFRESH_SECONDS)

    def _publish(self, event: str, payload: object) -> None:
        if isinstance(payload, ItemUpdate) and payload.message:
            self._with_view(payload.message)
        self._announce(event, payload)

    def _with_view(self, message: Message) -> Message:
        """A view is never stored or taken from a node, so even old messages have one."""
        message.view = None if message.item is None else self._view_of(message.item)
        return message

    def _placed(self, chat: Chat) -> Chat:
        chat.host_label = self._hosts.label(chat.host_id)
        chat.unreachable = self._hosts.why_unreachable(chat.host_id)
        if chat.home_removed and not chat.unreachable:
            chat.unreachable = Reason.CONNECTION_MISMATCH
        if chat.model_locked:
            chat.source_home_id = chat.source_home_id or DEFAULT_HOME_ID
        return chat


def _require(sql: Connection, key: str, prompt_titles: bool = False) -> Chat:
    if chat := chats.get(sql, key, prompt_titles=prompt_titles):
        return chat
    raise RefusedError(
        Reason.NOT_FOUND,
        f"There is no such chat as {key[:80]!r}. See Home in the page, or `pilothouse sessions`.",
    )
