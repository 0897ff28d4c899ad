"""Accepting, ending and recovering the runs of all chats. A chat has one at a time."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from pilothouse.agents.driver import TurnDriver
from pilothouse.agents.homes import Homes
from pilothouse.agents.titles import prompt_title
from pilothouse.config import switches
from pilothouse.errors import Reason, RefusedError
from pilothouse.git import repository
from pilothouse.handlers import handler
from pilothouse.protocol.chat import Prompt, Queued, Sent
from pilothouse.protocol.journal import (
    INTERRUPTED,
    ChatTitled,
    HostEvent,
    RunEnded,
    ending_id,
    notice,
)
from pilothouse.protocol.methods import operations as op
from pilothouse.protocol.methods.operations import Answer, Send
from pilothouse.protocol.refusals import refusal
from pilothouse.runner.background import HeldThreads, in_time
from pilothouse.runner.files.recorder import Recorder
from pilothouse.runner.folders import require_chats_folder
from pilothouse.runner.policy import Rules
from pilothouse.runner.publishing.trust import Trust
from pilothouse.runner.queue import Queue
from pilothouse.runner.requests import Requests
from pilothouse.runner.run import Run, user_message
from pilothouse.runner.settings import Settings
from pilothouse.store.host.binding import Binding
from pilothouse.store.host.bindings import Bindings
from pilothouse.store.host.journal import Journal
from pilothouse.store.host.runs import RunLog
from pilothouse.tasks import Tasks

_RETRY_SECONDS = 2


class _HasRunError(Exception):
    """The thread has this message already, as it may after a restore."""


@dataclass
class Runs:
    homes: Homes
    bindings: Bindings
    journal: Journal
    log: RunLog
    queue: Queue
    requests: Requests
    settings: Settings
    held: HeldThreads
    recorder: Recorder
    trust: Trust
    rules: Callable[[], Rules]
    tasks: Tasks
    _active: dict[str, Run] = field(default_factory=dict)
    _starting: set[str] = field(default_factory=set)
    _ending: set[str] = field(default_factory=set)
    _held_back: set[str] = field(default_factory=set)

    def is_running(self, chat_key: str) -> bool:
        return chat_key in self._active

    def is_at_work(self, chat_key: str) -> bool:
        """Say whether a turn, a sub-agent or Git may change files. A command may run for ever."""
        is_busy = self.is_running(chat_key) or chat_key in self._held_back
        return is_busy or self._has_sub_agents(chat_key)

    def is_busy(self, chat_key: str) -> bool:
        """Say whether anything of the chat's uses its folder, background work included."""
        return self.is_at_work(chat_key) or bool(self.held.of(chat_key))

    @asynccontextmanager
    async def held_back(self, chat_key: str) -> AsyncIterator[None]:
        """Refuse a chat's turns meanwhile. To hold its lock would leave a sender with no answer."""
        async with self.bindings.lock(chat_key):
            if self.is_at_work(chat_key):
                raise refusal(Reason.RUN_IN_PROGRESS)
            self._held_back.add(chat_key)
        try:
            yield
        finally:
            self._held_back.discard(chat_key)

    def require_idle(self, binding: Binding) -> None:
        self._require_no_git(binding)
        if binding.chat_key in self._active:
            raise refusal(Reason.RUN_IN_PROGRESS)
        if self.held.of(binding.chat_key):
            raise RefusedError(
                Reason.RUN_IN_PROGRESS,
                "This chat has background work, which that would end. Wait for it, or send "
                "`/background stop all`.",
            )

    async def recover(self) -> None:
        for chat_key, run_id in await self.log.restart():
            words = "This turn was interrupted, because Pilothouse stopped."
            told = notice(words, run_id, message_id=ending_id(run_id))
            await self.log.end(chat_key, RunEnded(run_id, "aborted"), told)
        await self.queue.recover()
        await self.held.tell_of_stop()

    @handler
    async def send(self, send: Send) -> Sent:
        key, run_id = send.chat_key, send.run_id
        async with self.bindings.lock(key):
            active, binding = self._active.get(key), self.bindings.get(key)
            if await self.log.has(key, run_id):
                return Sent(run_id, "in_flight", finished=not active or active.id != run_id)
            if binding.queued and run_id in await self.queue.ids(key):
                return Sent(run_id, "queued")
            is_busy = key in self._active or (binding.queued and not binding.queue_paused)
            if send.queue and is_busy:
                self._require_turns(binding)
                await self.queue.add(key, run_id, send.prompt)
                return Sent(run_id, "queued")
            if key in self._active:
                raise refusal(Reason.RUN_IN_PROGRESS)
            if not await self._start(binding, run_id, send.prompt):
                return Sent(run_id, "in_flight", finished=True)
            if run_id not in self.requests.followups:  # The user has moved on without an answer.
                self.requests.followups.withdraw(key)
            return Sent(run_id, "started")

    @handler
    async def resume_queue(self, resume: op.ResumeQueue) -> None:
        async with self.bindings.lock(chat_key := resume.chat_key):
            await self._start_next(chat_key)
            await self.bindings.update(chat_key, queue_paused=False)

    @handler
    async def steer(self, steer: op.Steer) -> None:
        """It waits in the queue until the turn takes it, so it is kept if the turn never does."""
        chat_key, prompt, key = steer.chat_key, Prompt(steer.text, steer.images), steer.key
        self._require_turns(self.bindings.get(chat_key))
        if run := self._active.get(chat_key):
            await run.agent_run.under_way()
        async with self.bindings.lock(chat_key):
            if key and (key in await self.queue.ids(chat_key) or await self.log.has(chat_key, key)):
                return
            if run is None or run is not self._active.get(chat_key):
                raise refusal(Reason.NO_ACTIVE_RUN)
            key = key or uuid.uuid4().hex
            await self.queue.add(chat_key, key, prompt)
            await run.steer(key, prompt)

    @handler
    async def answer(self, answer: Answer) -> None:
        """The answer to a question that was asked in passing is a message."""
        request_id, followups = answer.request_id, self.requests.followups
        if request_id not in followups:
            self.requests.answer(answer)
            return
        async with self.bindings.lock(request_id):
            chat_key = followups.chat_asking(request_id)
            if answer.answers is None:
                followups.settle(request_id, "declined", answer.by)
                return
            prompt = Prompt(followups.message_for(request_id, answer.answers))
            try:
                await self.steer(op.Steer(prompt.text, key=request_id, chat_key=chat_key))
            except RefusedError as error:
                if error.reason != Reason.NO_ACTIVE_RUN:
                    raise
                send = Send(chat_key=chat_key, run_id=request_id, prompt=prompt, queue=True)
                await self.send(send)
            followups.settle(request_id, "answered", answer.by)

    @handler
    async def queued(self, query: op.ListQueued) -> list[Queued]:
        async with self.bindings.lock(chat_key := query.chat_key):
            found = await self.queue.messages(chat_key)
            for each in found:
                each.steering = self._is_steering(chat_key, each.run_id)
            return found

    @handler
    async def edit_queued(self, edit: op.EditQueued) -> None:
        async with self.bindings.lock(edit.chat_key):
            if self._is_steering(edit.chat_key, edit.run_id):
                raise RefusedError(
                    Reason.RUN_IN_PROGRESS,
                    "The running turn has that message already. Stop the turn to get it back.",
                )
            await self.queue.edit(edit.chat_key, edit.run_id, edit.text)

    @handler
    async def interrupt(self, interrupt: op.Interrupt) -> str | None:
        """Stop a run, the sub-agents that may have outlasted it, and the chat's goal."""
        async with self.bindings.lock(interrupt.chat_key):  # A send just before this one counts.
            held = self.held.of(self.bindings.get(interrupt.chat_key).chat_key)
        if not (held and held.is_working and interrupt.run_id in (None, run_id := held.run_id)):
            return None
        await in_time(held.stop())
        return run_id

    async def end_all(self, *, only_forbidden: bool = False) -> None:
        """End every run and all background work, or what the configuration no longer allows."""

        async def end(key: str) -> None:
            async with self.bindings.lock(key):
                held = self.held.of(key)
            if held:
                await in_time(held.close())

        config, meant = self.rules().config, {*self.held.by_chat(), *self._starting}
        endings = [
            end(key)
            for key in meant
            if not only_forbidden
            or switches.turn_refusal(config, supervised=self.bindings.get(key).supervised)
        ]
        await asyncio.gather(*endings, return_exceptions=True)

    def _require_turns(self, binding: Binding) -> None:
        switches.require_turns(self.rules().config, supervised=binding.supervised)

    def _require_no_git(self, binding: Binding) -> None:
        if binding.chat_key in self._held_back:
            words = "Git is at work for this chat. Try again when it has finished."
            raise RefusedError(Reason.RUN_IN_PROGRESS, words)

    def _is_steering(self, chat_key: str, run_id: str) -> bool:
        return chat_key in self._active and run_id in self._active[chat_key].steers

    async def _start(self, binding: Binding, run_id: str, prompt: Prompt) -> bool:
        key = binding.chat_key
        parts = self.bindings, self.journal, self.queue, self.requests, self.rules, self.tasks
        self.held.require_room(key, self._starting)
        self._starting.add(key)
        try:
            driver = await self._ready(binding, prompt)
            run = Run(
                run_id,
                key,
                prompt,
                driver,
                *parts,
                on_unfollowed_turn=lambda: self.tasks.spawn(self._follow(key)),
                on_background=lambda: self._background_changed(key),
            )
            async with run.prepared():
                await self.settings.show_ceiling(key, run.agent_run.ceiling)
                if await self.log.has(key, run_id):
                    raise _HasRunError
                await self.log.begin(key, run_id, *_opening(binding, run_id, prompt))
        except _HasRunError:
            return False
        finally:
            self._starting.discard(key)
        self._active[key] = run
        self.tasks.spawn(self._execute(run))
        return True

    async def _follow(self, key: str) -> None:
        """Make a run of a turn that the agent has started by itself, unless a run has taken it."""
        async with self.bindings.lock(key):
            held = self.held.of(key)
            if key in {*self._active, *self._ending} or not (held and held.has_unfollowed_turn):
                return
            try:
                prompt = Prompt("", action="follow")
                await self._start(self.bindings.get(key), uuid.uuid4().hex, prompt)
            except RefusedError as error:  # No turn may go on that nobody follows.
                words = "Codex began a turn by itself, which was stopped."
                self.journal.append(key, notice(f"{words} {error}"))
                await in_time(held.abandon())

    async def _start_next(self, key: str) -> None:
        while key not in self._active and (waiting := await self.queue.ids(key)):
            prompt = await self.queue.get(key, waiting[0])
            if await self._start(self.bindings.get(key), waiting[0], prompt):
                await self.queue.announce(key)
            else:
                await self.queue.spend(key, waiting[0])

    async def _advance_queue(self, key: str, run: Run, ending: RunEnded) -> None:
        async with self.bindings.lock(key):
            binding = self.bindings.get(key)
            if run.steers:
                await self.queue.pause(key, "The turn ended before it took what you added")
            elif ending.state != "final":
                await self.queue.pause(key, "That turn did not finish")
            elif binding.queued and not binding.queue_paused:
                try:
                    await self._start_next(key)
                except RefusedError as error:
                    await self.queue.pause(key, f"{error} The next message could not start")

    async def _ready(self, binding: Binding, prompt: Prompt) -> TurnDriver:
        """Refuse what can be told at once, before anything is stored."""
        self._require_turns(binding)
        self._require_no_git(binding)
        if prompt.action == "compact" and not binding.committed:
            raise RefusedError(Reason.NOT_FOUND, "There is nothing to compact before a first turn.")
        home = await self.homes.connect(binding)
        require_chats_folder(binding)
        held = self.held.of(binding.chat_key)
        if prompt.action in ("review", "compact") and held and held.is_working:
            # They are no part of a goal's or a sub-agent's turn.
            raise refusal(Reason.RUN_IN_PROGRESS)
        if prompt.action == "review":
            await repository.require_reviewable(binding.cwd, prompt.base or prompt.commit)
        await self.trust.before_turn(binding.cwd)
        return home.driver

    async def _execute(self, run: Run) -> None:
        key = run.chat_key
        try:
            await self.recorder.begin(key, run.id, prompt_title(run.prompt.text))
            ending = await run.execute()
            # This precedes the news of the end, upon which the user may edit a file.
            # What a sub-agent does later still belongs to this turn.
            if not self._has_sub_agents(key):
                await self.recorder.end(key)
        finally:
            del self._active[key]
        self._ending.add(key)  # The queue comes first, or a goal would never leave it a turn.
        try:
            await self._record(run, ending)
            await self._advance_queue(key, run, ending)
        finally:
            self._ending.discard(key)
        await self._follow(key)

    def _has_sub_agents(self, key: str) -> bool:
        held = self.held.of(key)
        return held is not None and any(work.kind == "agent" for work in held.background)

    def _background_changed(self, key: str) -> None:
        async def end_record() -> None:
            async with self.bindings.lock(key):
                if not self.is_at_work(key):
                    await self.recorder.end(key)

        self.tasks.spawn(end_record())

    async def _record(self, run: Run, ending: RunEnded) -> None:
        if held := self.held.of(run.chat_key):
            ending.goes_on = any(work.kind == "goal" for work in held.background)
        if ending.state == "final" and run.prompt.action == "compact":
            ending.answer = "Compacted. Codex goes on from a summary; the messages here stay."
        words = INTERRUPTED if ending.state == "aborted" else ending.error_message
        words = words or ending.answer
        notices = [notice(words, run.id, message_id=ending_id(run.id))] if words else []
        while True:  # Even after a full disk, no chat may be left running.
            with suppress(RefusedError):
                await self.log.end(run.chat_key, ending, *notices)
                break
            await asyncio.sleep(_RETRY_SECONDS)


def _opening(binding: Binding, run_id: str, prompt: Prompt) -> Iterator[HostEvent]:
    if prompt.action == "review":
        what = f"the changes since {prompt.base}" if prompt.base else prompt.commit
        yield notice(f"Reviewing {what or 'the uncommitted changes'}.", run_id)
    elif prompt.action == "follow":
        yield notice("Codex started this turn by itself, for a goal or a queued message.", run_id)
    elif prompt.action == "say":
        yield user_message(run_id, run_id, prompt)
        if not (binding.base or binding.committed) and (title := prompt_title(prompt.text)):
            yield ChatTitled(title)
