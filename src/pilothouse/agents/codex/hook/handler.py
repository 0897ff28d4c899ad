"""Giving the hook its verdict, and marking the rows of the sessions that wait in a terminal."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from pilothouse.agents.codex.home.holders import has_lock_file
from pilothouse.agents.codex.home.home import CodexHome
from pilothouse.agents.codex.hook.request import subject_of
from pilothouse.agents.codex.hook.status import advice_for, hook_status
from pilothouse.agents.homes import Homes
from pilothouse.agents.hook.handler import NOTIFY_AFTER_SECONDS, place_of
from pilothouse.agents.hook.request import HookInput, card
from pilothouse.config.live import LiveConfig
from pilothouse.errors import PilothouseError, RefusedError
from pilothouse.protocol.catalog import ThreadRef
from pilothouse.protocol.requests import HookStatus
from pilothouse.runner.terminals import Terminals
from pilothouse.state import StateFolder


@dataclass(frozen=True)
class CodexHook:
    homes: Homes
    agents_home: CodexHome
    terminals: Terminals
    state: StateFolder
    config: LiveConfig
    host_label: str

    def recognizes(self, asked: HookInput) -> bool:
        """Nothing in its requests is its own in every version."""
        return True

    async def verdict(self, asked: HookInput) -> str | None:
        thread_id, listed = asked.session_id, self._listed()
        home = next((each for each in listed if has_lock_file(each.folder, thread_id)), listed[0])
        if any(each.connection.leases.holding(thread_id) for each in (home, self.agents_home)):
            return None
        home_id = home.id if self.homes.further else None
        home.activity.set_waiting(thread_id, True)
        if (subject := subject_of(asked)) and self.terminals.takes_requests:
            origin = f"a terminal on {self.host_label}"
            verdict = await self.terminals.ask(card(asked, subject, origin, home_id))
            home.activity.set_waiting(thread_id, verdict is None)
            return verdict
        self.terminals.tell_later(
            ThreadRef(thread_id, home_id), _place_if_still_waiting(home, asked)
        )
        return None

    async def problem(self) -> HookStatus | None:
        for home in self._listed():
            try:
                status = await hook_status(self.state, self.config.current, home.connection)
            except PilothouseError as error:  # Codex skips a hooks.json that we cannot read.
                status = HookStatus("off", str(error))
            if status.state != "working":
                where = f"In the Codex home {home.label}: " * bool(self.homes.further)
                return HookStatus(
                    status.state, where + advice_for(home.id, home.folder, status.message)
                )
        return None

    def _listed(self) -> list[CodexHome]:
        return [home for home in self.homes if isinstance(home, CodexHome)]


async def _place_if_still_waiting(home: CodexHome, asked: HookInput) -> str | None:
    since = home.activity.waiting_since(asked.session_id)
    await asyncio.sleep(NOTIFY_AFTER_SECONDS)
    summary = None
    with suppress(RefusedError):  # It may be a thread that the catalog does not list.
        summary = (await home.listed(asked.session_id)).summary
    is_waiting = home.activity.waiting_since(asked.session_id) == since
    return place_of(asked, summary) if is_waiting else None
