"""Telling whether a chat or a terminal session works, needs the operator, or has ended."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from pilothouse.cli.codex.locating import TEMPORARY, Located, own_thread
from pilothouse.cli.waiting.requests import waiting_requests
from pilothouse.client.client import Client
from pilothouse.errors import RefusedError
from pilothouse.protocol.catalog import Reply, Turn
from pilothouse.protocol.chat import Chat
from pilothouse.protocol.requests import Approval, Question

State: TypeAlias = Literal["running", "needsYou", "finished", "failed", "stopped"]
Events: TypeAlias = AsyncIterator[tuple[str, Any]]

_LOOK_AGAIN_SECONDS = 15  # In case a change went unreported, as while Codex was restarting.
_HOOK_SECONDS = 0.5  # A row shows that it waits a moment before its approval is listed.
_RUN_ENDINGS: dict[str, State] = {"final": "finished", "error": "failed", "aborted": "stopped"}
_TURN_ENDINGS: dict[str, State] = {"failed": "failed", "interrupted": "stopped"}


class SessionStatus(NamedTuple):
    """A session that needs the operator and has no `requests` asks in its own terminal."""

    state: State
    requests: tuple[Approval | Question, ...] = ()


class Session(Protocol):
    place: dict[str, str]
    """Its ids, by their names on the wire."""

    async def status(self) -> SessionStatus: ...

    def hear(self, event: str, payload: Any) -> bool:
        """Say whether its status may have changed."""


async def statuses(session: Session, events: Events) -> AsyncIterator[SessionStatus]:
    """Give the status now, and whenever it may have changed. An offline host is waited for."""
    while True:
        try:
            status = await session.status()
        except RefusedError as error:
            if error.reason not in TEMPORARY:
                raise
            status = SessionStatus("running")
        yield status
        await next_news(events, session.hear)


async def next_news(events: Events, matters: Callable[[str, Any], bool]) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(_LOOK_AGAIN_SECONDS):
            while not matters(*await anext(events)):
                pass


def chat_of(payload: Any) -> str | None:
    """Give the key of the chat that an event is about."""
    key: str | None = payload.get("request", payload).get("sessionKey")
    return key


def ending_of(turn: Turn | None) -> State:
    return _TURN_ENDINGS.get(turn.status, "finished") if turn else "finished"


class ChatSession:
    """Its queue, sub-agents and goal count as work. A background command may never end."""

    def __init__(self, client: Client, key: str) -> None:
        self.place = {"sessionKey": key}
        self._client = client
        self._key = key
        self._seen_run: str | None = None
        self._endings: dict[str, State] = {}

    async def status(self) -> SessionStatus:
        chat = await self._client.get_chat(self._key)
        if requests := await waiting_requests(self._client, self._key):
            return SessionStatus("needsYou", tuple(requests))
        self._seen_run = chat.run_id or self._seen_run
        if chat.run_id or await self._has_more_to_do(chat):
            return SessionStatus("running")
        if self._seen_run is None:
            return SessionStatus(await self._stored_ending(chat))
        # The event that tells how it ended may not have been read yet.
        return SessionStatus(self._endings.get(self._seen_run, "running"))

    def hear(self, event: str, payload: Any) -> bool:
        if chat_of(payload) != self._key:
            return False
        if event == "chat" and payload["state"] in _RUN_ENDINGS and "command" not in payload:
            self._endings[payload["runId"]] = _RUN_ENDINGS[payload["state"]]
            self._seen_run = payload["runId"]
            return True
        return event not in ("chat", "chat.item")

    async def _has_more_to_do(self, chat: Chat) -> bool:
        if chat.queued and not chat.queue_paused:
            return True
        alive = await self._client.list_background(self._key) if chat.background else []
        return any(each.kind != "command" for each in alive)

    async def _stored_ending(self, chat: Chat) -> State:
        thread = own_thread(chat)
        return ending_of(await _newest_turn(self._client, thread) if thread else None)


class TerminalSession:
    """A reply that it has yet to take counts as work."""

    def __init__(self, client: Client, found: Located) -> None:
        self.place = {"hostId": found["host_id"], "threadId": found["thread"]}
        self._client = client
        self._found = found
        self._awaited: set[str] = set()

    async def status(self) -> SessionStatus:
        replies = await self._replies()
        self._awaited |= {each.id for each in replies if each.state == "waiting"}
        if at_work := await self.at_work():
            return at_work
        if any(each.state == "waiting" for each in replies):
            return SessionStatus("running")
        if any(each.state == "returned" and each.id in self._awaited for each in replies):
            return SessionStatus("stopped")
        turn = await _newest_turn(self._client, self._found)
        # A turn that has begun since then reads as interrupted, so look again.
        return await self.at_work() or SessionStatus(ending_of(turn))

    async def at_work(self) -> SessionStatus | None:
        """Give None unless it is in the middle of a turn."""
        status = await self._look()
        if status == SessionStatus("needsYou"):
            await asyncio.sleep(_HOOK_SECONDS)
            status = await self._look()
        return status

    def hear(self, event: str, payload: Any) -> bool:
        is_of_host = payload.get("hostId") == self._found["host_id"]
        return is_of_host or event.startswith("plugin.approval.")

    async def _look(self) -> SessionStatus | None:
        found = self._found
        row = await self._client.get_thread(**found)
        approvals = tuple(
            each
            for each in await self._client.list_approvals()
            if (each.request.host_id, each.request.thread_id) == (found["host_id"], row.thread_id)
        )
        if approvals or row.active_flags:
            return SessionStatus("needsYou", approvals)
        return SessionStatus("running") if row.is_running else None

    async def _replies(self) -> list[Reply]:
        with suppress(RefusedError):  # A host that can only be read takes none.
            return await self._client.list_replies(**self._found)
        return []


async def _newest_turn(client: Client, thread: Located) -> Turn | None:
    return next(iter((await client.read_thread(**thread, limit=1)).turns), None)
