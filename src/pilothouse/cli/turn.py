"""Showing one turn as it happens."""

import asyncio
import signal
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager

import click

from pilothouse.cli import conversation
from pilothouse.cli.keyboard import Keyboard
from pilothouse.cli.prompts import put_to_operator, stop_turn
from pilothouse.cli.style import aside, complain, program, short_id
from pilothouse.cli.whereabouts import comings_and_goings, standing
from pilothouse.client.client import Client, Update
from pilothouse.protocol.chat import Image, ItemUpdate, Message, RunUpdate
from pilothouse.protocol.requests import Approval, Question, Settled
from pilothouse.tasks import Tasks
from pilothouse.text import printable


class TurnView:
    """A reply or a command's answer goes to standard output, and all else to standard error."""

    def __init__(self, client: Client, keyboard: Keyboard, key: str) -> None:
        self._client = client
        self._keyboard = keyboard
        self._key = key
        self._printed: dict[str, int] = {}
        self._mid_line = False
        self._requests: dict[str, Approval | Question] = {}
        self._asking: tuple[str, asyncio.Task[None]] | None = None
        self._held_back: list[Update] = []
        self._tasks = Tasks()
        self._may_be_command = False
        self._notices: list[Message] = []

    async def send(
        self, message: str, run_id: str, images: Sequence[Image] = ()
    ) -> RunUpdate | None:
        """Take a turn or give a slash command, and give the update that ended it.

        There is none for a `run_id` that had arrived before.
        """
        self._may_be_command = message.lstrip().startswith("/")
        with self._client.updates(self._key) as updates:
            sent = await self._client.send(self._key, message, images=images, run_id=run_id)
            if sent.status == "in_flight":
                aside("That message had arrived already, so it does not run again.")
                return None
            ending = await self.follow(updates, sent.run_id)
        answer = ending.message.text if ending.message and ending.message.role == "system" else ""
        self._release_notices(but=answer)
        if answer:
            (complain if ending.reason else click.echo)(printable(answer))
        return ending

    async def follow(
        self,
        updates: AsyncIterator[Update],
        run_id: str,
        *,
        after_seq: int = 0,
        streaming: Sequence[Message] = (),
        waiting: Sequence[Approval | Question] = (),
    ) -> RunUpdate:
        """Give the update that ended the run. Ctrl-C stops the run, and a second one leaves."""
        self._requests = {request.id: request for request in waiting}
        self._tasks.spawn(self._report_absences())
        try:
            with self._stopping_on_interrupt():
                for message in streaming:
                    self._reply(message.id, message.text)
                while True:
                    self._ask_next()
                    update = await anext(updates)
                    if isinstance(update, Approval | Question):
                        self._requests[update.id] = update
                    elif isinstance(update, Settled):
                        await self._settle(update)
                    elif isinstance(update, RunUpdate) and update.ends_run:
                        if update.run_id == run_id:
                            return update
                    elif update.seq > after_seq:
                        self._show(update)
        finally:
            await self._tasks.close()
            self._stop_asking()
            self._end_line()
            if self._requests:
                aside(f"A request still waits for you. See: {program()} chat {short_id(self._key)}")

    async def _report_absences(self) -> None:
        """Else a turn whose machine has gone would only seem slow."""
        chat = await self._client.find_chat(self._key)
        async for now in comings_and_goings(self._client, chat):
            if not self._asking:
                self._end_line()
                aside(standing(now))

    def _ask_next(self) -> None:
        if self._asking is None and self._requests:
            request = next(iter(self._requests.values()))
            self._end_line()
            asking = self._tasks.spawn(put_to_operator(self._client, self._keyboard, request))
            self._asking = request.id, asking

    async def _settle(self, settled: Settled) -> None:
        self._requests.pop(settled.id, None)
        if self._asking and self._asking[0] == settled.id:
            self._asking[1].cancel()
            await asyncio.wait([self._asking[1]])
            self._stop_asking()

    def _stop_asking(self) -> None:
        held_back, self._held_back, self._asking = self._held_back, [], None
        for update in held_back:
            self._show(update)

    def _show(self, update: Update) -> None:
        if self._asking:  # It would push what is being approved off the screen.
            self._held_back.append(update)
            return
        match update:
            case RunUpdate(message_id=str(message_id), delta_text=str(text)):
                self._reply(message_id, text)
            case ItemUpdate(message=Message(role="assistant", streaming=False) as message):
                self._reply(message.id, message.text[self._printed.get(message.id, 0) :])
                self._end_line()
            case ItemUpdate(message=Message(role="user")):
                self._release_notices()  # It went to the model, so it was no command.
            case ItemUpdate(message=Message(role="system") as message) if self._may_be_command:
                self._notices.append(message)  # It may come again, as the command's answer.
            case ItemUpdate(message=Message(role="tool" | "system") as message):
                self._aside(message)

    def _release_notices(self, but: str = "") -> None:
        notices, self._notices, self._may_be_command = self._notices, [], False
        for notice in notices:
            if notice.text != but:
                self._aside(notice)

    def _aside(self, message: Message) -> None:
        is_command = (message.item or {}).get("type") == "commandExecution"
        if message.streaming and not is_command:
            return
        self._end_line()
        lines = conversation.message_text(message).split("\n")
        # A command is shown when it starts, and only its output is added when it ends.
        if new := lines[self._printed.get(message.id, 0) :]:
            click.echo("\n".join(new), err=True)
        self._printed[message.id] = len(lines) if message.streaming else 0

    def _reply(self, message_id: str, text: str) -> None:
        self._printed[message_id] = self._printed.get(message_id, 0) + len(text)
        if text:
            click.echo(printable(text), nl=False)
            self._mid_line = not text.endswith("\n")

    def _end_line(self) -> None:
        if self._mid_line:
            click.echo()
            self._mid_line = False

    @contextmanager
    def _stopping_on_interrupt(self) -> Iterator[None]:
        loop, before = asyncio.get_running_loop(), signal.getsignal(signal.SIGINT)

        def stop() -> None:
            self._end_line()
            aside("Stopping the turn ...")
            self._tasks.spawn(stop_turn(self._client, self._key))

        def interrupted(*_: object) -> None:
            signal.signal(signal.SIGINT, before)
            loop.call_soon_threadsafe(stop)

        signal.signal(signal.SIGINT, interrupted)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, before)
