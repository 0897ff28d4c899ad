"""Giving Claude Code's hook its verdict."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

from pilothouse.agents.claude.hook.install import hook_status
from pilothouse.agents.claude.hook.prompt import Prompt
from pilothouse.agents.claude.hook.request import subject_of
from pilothouse.agents.claude.plugin import ClaudePlugin
from pilothouse.agents.home import ReadOnlyHome
from pilothouse.agents.hook.handler import NOTIFY_AFTER_SECONDS, place_of
from pilothouse.agents.hook.request import HookInput, card
from pilothouse.errors import PilothouseError
from pilothouse.protocol.catalog import ThreadRef
from pilothouse.protocol.requests import HookStatus
from pilothouse.runner.terminals import Terminals
from pilothouse.state import StateFolder
from pilothouse.tasks import unless, wait_for


@dataclass(frozen=True)
class ClaudeHook:
    plugin: ClaudePlugin
    terminals: Terminals
    state: StateFolder
    host_label: str

    def recognizes(self, asked: HookInput) -> bool:
        return PurePath(asked.transcript_path or "").name == f"{asked.session_id}.jsonl"

    async def verdict(self, asked: HookInput) -> str | None:
        """Nothing is told of a session in a folder that this machine does not share."""
        home = next(iter(self.plugin.homes()), None)
        if not (home and isinstance(asked.tool_input, dict) and _is_in(home.folder, asked)):
            return None
        prompt = Prompt(asked, home.folder)
        if (subject := subject_of(asked)) and self.terminals.takes_requests:
            request = card(asked, subject, f"Claude Code on {self.host_label}", home.id)
            return await unless(prompt.until_answered(), self.terminals.ask(request))
        thread = ThreadRef(asked.session_id, home.id)
        self.terminals.tell_later(thread, _place_if_still_waiting(home, asked, prompt))
        return None

    async def problem(self) -> HookStatus | None:
        for home in self.plugin.homes():
            try:
                status = await asyncio.to_thread(hook_status, self.state, home.folder)
            except PilothouseError as error:
                status = HookStatus("off", str(error))
            if status.state != "working":
                return HookStatus(status.state, f"In {home.label}: {status.message}")
        return None


def _is_in(folder: Path, asked: HookInput) -> bool:
    with suppress(OSError, ValueError, IndexError):
        return (folder / "projects").samefile(PurePath(asked.transcript_path or "").parents[1])
    return False


async def _place_if_still_waiting(
    home: ReadOnlyHome, asked: HookInput, prompt: Prompt
) -> str | None:
    with suppress(TimeoutError):
        await wait_for(prompt.until_answered(), NOTIFY_AFTER_SECONDS)
        return None
    summary = None
    with suppress(PilothouseError):  # Its file may not have been written yet.
        summary = (await home.listed(asked.session_id)).summary
    return place_of(asked, summary) if prompt.may_be_shown() else None
