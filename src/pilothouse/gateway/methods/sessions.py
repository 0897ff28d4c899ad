"""The methods that make, list and change chats."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType

from pilothouse.gateway.context import Call
from pilothouse.gateway.methods.params import Folder, Id, Offset, Params, Search
from pilothouse.protocol import operations as op
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.chat import Chat, Chats, Created, Models
from pilothouse.protocol.scopes import Scope, allows
from pilothouse.protocol.shape import Done
from pilothouse.store.gateway import chats


class ListParams(Params):
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100
    offset: Offset = 0
    search: Search = ""
    include_hidden: bool = False


async def list_chats(call: Call, params: ListParams) -> Chats:
    query = chats.Query(
        limit=params.limit,
        offset=params.offset,
        search=params.search.strip(),
        include_hidden=params.include_hidden,
        prompt_titles=_may_see_prompts(call),
    )
    return await call.gateway.chats.page(query)


class KeyParams(Params):
    key: Id


async def get(call: Call, params: KeyParams) -> Chat:
    fragment = params.key.strip().lower()
    return await call.gateway.chats.find(fragment, prompt_titles=_may_see_prompts(call))


class CreateParams(Params):
    cwd: Folder | None = None
    model: Id | None = None
    host_id: Id = LOCAL_HOST_ID
    home: Literal["agent", "user"] = "agent"


async def create(call: Call, params: CreateParams) -> Created:
    return Created(
        await call.on_host(
            params.host_id,
            op.Create(cwd=params.cwd, model=params.model, supervised=params.home == "user"),
        )
    )


class PatchParams(KeyParams):
    label: Search | UnsetType | None = UNSET
    hidden: bool | None = None
    model: Search | UnsetType | None = UNSET
    effort: Search | UnsetType | None = UNSET
    plan: bool | None = None


async def patch(call: Call, params: PatchParams) -> Done:
    key = params.key
    call.gateway.control.require_rights(call.sender, (await call.gateway.chats.get(key)).host_id)
    change = op.Adjust(chat_key=key, by=call.caller.name, plan=params.plan)
    change.model, change.effort = (
        None if given is UNSET else given or op.DEFAULT for given in (params.model, params.effort)
    )
    if change.model or change.effort or change.plan is not None:
        await call.in_chat(key, change)  # First, so that a refusal leaves all as it was.
    await call.gateway.chats.edit(params.key, params.label, params.hidden)
    return Done(ok=True)


async def reset(call: Call, params: KeyParams) -> Done:
    await call.in_chat(params.key, op.Rebind(chat_key=params.key, clear_history=True))
    return Done(ok=True)


async def delete(call: Call, params: KeyParams) -> Done:
    await call.in_chat(params.key, op.Delete(chat_key=params.key))
    return Done(ok=True)


async def discard(call: Call, params: KeyParams) -> Done:
    await call.in_chat(params.key, op.DiscardChat(chat_key=params.key))
    return Done(ok=True)


class ModelsParams(Params):
    session_key: Id | None = None
    host_id: Id = LOCAL_HOST_ID
    home: Literal["agent", "user"] = "agent"


async def list_models(call: Call, params: ModelsParams) -> Models:
    query = op.ListModels(chat_key=(key := params.session_key), supervised=params.home == "user")
    return await (call.in_chat(key, query) if key else call.on_host(params.host_id, query))


def _may_see_prompts(call: Call) -> bool:
    prompt_titles = call.gateway.config.current.codex.session_catalog.prompt_titles
    return prompt_titles and allows(call.caller.scopes, Scope.WRITE)
