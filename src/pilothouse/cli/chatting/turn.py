"""Showing a chat's turns as they happen."""

import asyncio
import signal
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager

import click

from pilothouse.cli.chatting.background import tell_what_is_alive
from pilothouse.cli.chatting.chat_host import reachability_changes, reachability_text
from pilothouse.cli.chatting.runs import tell_what_changed
from pilothouse.cli.terminal import conversation
from pilothouse.cli.terminal.keyboard import Keyboard, at_terminal
from pilothouse.cli.terminal.prompts import put_to_operator, stop_turn
from pilothouse.cli.terminal.style import aside, complain, program, short_id
from pilothouse.cli.waiting.requests import waiting_requests
from pilothouse.client.client import Client, Update
from pilothouse.protocol.chat import Image, ItemUpdate, Message, RunUpdate
from pilothouse.protocol.items import ItemView
from pilothouse.protocol.requests import Approval, Question, Settled
from pilothouse.tasks import Tasks
from pilothouse.text import printable

_NOT_STARTED = {
    "in_flight": "That message had arrived already, so it does not run again.",
    "queued": "Queued. It runs after the turns before it, and the message `/queue` lists them.",
}


class TurnView:
    """A reply or a command's answer goes to standard output, and all else to standard error."""

    def __init__(
        self, client: Client, keyboard: Keyboard, key: str, updates: AsyncIterator[Update]
    ) -> None:
        self.running: str | None = None
        """The run that has begun and not ended, whoever began it."""
        self._client = client
        self._keyboard = keyboard
        self._key = key
        self._updates = updates
        self._shown_seq = 0
        self._typed_run: str | None = None
        self._typed_message: str | None = None
        self._last_run_with_tool: str | None = None
        self._printed: dict[str, int] = {}
        self._mid_line: str | None = None
        """The reply whose last line has not ended."""
        self._requests: dict[str, Approval | Question] = {}
        self._asking: tuple[str, asyncio.Task[None]] | None = None
        self._held_back: list[Update] = []
        self._tasks = Tasks()
        self._may_be_command = False
        self._notices: list[Message] = []

    async def send(
        self, message: str, run_id: str, images: Sequence[Image] = (), *, queue: bool = False
    ) -> RunUpdate | None:
        """Take a turn or give a slash command, and give the update that ended it.

        There is none for a message that was queued, or whose `run_id` had arrived before.
        """
        sent = await self._client.send(
            self._key, message, images=images, run_id=run_id, queue=queue
        )
        if sent.status != "started":
            aside(_NOT_STARTED[sent.status])
            return None
        self._typed_run, self._may_be_command = sent.run_id, message.lstrip().startswith("/")
        self._typed_message = None
        ending = await self.follow(sent.run_id)
        self._may_be_command = False
        answer = ending.message.text if ending.message and ending.message.role == "system" else ""
        self.release_notices(but=answer)
        if answer:
            (complain if ending.reason else click.echo)(printable(answer))
        return ending

    async def catch_up(self, recent: int) -> None:
        """Show the latest messages, and join the turn that is running."""
        client, key = self._client, self._key
        history = await client.history(key, limit=recent)
        waiting = await waiting_requests(client, key)
        self._shown_seq, self.running = history.seq, history.run_id
        streaming = [m for m in history.messages if m.streaming and m.role == "assistant"]
        for message in history.messages:
            if message not in streaming:
                click.echo(conversation.message_text(message) + "\n")
        if history.run_id:
            self._requests = {request.id: request for request in waiting}
            await self.follow(history.run_id, streaming)
        else:  # A sub-agent can outlast its turn.
            await tell_what_is_alive(client, key)
            for request in waiting:
                await put_to_operator(client, self._keyboard, request)

    @property
    def has_requests(self) -> bool:
        """Between turns, the next line of a pipe is a message and no answer."""
        return bool(self._requests) and at_terminal()

    async def wait_for_news(self) -> None:
        """Print nothing, and return when a run begins, or there is a request or a notice."""
        while not (self.running or self._notices or self.has_requests):
            match update := await self._next_update():
                case Approval() | Question():
                    self._requests[update.id] = update
                case Settled():
                    self._requests.pop(update.id, None)
                case ItemUpdate(message=Message(role="system") as message) if self._is_new(update):
                    self._notices.append(message)
                case ItemUpdate(message=Message(view=ItemView(exit_code=int())) as message):
                    if self._is_new(update):  # A background command has ended.
                        self._notices.append(message)

    async def put_requests(self) -> None:
        """Ask what a sub-agent asks between turns."""
        async with self._showing():
            while self._requests:
                await self._take_next()

    async def follow(self, run_id: str, streaming: Sequence[Message] = ()) -> RunUpdate:
        """Give the update that ended the run. Ctrl-C stops the run, and a second one leaves."""
        ending = None
        async with self._showing():
            for message in streaming:
                self._reply(message.id, message.text)
            # Newer models ask and then end their turn, maybe as the answer is typed.
            while ending is None or (at_terminal() and self._has_question()):
                if (ended := await self._take_next()) and ended.run_id == run_id:
                    ending = ended
        if run_id == self._last_run_with_tool:
            await tell_what_changed(self._client, self._key, run_id)
        if not ending.command:
            await tell_what_is_alive(self._client, self._key)
        return ending

    @asynccontextmanager
    async def _showing(self) -> AsyncIterator[None]:
        self._tasks = Tasks()
        self._tasks.spawn(self._report_reachability())
        try:
            with self._stopping_on_interrupt():
                yield
        finally:
            await self._tasks.close()
            self._stop_asking()
            self._end_line()
            if self._requests:
                aside(f"A request still waits for you. See: {program()} chat {short_id(self._key)}")

    async def _take_next(self) -> RunUpdate | None:
        """Show or ask the next update, or else give it, if it ends a run."""
        self._ask_next()
        update = await self._next_update()
        if isinstance(update, Approval | Question):
            self._requests[update.id] = update
        elif isinstance(update, Settled):
            await self._settle(update)
        elif isinstance(update, RunUpdate) and update.ends_run:
            return update
        elif self._is_new(update):
            self._show(update)
        return None

    def release_notices(self, but: str = "") -> None:
        notices, self._notices = self._notices, []
        for notice in notices:
            if notice.text != but:
                self._aside(notice)

    async def _next_update(self) -> Update:
        update = await anext(self._updates)
        if isinstance(update, RunUpdate):
            if update.state == "status" and self._is_new(update):
                self.running = update.run_id
            elif update.ends_run and update.run_id == self.running:
                self.running = None
        return update

    def _has_question(self) -> bool:
        return any(isinstance(request, Question) for request in self._requests.values())

    def _is_new(self, update: RunUpdate | ItemUpdate) -> bool:
        return update.seq > self._shown_seq

    async def _report_reachability(self) -> None:
        """Else a turn whose machine has gone would only seem slow."""
        chat = await self._client.get_chat(self._key)
        async for now in reachability_changes(self._client, chat):
            if not self._asking:
                self._end_line()
                aside(reachability_text(now))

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
        if isinstance(update, ItemUpdate) and update.message and update.message.role != "system":
            self.release_notices()  # A run is at work, so they were no command's answer.
        match update:
            case RunUpdate(message_id=str(message_id), delta_text=str(text)):
                self._reply(message_id, text)
            case ItemUpdate(message=Message(void="undone")):
                pass  # A notice tells of them all.
            case ItemUpdate(message=Message(role="assistant", streaming=False) as message):
                self._reply(message.id, message.text[self._printed.get(message.id, 0) :])
                self._end_line()
            case ItemUpdate(message=Message(role="user") as message):
                if self._was_typed_here(message) and not message.void:
                    self._may_be_command = False  # It went to the model.
                else:
                    self._aside(message)
            case ItemUpdate(message=Message(role="system") as message) if self._may_be_command:
                self._notices.append(message)  # It may come again, as the command's answer.
            case ItemUpdate(message=Message(role="tool" | "system") as message):
                self._aside(message)

    def _was_typed_here(self, message: Message) -> bool:
        if message.run_id == self._typed_run:  # Any after the run's first is a steer.
            self._typed_message = self._typed_message or message.id
        return message.id == self._typed_message

    def _aside(self, message: Message) -> None:
        if message.role == "tool":
            self._last_run_with_tool = message.run_id
        is_command = message.view and message.view.kind == "command"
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
            if self._mid_line != message_id:  # A steer can cut a reply short.
                self._end_line()
            click.echo(printable(text), nl=False)
            self._mid_line = None if text.endswith("\n") else message_id

    def _end_line(self) -> None:
        if self._mid_line:
            click.echo()
            self._mid_line = None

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
