"""What the ways of a prompt start from, and the operations that ask it for a chat."""

from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from pilothouse.chat.service import ChatService
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.methods import operations as op
from pilothouse.protocol.methods.base import Operation
from pilothouse.protocol.methods.tries import StartTries


@dataclass(frozen=True)
class Origin:
    host_id: str
    offer: op.ListModels
    maker: op.Create | op.Branch | op.ForkChat
    model: str | None = None
    effort: str | None = None
    """Those of a way that names none, where they are known beforehand."""

    def making(self, model: str | None) -> Operation[Any]:
        return replace(self.maker, model=model or self.maker.model)


async def origin_of(asked: StartTries, chats: ChatService) -> Origin:
    if sum(map(bool, [asked.session_key, asked.thread_id, asked.cwd])) > 1:
        raise RefusedError(Reason.BAD_PARAMS, "Start from only one of a session and a folder.")
    if asked.session_key:
        origin = await _of_chat(asked, asked.session_key, chats)
    elif asked.thread_id:
        origin = _of_thread(asked, asked.thread_id)
    else:
        supervised = asked.home == "user"
        origin = _of_folder(asked.host_id, asked.cwd, supervised, asked.source_home_id)
    maker = origin.maker
    maker.worktree, maker.with_changes = True, asked.with_changes
    if isinstance(maker, op.Create) and asked.provider:
        raise RefusedError(Reason.BAD_PARAMS, "Only a branch of a session can be given a provider.")
    if isinstance(maker, op.Create) and maker.supervised and any(w.model for w in asked.ways):
        raise RefusedError(
            Reason.MODEL_LOCKED,
            "A new chat in your own Codex has the model that Codex chooses. Vary only the effort, "
            "use the separate Codex, or start from a session.",
        )
    return origin


def _of_folder(host_id: str, cwd: str | None, supervised: bool, home_id: str | None) -> Origin:
    offer = op.ListModels(None, supervised, home_id, host_id=host_id)
    return Origin(host_id, offer, op.Create(cwd, None, supervised, home_id, host_id=host_id))


def _of_thread(asked: StartTries, thread_id: str) -> Origin:
    host_id, home_id = asked.host_id, asked.source_home_id
    branch = op.Branch(
        host_id=host_id, thread_id=thread_id, source_home_id=home_id, provider=asked.provider
    )
    return Origin(host_id, op.ListModels(None, True, home_id, host_id=host_id), branch)


async def _of_chat(asked: StartTries, key: str, chats: ChatService) -> Origin:
    chat = await chats.get(key)
    maker: op.Create | op.ForkChat
    if chat.state == "pending" and not (chat.source_thread_id or chat.parent_key):
        # It has no turn to branch, so the ways are new chats like it.
        model = None if chat.model_locked else chat.model
        maker = op.Create(
            chat.cwd, model, chat.model_locked, chat.source_home_id, host_id=chat.host_id
        )
    else:
        maker = op.ForkChat(chat_key=key, provider=asked.provider)
        maker.before_message_id, maker.before_turn_id = await chats.cut(chat, None)
    return Origin(chat.host_id, op.ListModels(key), maker, chat.model, chat.effort)
