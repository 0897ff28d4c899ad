"""The methods that make, list and change chats."""

from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from pilothouse.gateway.context import Call
from pilothouse.gateway.methods.params import Folder, Id, Offset, Params, Search
from pilothouse.host.interfaces import DEFAULT, Adjustment, NewChat, Rebinding
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.chat import Chat, Chats, Created, Models
from pilothouse.protocol.scopes import Scope, allows
from pilothouse.protocol.shape import Done
from pilothouse.store import chats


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


async def create(call: Call, params: CreateParams) -> Created:
    runner = call.gateway.hosts.runner(params.host_id)
    return Created(await runner.create(NewChat(params.cwd, params.model)))


class PatchParams(KeyParams):
    label: Search | UnsetType | None = UNSET
    hidden: bool | None = None
    model: Search | UnsetType | None = UNSET


async def patch(call: Call, params: PatchParams) -> Done:
    if params.model is not UNSET:  # First, so that a refusal leaves all as it was.
        runner = await call.gateway.chats.runner_of(params.key)
        change = Adjustment(by=call.caller.name, model=params.model or DEFAULT)
        await runner.adjust(params.key, change)
    await call.gateway.chats.edit(params.key, params.label, params.hidden)
    return Done(ok=True)


async def reset(call: Call, params: KeyParams) -> Done:
    runner = await call.gateway.chats.runner_of(params.key)
    await runner.rebind(params.key, Rebinding(clear_history=True))
    return Done(ok=True)


async def delete(call: Call, params: KeyParams) -> Done:
    runner = await call.gateway.chats.runner_of(params.key)
    await runner.delete(params.key)
    return Done(ok=True)


class ModelsParams(Params):
    session_key: Id | None = None
    host_id: Id = LOCAL_HOST_ID


async def list_models(call: Call, params: ModelsParams) -> Models:
    gateway, key = call.gateway, params.session_key
    runner = await gateway.chats.runner_of(key) if key else gateway.hosts.runner(params.host_id)
    return await runner.models(key)


def _may_see_prompts(call: Call) -> bool:
    prompt_titles = call.gateway.config.current.codex.session_catalog.prompt_titles
    return prompt_titles and allows(call.caller.scopes, Scope.WRITE)
