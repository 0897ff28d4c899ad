"""The list of all hosts' worktrees."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from pilothouse.chat.control import Control
from pilothouse.chat.service import ChatService
from pilothouse.config.live import LiveConfig
from pilothouse.errors import RefusedError
from pilothouse.gateway.connection import Connection
from pilothouse.handlers import handler
from pilothouse.host.registry import Hosts
from pilothouse.protocol.methods.worktrees import InspectWorktrees, ListWorktrees
from pilothouse.protocol.refusals import after_its_name
from pilothouse.protocol.worktrees import Worktree, Worktrees


@dataclass(frozen=True)
class WorktreeMethods:
    config: LiveConfig
    hosts: Hosts
    chats: ChatService
    control: Control

    @handler
    async def list_worktrees(self, asked: ListWorktrees, caller: Connection) -> Worktrees:
        notices = []

        async def of(host_id: str) -> list[Worktree]:
            try:
                found = await self.control.perform(caller.sender, InspectWorktrees(host_id=host_id))
            except RefusedError as error:
                if asked.host_id:
                    raise
                notices.append(f"{self.hosts.label(host_id)} is left out. {after_its_name(error)}")
                return []
            return [await self._placed(each, host_id) for each in found]

        host_ids = [asked.host_id] if asked.host_id else self.hosts.runners()
        found = [each for some in await asyncio.gather(*map(of, host_ids)) for each in some]
        return Worktrees(sorted(found, key=lambda each: -each.bytes), notices)

    async def _placed(self, worktree: Worktree, host_id: str) -> Worktree:
        """Put what we know in place of what a node says."""
        key, worktree.session_key, worktree.chat_name = worktree.session_key, None, None
        worktree.host_id, worktree.host_label = host_id, self.hosts.label(host_id)
        titles = self.config.current.codex.session_catalog.prompt_titles
        with suppress(RefusedError):
            chat = await self.chats.get(key, prompt_titles=titles) if key else None
            if chat and chat.host_id == host_id:
                worktree.session_key, worktree.chat_name = key, chat.display_name
        return worktree
