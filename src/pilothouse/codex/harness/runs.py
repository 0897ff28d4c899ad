"""Accepting, ending and recovering the runs of all chats. A chat has one at a time."""

import asyncio
from contextlib import suppress

from pilothouse.codex import switches
from pilothouse.codex.appserver.api import Codex
from pilothouse.codex.appserver.errors import UnavailableError
from pilothouse.codex.harness.context import Harness, require_folder
from pilothouse.codex.harness.desk import Desk
from pilothouse.codex.harness.leases import Leases
from pilothouse.codex.harness.refusals import refusal
from pilothouse.codex.harness.run import Run, user_message
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.events import RunEnded, notice
from pilothouse.host.interfaces import Prompt
from pilothouse.protocol.chat import Sent
from pilothouse.store.runs import RunLog

_STOP_SECONDS = 10
_RETRY_SECONDS = 2


class Runs:
    def __init__(self, harness: Harness, leases: Leases, desk: Desk) -> None:
        self._harness = harness
        self._leases = leases
        self._desk = desk
        self._log = RunLog(harness.database, harness.journal)
        self._active: dict[str, Run] = {}
        self._logged_in: Codex | None = None

    def is_running(self, chat_key: str) -> bool:
        return chat_key in self._active

    async def recover(self) -> None:
        for chat_key, run_id in await self._log.restart():
            words = notice("This turn was interrupted, because the gateway stopped.", run_id)
            await self._log.end(chat_key, RunEnded(run_id, "aborted"), words)

    async def send(self, chat_key: str, run_id: str, prompt: Prompt) -> Sent:
        async with self._harness.lock(chat_key):
            active = self._active.get(chat_key)
            if await self._log.has(chat_key, run_id):
                return Sent(run_id, "in_flight", finished=not active or active.id != run_id)
            if chat_key in self._active:
                raise refusal(Reason.RUN_IN_PROGRESS)
            run = Run(self._harness, self._desk, self._leases, chat_key, run_id)
            async with run.prepared(await self._ready(chat_key)):
                await self._log.begin(chat_key, run_id, user_message(run_id, prompt))
            self._active[chat_key] = run
            self._harness.tasks.spawn(self._see_through(chat_key, run, prompt))
            return Sent(run_id, "started")

    async def steer(self, chat_key: str, text: str, key: str | None) -> None:
        switches.require(switches.turn_refusal(self._harness.config.current))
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
            lease = self._leases.of_chat(chat_key)
        if lease is None or run_id not in (None, stopped := lease.holder.id):
            return None
        lease.stop()
        try:
            await asyncio.wait_for(lease.ended.wait(), _STOP_SECONDS)
        except TimeoutError:
            raise UnavailableError("Codex has not stopped the turn yet. Try again.") from None
        return stopped

    async def interrupt_all(self) -> None:
        stops = [self.interrupt(chat_key, None) for chat_key in self._leases.chats()]
        await asyncio.gather(*stops, return_exceptions=True)

    async def _ready(self, chat_key: str) -> Codex:
        """Refuse what can be told at once, before anything is stored."""
        harness = self._harness
        switches.require(switches.turn_refusal(harness.config.current))
        binding = harness.bindings.get(chat_key)
        codex = await harness.connection_of(binding)
        require_folder(binding.cwd, "Restore it, or continue the thread with `--fresh --cwd`.")
        if codex is not self._logged_in and not await codex.logged_in():
            raise refusal(Reason.LOGIN_REQUIRED)
        self._logged_in = codex
        return codex

    async def _see_through(self, chat_key: str, run: Run, prompt: Prompt) -> None:
        try:
            ending = await run.execute(prompt)
        finally:
            del self._active[chat_key]
        if ending.state == "error":
            self._logged_in = None  # A logout may be why.
        words = "This turn was interrupted." if ending.state == "aborted" else ending.error_message
        notices = [notice(words, run.id)] if words else []
        while True:  # Even after a full disk, no chat may be left running.
            with suppress(RefusedError):
                return await self._log.end(chat_key, ending, *notices)
            await asyncio.sleep(_RETRY_SECONDS)
