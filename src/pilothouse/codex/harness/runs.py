"""Accepting, ending and recovering the runs of all chats. A chat has one at a time."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from pilothouse.codex import switches
from pilothouse.codex.appserver.api import Codex
from pilothouse.codex.harness import canonical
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


class _Active(NamedTuple):
    run: Run
    task: asyncio.Task[None]


class Runs:
    def __init__(self, harness: Harness, leases: Leases, desk: Desk) -> None:
        self._harness = harness
        self._leases = leases
        self._desk = desk
        self._log = RunLog(harness.journal)
        self._active: dict[str, _Active] = {}

    def running_chats(self) -> list[str]:
        return list(self._active)

    async def recover(self) -> None:
        for chat_key, run_id in await self._log.restart():
            words = notice("This turn was interrupted, because the gateway stopped.", run_id)
            await self._log.end(chat_key, RunEnded(run_id, "aborted"), words)

    async def send(self, chat_key: str, run_id: str, prompt: Prompt) -> Sent:
        async with self._harness.lock(chat_key):
            active = self._active.get(chat_key)
            if await self._log.has(chat_key, run_id):
                return Sent(run_id, "in_flight", finished=not active or active.run.id != run_id)
            if chat_key in self._active:
                raise refusal(Reason.RUN_IN_PROGRESS)
            run = Run(self._harness, self._desk, await self._ready(chat_key), chat_key, run_id)
            await self._log.begin(chat_key, run_id, user_message(run_id, prompt))
            task = self._harness.tasks.spawn(self._see_through(chat_key, run, prompt))
            self._active[chat_key] = _Active(run, task)
            return Sent(run_id, "started")

    async def steer(self, chat_key: str, text: str) -> None:
        switches.require(switches.turn_refusal(self._harness.config.current))
        if chat_key not in self._active:
            raise refusal(Reason.NO_ACTIVE_RUN)
        await self._active[chat_key].run.steer(text)

    async def interrupt(self, chat_key: str, run_id: str | None) -> str | None:
        async with self._harness.lock(chat_key):  # A send just before this one counts.
            active = self._active.get(chat_key)
        if active is None or run_id not in (None, active.run.id):
            return None
        with suppress(RefusedError):  # Without a connection, the run ends by itself.
            await active.run.interrupt()
        await asyncio.wait([active.task], timeout=_STOP_SECONDS)
        return active.run.id

    async def _ready(self, chat_key: str) -> Codex:
        """Refuse what can be told at once, before anything is stored."""
        harness = self._harness
        switches.require(switches.turn_refusal(harness.config.current))
        binding = harness.bindings.get(chat_key)
        codex = await harness.connection_of(binding)
        require_folder(binding.cwd, "Restore it, or continue the thread with `--fresh --cwd`.")
        if not await codex.logged_in():
            raise refusal(Reason.LOGIN_REQUIRED)
        if binding.committed and await canonical.is_lost(codex, binding):
            raise refusal(Reason.BINDING_LOST)
        return codex

    async def _see_through(self, chat_key: str, run: Run, prompt: Prompt) -> None:
        try:
            ending = await run.execute(self._leases, prompt)
        finally:
            del self._active[chat_key]
        words = "This turn was interrupted." if ending.state == "aborted" else ending.error_message
        await self._log.end(chat_key, ending, *([notice(words, run.id)] if words else []))
