"""The `chat.*` methods, and the `sessions.*` methods that act on chats."""

from typing import Annotated, Any, Literal, NoReturn, TypeAlias

from msgspec import UNSET, Meta, UnsetType

from pilothouse.errors import Reason, RefusedError
from pilothouse.gateway.context import Call
from pilothouse.gateway.methods.params import Id, Offset, Params, Search
from pilothouse.host.interfaces import Prompt
from pilothouse.protocol.chat import Aborted, Chats, History, Image, Sent
from pilothouse.protocol.scopes import Scope, allows
from pilothouse.protocol.shape import Done, Shape
from pilothouse.store import chats

Text: TypeAlias = Annotated[str, Meta(max_length=1_000_000)]  # Codex takes little more.


class Attachment(Shape):
    mime_type: Literal["image/png", "image/jpeg", "image/gif", "image/webp"]
    content: Annotated[bytes, Meta(min_length=1)]


class SendParams(Params):
    session_key: Id
    message: Text
    idempotency_key: Id
    attachments: Annotated[list[Attachment], Meta(max_length=20)] = []


async def send(call: Call, params: SendParams) -> Sent:
    images = [Image(each.mime_type, each.content) for each in params.attachments]
    if not images:
        _require_words(params.message)
    runner = await call.gateway.chats.runner_of(params.session_key)
    prompt = Prompt(params.message, images)
    return await runner.send(params.session_key, params.idempotency_key, prompt)


class SteerParams(Params):
    session_key: Id
    message: Text
    idempotency_key: Id | None = None


async def steer(call: Call, params: SteerParams) -> Done:
    _require_words(params.message)
    runner = await call.gateway.chats.runner_of(params.session_key)
    await runner.steer(params.session_key, params.message, params.idempotency_key)
    return Done(ok=True)


class AbortParams(Params):
    session_key: Id
    run_id: Id | None = None


async def abort(call: Call, params: AbortParams) -> Aborted:
    runner = await call.gateway.chats.runner_of(params.session_key)
    run_id = await runner.interrupt(params.session_key, params.run_id)
    return Aborted(ok=True, aborted=bool(run_id), run_ids=[run_id] if run_id else [])


class HistoryParams(Params):
    session_key: Id
    limit: Annotated[int, Meta(ge=1, le=1000)] = 250
    offset: Offset = 0


async def history(call: Call, params: HistoryParams) -> History:
    return await call.gateway.chats.history(params.session_key, params.limit, params.offset)


class ImageParams(Params):
    session_key: Id
    image_id: Id


async def image(call: Call, params: ImageParams) -> Image:
    return await call.gateway.chats.image(params.session_key, params.image_id)


class ListParams(Params):
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100
    offset: Offset = 0
    search: Search = ""
    include_hidden: bool = False


async def list_chats(call: Call, params: ListParams) -> Chats:
    prompt_titles = call.gateway.config.current.codex.session_catalog.prompt_titles
    query = chats.Query(
        limit=params.limit,
        offset=params.offset,
        search=params.search.strip(),
        include_hidden=params.include_hidden,
        prompt_titles=prompt_titles and allows(call.caller.scopes, Scope.WRITE),
    )
    return await call.gateway.chats.page(query)


class KeyParams(Params):
    key: Id


class PatchParams(KeyParams):
    label: Search | UnsetType | None = UNSET
    hidden: bool | None = None
    model: Any = UNSET


async def patch(call: Call, params: PatchParams) -> Done:
    if params.model is not UNSET:
        raise await call.gateway.chats.lock_refusal(params.key, "change its model")
    await call.gateway.chats.edit(params.key, params.label, params.hidden)
    return Done(ok=True)


async def reset(call: Call, params: KeyParams) -> NoReturn:
    raise await call.gateway.chats.lock_refusal(params.key, "be reset")


async def delete(call: Call, params: KeyParams) -> NoReturn:
    raise await call.gateway.chats.lock_refusal(params.key, "be deleted")


def _require_words(message: str) -> None:
    if not message.strip():
        raise RefusedError(Reason.BAD_PARAMS, "The message is empty. Write something to send.")
