"""The methods that make a branch, on its source's machine or on another."""

from dataclasses import dataclass
from functools import partial

import msgspec

from pilothouse.chat.control import Control
from pilothouse.chat.service import ChatService
from pilothouse.gateway.connection import Connection
from pilothouse.handlers import handler
from pilothouse.moves.service import Moves
from pilothouse.protocol.chat import Branched
from pilothouse.protocol.methods import operations as op
from pilothouse.protocol.methods.chats import BranchChat
from pilothouse.protocol.methods.moves import PreviewMove
from pilothouse.protocol.moves import MovePreview


@dataclass(frozen=True)
class BranchMethods:
    chats: ChatService
    control: Control
    moves: Moves

    @handler
    async def continue_thread(self, asked: op.Branch, caller: Connection) -> Branched:
        if asked.to_host_id not in (None, asked.host_id):
            return await self._move(asked, caller)
        asked.to_host_id = None
        return await self.control.perform(caller.sender, asked)

    @handler
    async def branch_chat(self, asked: BranchChat, caller: Connection) -> Branched:
        chat = await self.chats.get(asked.session_key)
        if asked.to_host_id not in (None, chat.host_id):
            return await self._move(asked, caller)
        fork = op.ForkChat(
            chat_key=chat.key,
            history=asked.history,
            model=asked.model,
            provider=asked.provider,
            cwd=asked.cwd,
            worktree=asked.worktree,
            with_changes=asked.with_changes,
        )
        fork.before_message_id, fork.before_turn_id = await self.chats.cut(
            chat, asked.before_run_id
        )
        return await self.control.perform(caller.sender, fork)

    @handler
    async def preview(self, asked: PreviewMove, caller: Connection) -> MovePreview:
        return await self.moves.preview(caller.sender, asked)

    async def _move(self, asked: op.Branch | BranchChat, caller: Connection) -> Branched:
        move = msgspec.convert(asked, PreviewMove, from_attributes=True)
        return await self.moves.move(
            caller.sender, move, partial(caller.tell, "sessions.move.progress")
        )
