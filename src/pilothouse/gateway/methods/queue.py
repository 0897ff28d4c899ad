"""The `chat.queue.*` methods."""

from typing import Annotated

from msgspec import Meta

from pilothouse.gateway.context import Call
from pilothouse.gateway.methods.params import Id, InChat
from pilothouse.protocol.chat import QueuedMessages
from pilothouse.protocol.operations import EditQueued, ListQueued, ResumeQueue
from pilothouse.protocol.shape import Done


async def list_queued(call: Call, params: InChat) -> QueuedMessages:
    key = params.session_key
    return QueuedMessages(await call.in_chat(key, ListQueued(chat_key=key)))


class RemoveParams(InChat):
    run_id: Id


async def remove(call: Call, params: RemoveParams) -> Done:
    key = params.session_key
    await call.in_chat(key, EditQueued(chat_key=key, run_id=params.run_id))
    return Done(ok=True)


class EditParams(RemoveParams):
    message: Annotated[str, Meta(max_length=1_000_000, pattern=r"\S")]


async def edit(call: Call, params: EditParams) -> Done:
    key = params.session_key
    await call.gateway.messenger.require_no_command(key, params.message, call.sender)
    await call.in_chat(key, EditQueued(chat_key=key, run_id=params.run_id, text=params.message))
    return Done(ok=True)


async def resume(call: Call, params: InChat) -> Done:
    await call.in_chat(params.session_key, ResumeQueue(chat_key=params.session_key))
    return Done(ok=True)
