"""A chat for a script: one JSON event a line."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import msgspec

from pilothouse.cli.arguments.remote import print_json
from pilothouse.cli.terminal.keyboard import Keyboard
from pilothouse.cli.waiting.requests import waiting_requests
from pilothouse.cli.waiting.sessions import Events, chat_of
from pilothouse.client.client import Client
from pilothouse.errors import RefusedError
from pilothouse.protocol.chat import Image, RunUpdate
from pilothouse.protocol.requests import Approval


class EventLines:
    """It answers no approval or question, so those wait for another client."""

    def __init__(self, client: Client, events: Events) -> None:
        self._client = client
        self._events = events
        self._key = ""
        self._running: str | None = None
        self._told_of: set[str] = set()

    async def open(self, key: str) -> None:
        chat = await self._client.get_chat(key)
        self._key, self._running = chat.key, chat.run_id
        self._print("opened", chat)
        for waiting in await waiting_requests(self._client, key):
            self._told_of.add(waiting.id)
            family = "plugin.approval" if isinstance(waiting, Approval) else "question"
            self._print(f"{family}.requested", waiting)

    async def send(
        self, message: str, run_id: str, images: Sequence[Image] = (), *, queue: bool = False
    ) -> RunUpdate | None:
        """Give the update that ended the run, unless it was queued or had arrived before."""
        client = self._client
        sent = await client.send(self._key, message, images=images, run_id=run_id, queue=queue)
        self._print("sent", sent)
        if sent.status != "started":
            return None
        try:
            while not ((ending := await self._relay()) and ending.run_id == sent.run_id):
                pass
        except asyncio.CancelledError:  # Ctrl-C.
            with suppress(RefusedError):
                await client.abort(self._key)
            raise
        return ending

    async def join(self) -> None:
        """Follow the turn that is running, if there is one."""
        while self._running:
            await self._relay()

    async def next_message(self, keyboard: Keyboard) -> str:
        """Go on printing until a line has been read. Raise `EOFError` after the last."""
        following = asyncio.create_task(self._follow())
        line = asyncio.create_task(keyboard.message())
        try:
            await asyncio.wait([following, line], return_when=asyncio.FIRST_COMPLETED)
            return (line if line.done() else following).result()
        finally:
            following.cancel()
            line.cancel()
            await asyncio.gather(following, line, return_exceptions=True)

    async def _follow(self) -> NoReturn:
        while True:
            await self._relay()

    async def _relay(self) -> RunUpdate | None:
        """Print the next event if it is the chat's, and give it if it ends a run."""
        name, payload = await anext(self._events)
        is_repeat = name.endswith(".requested") and payload["id"] in self._told_of
        if chat_of(payload) != self._key or is_repeat:
            return None
        self._print(name, payload)
        if name != "chat":
            return None
        update = msgspec.convert(payload, RunUpdate)
        if not update.ends_run:
            self._running = update.run_id
            return None
        if update.run_id == self._running:
            self._running = None
        return update

    def _print(self, name: str, payload: object) -> None:
        print_json({"event": name, "payload": payload}, indent=None)
