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
        self.tasks.spawn(self._watch(sent))

    async def _watch(self, sent: SentReply) -> None:
        queued_at = time.monotonic()
        while True:
            async with self._lock(sent.thread_id):
                if _name(sent) not in self._watched:
                    return
                with suppress(RefusedError):  # Codex is away, or the home is.
                    is_overdue = time.monotonic() - queued_at > _STORING_SECONDS
                    if await self._look(self.homes.get(sent.home_id), sent, is_overdue):
                        queued_at = time.monotonic()
            await asyncio.sleep(_POLL_SECONDS)

    async def _look(self, home: Home, sent: SentReply, is_overdue: bool) -> bool:
        """Settle a reply if that can be done, and say whether it is still in the queue."""
        thread_id, reply, driver = sent.thread_id, sent.reply, home.driver
        is_held = await _holder(home, thread_id) == sent.holder
        if await driver.is_queued(thread_id, reply.id):
            if not is_held and await driver.dequeue(thread_id, reply.id):
                await self._settle(sent, "returned")
            return True
        reply.turn_id = await driver.turn_that_took(thread_id, reply.id, reply.sent_at / 1000)
        if reply.turn_id or is_overdue or not is_held:
            await self._settle(sent, "taken" if reply.turn_id else "returned")
        return False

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
