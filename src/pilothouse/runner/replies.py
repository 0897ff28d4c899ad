"""Messages for a session that another process holds. That process runs them, from its own queue.

The queue outlives the process. So each message is watched until it is taken, and withdrawn if its
process lets go first, or it would run whenever the session is next resumed.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from pilothouse.agents.home import Home
from pilothouse.agents.homes import Homes
from pilothouse.config import switches
from pilothouse.config.live import LiveConfig
from pilothouse.errors import Reason, RefusedError
from pilothouse.handlers import handler
from pilothouse.protocol.catalog import Reply
from pilothouse.protocol.chat import now_ms
from pilothouse.protocol.methods import operations as op
from pilothouse.protocol.refusals import no_such_thread
from pilothouse.runner.queue import MOST_QUEUED
from pilothouse.store.host.bindings import Bindings
from pilothouse.store.host.replies import ReplyLog, SentReply
from pilothouse.tasks import Tasks

_POLL_SECONDS = 0.5  # No notification crosses processes.
_STORING_SECONDS = 30  # A turn stores its prompt only once its hooks and MCP servers have started.


@dataclass
class Replies:
    config: LiveConfig
    homes: Homes
    bindings: Bindings
    log: ReplyLog
    tasks: Tasks
    _watched: dict[tuple[str, str, str], SentReply] = field(default_factory=dict)
    _watched_threads: set[tuple[str, str]] = field(default_factory=set)

    async def recover(self) -> None:
        for sent in await self.log.waiting():
            self._start_watching(sent)

    @handler
    async def send(self, wanted: op.SendReply) -> None:
        switches.require_turns(self.config.current, supervised=True)
        home, thread_id = await self.homes.holding(wanted.thread), wanted.thread_id
        async with self._lock(thread_id):
            if await self.log.get(home.id, thread_id, wanted.key):
                return
            if (
                self.bindings.runs_on(home.id, thread_id)
                or not (await home.thread(thread_id)).is_source
            ):
                raise no_such_thread()
            if (holder := await _holder(home, thread_id)) is None:
                raise RefusedError(
                    Reason.NOT_OPEN,
                    "No Codex has this session open, so none would take the message. Continue it "
                    "instead, in the page or with `pilothouse codex continue`.",
                )
            if sum(each.thread_id == thread_id for each in self._watched.values()) >= MOST_QUEUED:
                raise RefusedError(
                    Reason.QUEUE_FULL, f"{MOST_QUEUED} replies wait already. Withdraw one, or wait."
                )
            sent = SentReply(
                home.id, thread_id, holder, Reply(wanted.key, wanted.text, "waiting", now_ms())
            )
            await self.log.put(sent)
            self._start_watching(sent)  # Also if what follows fails: it may have got there.
            await home.driver.enqueue(thread_id, wanted.key, wanted.text)

    @handler
    async def listed(self, query: op.ListReplies) -> list[Reply]:
        return await self.log.of_thread(
            (await self.homes.holding(query.thread)).id, query.thread_id
        )

    @handler
    async def withdraw(self, wanted: op.WithdrawReply) -> None:
        home = await self.homes.holding(wanted.thread)
        async with self._lock(wanted.thread_id):
            if not (sent := await self.log.get(home.id, wanted.thread_id, wanted.id)):
                raise RefusedError(Reason.NOT_FOUND, "This session has no such reply.")
            state = sent.reply.state
            if state == "taken" or (
                state == "waiting" and not await home.driver.dequeue(sent.thread_id, wanted.id)
            ):
                raise RefusedError(
                    Reason.ALREADY_TAKEN,
                    "That session has taken the message. To stop it, press Esc in its terminal.",
                )
            await self._settle(sent, "withdrawn")

    async def return_all(self, chosen: Callable[[SentReply], bool] = lambda sent: True) -> None:
        """Take back what we will no longer be able to watch."""
        for sent in list(filter(chosen, self._watched.values())):
            with suppress(RefusedError):
                async with self._lock(sent.thread_id):
                    if await self.homes.get(sent.home_id).driver.dequeue(
                        sent.thread_id, sent.reply.id
                    ):
                        await self._settle(sent, "returned")

    def _lock(self, thread_id: str) -> asyncio.Lock:
        return self.bindings.lock(f"replies to {thread_id}")

    def _start_watching(self, sent: SentReply) -> None:
        self._watched[_name(sent)] = sent
        if (thread := (sent.home_id, sent.thread_id)) not in self._watched_threads:
            self._watched_threads.add(thread)
            self.tasks.spawn(self._watch(*thread))

    async def _watch(self, home_id: str, thread_id: str) -> None:
        """One look serves all of a thread's replies, since Codex gives its whole queue."""
        queued_at: dict[str, float] = {}
        try:
            while True:
                async with self._lock(thread_id):
                    its = [s for n, s in self._watched.items() if n[:2] == (home_id, thread_id)]
                    if not its:
                        return
                    now = time.monotonic()
                    queued_at = {s.reply.id: queued_at.get(s.reply.id, now) for s in its}
                    with suppress(RefusedError):  # Codex is away, or the home is.
                        await self._look(self.homes.get(home_id), thread_id, its, queued_at)
                await asyncio.sleep(_POLL_SECONDS)
        finally:
            self._watched_threads.remove((home_id, thread_id))

    async def _look(
        self, home: Home, thread_id: str, its: list[SentReply], queued_at: dict[str, float]
    ) -> None:
        """Settle the replies that can be, and note when the others were last in the queue."""
        driver, now = home.driver, time.monotonic()
        holder, queued = await _holder(home, thread_id), await driver.queued(thread_id)
        for sent in its:
            reply, is_held = sent.reply, holder == sent.holder
            with suppress(RefusedError):
                if reply.id in queued:
                    queued_at[reply.id] = time.monotonic()
                    if not is_held and await driver.dequeue(thread_id, reply.id):
                        await self._settle(sent, "returned")
                    continue
                since = reply.sent_at / 1000
                reply.turn_id = await driver.turn_that_took(thread_id, reply.id, since)
                if reply.turn_id or now - queued_at[reply.id] > _STORING_SECONDS or not is_held:
                    await self._settle(sent, "taken" if reply.turn_id else "returned")

    async def _settle(
        self, sent: SentReply, state: Literal["taken", "withdrawn", "returned"]
    ) -> None:
        sent.reply.state = state
        await self.log.put(sent)
        self._watched.pop(_name(sent), None)


def _name(sent: SentReply) -> tuple[str, str, str]:
    return sent.home_id, sent.thread_id, sent.reply.id


async def _holder(home: Home, thread_id: str) -> int | None:
    if pid := await home.holder(thread_id):
        return pid
    try:
        return None if (await home.thread(thread_id)).summary.status == "notLoaded" else 0
    except RefusedError as error:
        if error.reason != Reason.NOT_FOUND:
            raise
        return None
