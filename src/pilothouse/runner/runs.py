"""Accepting, ending and recovering the runs of all chats. A chat has one at a time."""

import asyncio
import uuid
from collections.abc import Iterator
from contextlib import suppress

from pilothouse import git
from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.errors import UnavailableError
from pilothouse.agents.codex.driver import stream
from pilothouse.agents.codex.home import summaries
from pilothouse.config import switches
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Prompt, Queued, Sent
from pilothouse.protocol.journal import ChatTitled, HostEvent, RunEnded, ending_id, notice
from pilothouse.protocol.methods.operations import Answer, Send
from pilothouse.runner.context import Harness, require_folder
from pilothouse.runner.followups import Followups
from pilothouse.runner.queue import Queue
from pilothouse.runner.refusals import refusal
from pilothouse.runner.requests import Requests
from pilothouse.runner.run import Run, user_message
from pilothouse.store.host.binding import Binding
from pilothouse.store.host.runs import RunLog
from pilothouse.tasks import wait_for

_STOP_SECONDS = 10
_RETRY_SECONDS = 2
_MOVE = "send `/codex bind --cwd FOLDER`"


class _HasRunError(Exception):
    """The thread has this message already, as it may after a restore."""


class Runs:
    def __init__(self, harness: Harness, requests: Requests) -> None:
        self._harness = harness
        self.queue = Queue(harness)
        self.followups = Followups(harness.journal)
        self._requests = requests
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
            words = "This turn was interrupted, because Pilothouse stopped."
            told = notice(words, run_id, message_id=ending_id(run_id))
            await self._log.end(chat_key, RunEnded(run_id, "aborted"), told)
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
            if not await self._start(binding, run_id, send.prompt):
                return Sent(run_id, "in_flight", finished=True)
            if run_id not in self.followups:  # The user has moved on without an answer.
                self.followups.withdraw(key)
            return Sent(run_id, "started")

    async def resume_queue(self, chat_key: str) -> None:
        async with self._harness.lock(chat_key):
            await self._start_next(chat_key)
            await self._harness.bindings.update(chat_key, queue_paused=False)

    async def steer(self, chat_key: str, prompt: Prompt, key: str | None) -> None:
        """It waits in the queue until the turn takes it, so it is kept if the turn never does."""
        self._harness.require_turns(self._harness.bindings.get(chat_key))
        if run := self._active.get(chat_key):
            await run.under_way()
        async with self._harness.lock(chat_key):
            if key and (
                key in await self.queue.ids(chat_key) or await self._log.has(chat_key, key)
            ):
                return
            if run is None or run is not self._active.get(chat_key):
                raise refusal(Reason.NO_ACTIVE_RUN)
            key = key or uuid.uuid4().hex
            await self.queue.add(chat_key, key, prompt)
            try:
                await run.steer(key, prompt)
            except RefusedError as error:
                if error.reason == Reason.NO_ACTIVE_RUN:
                    await self.queue.withdraw(chat_key, key)
                raise

    async def answer(self, answer: Answer) -> None:
        """Answer a question that was asked in a message."""
        request_id, followups = answer.request_id, self.followups
        async with self._harness.lock(request_id):
            chat_key = followups.chat_asking(request_id)
            if answer.answers is None:
                followups.settle(request_id, "declined", answer.by)
                return
            prompt = Prompt(followups.message_for(request_id, answer.answers))
            try:
                await self.steer(chat_key, prompt, request_id)
            except RefusedError as error:
                if error.reason != Reason.NO_ACTIVE_RUN:
                    raise
                send = Send(chat_key=chat_key, run_id=request_id, prompt=prompt, queue=True)
                await self.send(send)
            followups.settle(request_id, "answered", answer.by)

    async def queued(self, chat_key: str) -> list[Queued]:
        async with self._harness.lock(chat_key):
            found = await self.queue.messages(chat_key)
            for each in found:
                each.steering = self._is_steering(chat_key, each.run_id)
            return found

    async def edit_queued(self, chat_key: str, run_id: str, text: str | None) -> None:
        async with self._harness.lock(chat_key):
            if self._is_steering(chat_key, run_id):
                raise RefusedError(
                    Reason.RUN_IN_PROGRESS,
                    "The running turn has that message already. Stop the turn to get it back.",
                )
            await self.queue.edit(chat_key, run_id, text)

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

    def _is_steering(self, chat_key: str, run_id: str) -> bool:
        return chat_key in self._active and run_id in self._active[chat_key].steers

    async def _start(self, binding: Binding, run_id: str, prompt: Prompt) -> bool:
        key = binding.chat_key
        run = Run(self._harness, self._requests, self.followups, key, run_id, prompt)
        try:
            async with run.prepared(await self._ready(binding, prompt)):
                if await self._log.has(key, run_id):
                    raise _HasRunError
                await self._log.begin(key, run_id, *_opening(binding, run_id, prompt))
        except _HasRunError:
            return False
        self._active[key] = run
        self._harness.tasks.spawn(self._see_through(binding, run))
        return True

    async def _start_next(self, key: str) -> None:
        while key not in self._active and (waiting := await self.queue.ids(key)):
            prompt = await self.queue.get(key, waiting[0])
            if await self._start(self._harness.bindings.get(key), waiting[0], prompt):
                await self.queue.announce(key)
            else:
                await self.queue.spend(key, waiting[0])

    async def _go_on(self, key: str, run: Run, ending: RunEnded) -> None:
        async with self._harness.lock(key):
            binding = self._harness.bindings.get(key)
            if run.steers:
                await self.queue.pause(key, "The turn ended before it took what you added")
            elif ending.state != "final":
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
        harness.connection_of(binding).follow_upgrade()
        codex = await harness.codex_of(binding)
        move = "make a fresh branch in another folder" if binding.supervised else _MOVE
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
        words = stream.INTERRUPTED if ending.state == "aborted" else ending.error_message
        words = words or ending.answer
        notices = [notice(words, run.id, message_id=ending_id(run.id))] if words else []
        while True:  # Even after a full disk, no chat may be left running.
            with suppress(RefusedError):
                await self._log.end(chat_key, ending, *notices)
                break
            await asyncio.sleep(_RETRY_SECONDS)
        await self._go_on(chat_key, run, ending)


def _opening(binding: Binding, run_id: str, prompt: Prompt) -> Iterator[HostEvent]:
    if prompt.action == "review":
        what = f"the changes since {prompt.base}" if prompt.base else prompt.commit
        yield notice(f"Reviewing {what or 'the uncommitted changes'}.", run_id)
    elif prompt.action == "say":
        yield user_message(run_id, run_id, prompt)
        if not (binding.source or binding.committed) and (
            title := summaries.prompt_title(prompt.text)
        ):
            yield ChatTitled(title)
