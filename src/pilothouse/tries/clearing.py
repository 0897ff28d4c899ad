"""Clearing one way away. Each step can be repeated."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from pilothouse.chat.control import Control, Sender
from pilothouse.chat.service import ChatService
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Chat
from pilothouse.protocol.methods import operations as op
from pilothouse.protocol.methods.changes import ListChanges
from pilothouse.protocol.methods.worktrees import RemoveWorktree
from pilothouse.protocol.tries import Fate, TriedWay
from pilothouse.store.gateway.audit import AuditLog, Record

_LOOKS, _SECONDS_BETWEEN_LOOKS = 100, 0.2


@dataclass(frozen=True)
class Clearer:
    control: Control
    chats: ChatService
    audit: AuditLog

    async def require_intact(self, sender: Sender, way: TriedWay) -> None:
        """Nobody should lose the other ways for one that is gone, or out of reach."""
        await self.control.perform(sender, ListChanges(chat_key=way.session_key))

    async def stop(self, sender: Sender, way: TriedWay) -> None:
        """A turn takes its last snapshot after it was told to stop, so this waits for its end."""
        key = way.session_key
        if (chat := await self._chat(way)) is None:
            return
        if chat.queued:
            for queued in await self.control.perform(sender, op.ListQueued(chat_key=key)):
                if not queued.steering:
                    await self.control.perform(sender, op.EditQueued(queued.run_id, chat_key=key))
        if chat.run_id:
            await self.control.perform(sender, op.Interrupt(chat_key=key))
        for _ in range(_LOOKS):
            work = await self.control.perform(sender, op.ListBackground(chat_key=key))
            if not (work or (await self.chats.get(key)).run_id):
                return
            for each in work:
                with suppress(RefusedError):  # It may have ended by itself.
                    await self.control.perform(sender, op.StopBackground(each.id, chat_key=key))
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
        raise RefusedError(Reason.RUN_IN_PROGRESS, "It has not stopped yet. Try again.")

    async def remove_worktree(self, sender: Sender, host_id: str, way: TriedWay) -> list[str]:
        """Say how to get its files back. It is the one that was made, wherever the chat is now."""
        try:
            removal = RemoveWorktree(way.worktree, force=True, host_id=host_id)
            return (await self.control.perform(sender, removal)).notices
        except RefusedError as error:
            if error.reason != Reason.NOT_FOUND:
                raise
            return []

    async def put_away(self, sender: Sender, way: TriedWay) -> Fate:
        key = way.session_key
        if (chat := await self._chat(way)) is None:
            return "deleted"
        if chat.model_locked and chat.state != "pending":
            await self._archive(sender, chat)
            return "archived"
        delete = op.DiscardChat(key) if chat.model_locked else op.Delete(chat_key=key)
        await self.control.perform(sender, delete)
        return "deleted"

    async def _archive(self, sender: Sender, chat: Chat) -> None:
        """It is no batch of Tidy's, whose Undo would seem to bring the worktree back too."""
        record = Record(sender.name, "archive-chat", chat.host_id, device_id=sender.device_id)
        record.place_in(chat)
        async with self.audit.recording(record):
            await self.chats.edit(chat.key, hidden=True)

    async def _chat(self, way: TriedWay) -> Chat | None:
        key = way.session_key
        return await self.chats.get(key) if await self.chats.host_of(key) else None
