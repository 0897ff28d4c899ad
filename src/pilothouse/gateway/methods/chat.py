"""The methods that talk in a chat."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta

from pilothouse.chat.commands.table import COMMANDS
from pilothouse.errors import Reason, RefusedError
from pilothouse.gateway.context import Call
from pilothouse.gateway.methods.params import Id, InChat, Offset, Params
from pilothouse.protocol.chat import (
    Aborted,
    Completions,
    History,
    Image,
    Released,
    Sent,
    SlashCommands,
)
from pilothouse.protocol.operations import Complete, Interrupt, Prompt, Release
from pilothouse.protocol.shape import Done, Shape

Text: TypeAlias = Annotated[str, Meta(max_length=1_000_000)]  # Codex takes little more.


class Attachment(Shape):
    mime_type: Literal["image/png", "image/jpeg", "image/gif", "image/webp"]
    content: Annotated[bytes, Meta(min_length=1)]


class _PromptParams(InChat, kw_only=True):
    message: Text
    attachments: Annotated[list[Attachment], Meta(max_length=20)] = []

    def prompt(self) -> Prompt:
        if not (self.attachments or self.message.strip()):
            raise RefusedError(Reason.BAD_PARAMS, "The message is empty. Write something to send.")
        return Prompt(self.message, [Image(a.mime_type, a.content) for a in self.attachments])


class SendParams(_PromptParams, kw_only=True):
    idempotency_key: Id
    queue: bool = False


async def send(call: Call, params: SendParams) -> Sent:
    return await call.gateway.messenger.send(
        params.session_key, params.idempotency_key, params.prompt(), call.sender, queue=params.queue
    )


class SteerParams(_PromptParams, kw_only=True):
    idempotency_key: Id | None = None


async def steer(call: Call, params: SteerParams) -> Done:
    await call.gateway.messenger.steer(
        params.session_key, params.prompt(), params.idempotency_key, call.sender
    )
    return Done(ok=True)


class AbortParams(InChat):
    run_id: Id | None = None


async def abort(call: Call, params: AbortParams) -> Aborted:
    key = params.session_key
    run_id = await call.in_chat(key, Interrupt(chat_key=key, run_id=params.run_id))
    return Aborted(ok=True, aborted=bool(run_id), run_ids=[run_id] if run_id else [])


class CompleteParams(InChat):
    text: Annotated[str, Meta(max_length=500, pattern=r"^[@$]")]


async def complete(call: Call, params: CompleteParams) -> Completions:
    key, text = params.session_key, params.text
    query = Complete(chat_key=key, sigil="@" if text[0] == "@" else "$", typed=text[1:])
    return Completions(await call.in_chat(key, query))


async def release(call: Call, params: InChat) -> Released:
    return await call.in_chat(params.session_key, Release(chat_key=params.session_key))


class HistoryParams(InChat):
    limit: Annotated[int, Meta(ge=1, le=1000)] = 250
    offset: Offset = 0


async def history(call: Call, params: HistoryParams) -> History:
    return await call.gateway.chats.history(params.session_key, params.limit, params.offset)


class ImageParams(InChat):
    image_id: Id


async def image(call: Call, params: ImageParams) -> Image:
    return await call.gateway.chats.image(params.session_key, params.image_id)


async def list_commands(call: Call, params: Params) -> SlashCommands:
    return SlashCommands([command.described() for command in COMMANDS])
