"""Accepting, ending and recovering the runs of all chats. A chat has one at a time."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

from pilothouse.codex import switches
from pilothouse.codex.appserver.api import Codex
from pilothouse.codex.appserver.errors import UnavailableError
from pilothouse.codex.catalog import rows
from pilothouse.codex.harness import git
from pilothouse.codex.harness.context import Harness, require_folder
from pilothouse.codex.harness.desk import Desk
from pilothouse.codex.harness.queue import Queue
from pilothouse.codex.harness.refusals import refusal
from pilothouse.codex.harness.run import Run, user_message
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.events import ChatTitled, HostEvent, RunEnded, notice
from pilothouse.host.operations import Prompt, Send
from pilothouse.protocol.chat import Sent
from pilothouse.store.binding import Binding
from pilothouse.store.runs import RunLog
from pilothouse.tasks import wait_for

_STOP_SECONDS = 10
_RETRY_SECONDS = 2
_MOVE = "send `/codex bind --cwd FOLDER`"


class Runs:
    def __init__(self, harness: Harness, desk: Desk) -> None:
        self._harness = harness
        self.queue = Queue(harness)
        self._desk = desk
        self._log = RunLog(harness.database, harness.journal)
        self._active: dict[str, Run] = {}

    def is_running(self, chat_key: str) -> bool:
        return chat_key in self._active

    def require_idle(self, binding: Binding) -> None:
        """Sub-agents can outlast their run, and they count too."""
        key = binding.chat_key
        if key in self._active or self._harness.connection_of(binding).leases.of_chat(key):
            raise refusal(Reason.RUN_IN_PROGRESS)

    async def recover(self) -> None:
        for chat_key, run_id in await self._log.restart():
            words = notice("This turn was interrupted, because Pilothouse stopped.", run_id)
            await self._log.end(chat_key, RunEnded(run_id, "aborted"), words)
        await self.queue.recover()

    async def send(self, send: Send) -> Sent:
        key, run_id = send.chat_key, send.run_id
        async with self._harness.lock(key):
            active, binding = self._active.get(key), self._harness.bindings.get(key)
            if await self._log.has(key, run_id):
                return Sent(run_id, "in_flight", finished=not active or active.id != run_id)
            if binding.queued and run_id in await self.queue.ids(key):
                return Sent(run_id, "queued")
            is_busy = key in self._active or (binding.queued and not binding.queue_paused)
            if send.queue and is_busy:
                self._harness.require_turns(binding)
                await self.queue.add(key, run_id, send.prompt)
                return Sent(run_id, "queued")
            if key in self._active:
                raise refusal(Reason.RUN_IN_PROGRESS)
            await self._start(binding, run_id, send.prompt)
            return Sent(run_id, "started")

    async def resume_queue(self, chat_key: str) -> None:
        async with self._harness.lock(chat_key):
            await self._start_next(chat_key)
            await self._harness.bindings.update(chat_key, queue_paused=False)

    async def steer(self, chat_key: str, text: str, key: str | None) -> None:
        self._harness.require_turns(self._harness.bindings.get(chat_key))
        async with self._harness.lock(f"steering {chat_key}"):
            if key and await self._log.has(chat_key, key):
                return
            if chat_key not in self._active:
                raise refusal(Reason.NO_ACTIVE_RUN)
            await self._active[chat_key].steer(text)
            if key:
                await self._log.spend_key(chat_key, key)

    async def interrupt(self, chat_key: str, run_id: str | None) -> str | None:
        """Stop a run, and the sub-agents that it started, which may have outlasted it."""
        async with self._harness.lock(chat_key):  # A send just before this one counts.
            binding = self._harness.bindings.get(chat_key)
            lease = self._harness.connection_of(binding).leases.of_chat(chat_key)
        if lease is None or run_id not in (None, stopped := lease.holder.id):
            return None
        lease.stop()
        try:
            await wait_for(lease.ended.wait(), _STOP_SECONDS)
        except TimeoutError:
            raise UnavailableError("Codex has not stopped the turn yet. Try again.") from None
        return stopped

    async def interrupt_all(self, *, only_forbidden: bool = False) -> None:
        """Stop every run, or those that the configuration no longer allows."""
        harness = self._harness
        stops = [
            self.interrupt(chat_key, None)
            for connection, supervised in ((harness.supervision, True), (harness.ordinary, False))
            if not only_forbidden
            or switches.turn_refusal(harness.config.current, supervised=supervised)
            for chat_key in connection.leases.chats()
        ]
        await asyncio.gather(*stops, return_exceptions=True)

    async def _start(self, binding: Binding, run_id: str, prompt: Prompt) -> None:
        key, leases = binding.chat_key, self._harness.connection_of(binding).leases
        run = Run(self._harness, self._desk, leases, key, run_id, prompt)
        async with run.prepared(await self._ready(binding, prompt)):
            await self._log.begin(key, run_id, *_opening(binding, run_id, prompt))
        self._active[key] = run
        self._harness.tasks.spawn(self._see_through(binding, run))

    async def _start_next(self, key: str) -> None:
        if key not in self._active and (waiting := await self.queue.ids(key)):
            prompt = await self.queue.get(key, waiting[0])
            await self._start(self._harness.bindings.get(key), waiting[0], prompt)
            await self.queue.announce(key)

    async def _go_on(self, key: str, ending: RunEnded) -> None:
        async with self._harness.lock(key):
            binding = self._harness.bindings.get(key)
            if ending.state != "final":
                await self.queue.pause(key, "That turn did not finish")
            elif binding.queued and not binding.queue_paused:
                try:
                    await self._start_next(key)
                except RefusedError as error:
                    await self.queue.pause(key, f"{error} The next message could not start")

    async def _ready(self, binding: Binding, prompt: Prompt) -> Codex:
        """Refuse what can be told at once, before anything is stored."""
        harness = self._harness
        harness.require_turns(binding)
        if prompt.action == "compact" and not binding.committed:
            raise RefusedError(Reason.NOT_FOUND, "There is nothing to compact before a first turn.")
        codex = await harness.codex_of(binding)
        move = "continue the thread with `--fresh --cwd`" if binding.supervised else _MOVE
        require_folder(binding.cwd, f"Restore it, or {move}.")
        if prompt.action != "say":  # Codex takes no new sandbox for a thread that is in use.
            self.require_idle(binding)
        if prompt.action == "review":
            await git.require_reviewable(binding.cwd, prompt.base or prompt.commit)
        await harness.connection_of(binding).require_login(codex)
        return codex

    async def _see_through(self, binding: Binding, run: Run) -> None:
        chat_key = binding.chat_key
        try:
            ending = await run.execute()
        finally:
            del self._active[chat_key]
        if ending.state == "error":
            self._harness.connection_of(binding).doubt_login()
        elif ending.state == "final" and run.prompt.action == "compact":
            ending.answer = "Compacted. Codex goes on from a summary; the messages here stay."
        words = "This turn was interrupted." if ending.state == "aborted" else ending.error_message
        notices = [notice(text, run.id) for text in (words, ending.answer) if text]
        while True:  # Even after a full disk, no chat may be left running.
            with suppress(RefusedError):
                await self._log.end(chat_key, ending, *notices)
                break
            await asyncio.sleep(_RETRY_SECONDS)
        await self._go_on(chat_key, ending)


def _opening(binding: Binding, run_id: str, prompt: Prompt) -> Iterator[HostEvent]:
    if prompt.action == "review":
        what = f"the changes since {prompt.base}" if prompt.base else prompt.commit
        yield notice(f"Reviewing {what or 'the uncommitted changes'}.", run_id)
    elif prompt.action == "say":
        yield user_message(run_id, prompt)
        if not (binding.source or binding.committed) and (title := rows.prompt_title(prompt.text)):
            yield ChatTitled(title)
