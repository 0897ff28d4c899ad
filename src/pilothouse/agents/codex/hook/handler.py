"""Giving the hook its verdict, and marking the rows of the sessions that wait in a terminal."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath

from pilothouse.agents.codex.home.holders import has_lock_file
from pilothouse.agents.codex.home.home import CodexHome
from pilothouse.agents.codex.hook import request
from pilothouse.agents.codex.hook.status import advice_for, hook_status
from pilothouse.agents.homes import Homes
from pilothouse.config.live import LiveConfig
from pilothouse.errors import PilothouseError, RefusedError
from pilothouse.handlers import handler
from pilothouse.protocol.catalog import ThreadRef
from pilothouse.protocol.methods.operations import CheckHook
from pilothouse.protocol.requests import HookStatus
from pilothouse.runner.terminals import Terminals
from pilothouse.state import StateFolder

_NOTIFY_AFTER_SECONDS = 3  # Someone who is at the desk has answered by then, or is about to.


@dataclass(frozen=True)
class HookHandler:
    homes: Homes
    agents_home: CodexHome
    terminals: Terminals
    state: StateFolder
    config: LiveConfig
    host_label: str

    async def verdict(self, raw: bytes) -> str | None:
        if (asked := request.parse(raw)) is None:
            return None
        thread_id, listed = asked.session_id, self._listed()
        home = next((each for each in listed if has_lock_file(each.folder, thread_id)), listed[0])
        if any(each.connection.leases.holding(thread_id) for each in (home, self.agents_home)):
            return None
        home_id = home.id if self.homes.further else None
        home.activity.set_waiting(thread_id, True)
        card = request.card(asked, self.host_label, home_id)
        if card and self.terminals.takes_requests:
            verdict = await self.terminals.ask(card)
            home.activity.set_waiting(thread_id, verdict is None)
            return verdict
        self.terminals.tell_later(
            ThreadRef(thread_id, home_id), _place_if_still_waiting(home, thread_id, asked.cwd)
        )
        return None

    @handler
    async def check(self, _: CheckHook) -> HookStatus:
        """The hook works only if it does in every home."""
        if refusal := self.terminals.refusal():
            return HookStatus("off", str(refusal))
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
        return status

    def _listed(self) -> list[CodexHome]:
        return [home for home in self.homes if isinstance(home, CodexHome)]


async def _place_if_still_waiting(home: CodexHome, thread_id: str, cwd: str) -> str | None:
    since = home.activity.waiting_since(thread_id)
    await asyncio.sleep(_NOTIFY_AFTER_SECONDS)
    name = None
    with suppress(RefusedError):  # It may be a thread that the catalog does not list.
        name = (await home.listed(thread_id)).summary.shown_title(prompt_titles=False)
    if home.activity.waiting_since(thread_id) != since:
        return None
    return name or PurePath(cwd).name or "A session"
