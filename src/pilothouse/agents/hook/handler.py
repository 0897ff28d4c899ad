"""Passing what the hook asks to the agent that it came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Protocol

from pilothouse.agents.hook.request import HookInput, parse
from pilothouse.agents.index import Summary
from pilothouse.handlers import handler
from pilothouse.protocol.methods.operations import CheckHook
from pilothouse.protocol.requests import HookStatus
from pilothouse.runner.terminals import Terminals

NOTIFY_AFTER_SECONDS = 3  # Someone who is at the desk has answered by then, or is about to.


class AgentHook(Protocol):
    def recognizes(self, asked: HookInput) -> bool: ...

    async def verdict(self, asked: HookInput) -> str | None:
        """Give `allow`, `deny`, or None to let the terminal ask."""

    async def problem(self) -> HookStatus | None:
        """Say why the hook does not work in some home of this agent."""


@dataclass(frozen=True)
class HookHandler:
    agents: Sequence[AgentHook]
    """The first that recognizes a request has it."""
    terminals: Terminals

    async def verdict(self, raw: bytes) -> str | None:
        asked = parse(raw)
        for agent in self.agents:
            if asked and agent.recognizes(asked):
                return await agent.verdict(asked)
        return None

    @handler
    async def check(self, _: CheckHook) -> HookStatus:
        """The hook works only if it does in every home."""
        if refusal := self.terminals.refusal():
            return HookStatus("off", str(refusal))
        for agent in self.agents:
            if problem := await agent.problem():
                return problem
        return HookStatus("working", "The hook is installed and working.")


def place_of(asked: HookInput, summary: Summary | None) -> str:
    """Name a session for a notification, which shows no prompt."""
    name = summary.shown_title(prompt_titles=False) if summary else None
    return name or PurePath(asked.cwd).name or "A session"
