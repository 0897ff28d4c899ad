"""The `audit.*` methods."""

from typing import Annotated

from msgspec import Meta

from pilothouse.gateway.context import Call
from pilothouse.gateway.methods.params import Id, Offset, Params
from pilothouse.protocol.audit import AuditEntries
from pilothouse.store.gateway import audit


class ListParams(Params):
    host_id: Id | None = None
    thread_id: Id | None = None
    since: Offset | None = None
    until: Offset | None = None
    before: Offset | None = None
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100


async def list_entries(call: Call, params: ListParams) -> AuditEntries:
    thread = params.thread_id and params.thread_id.strip().lower()
    await call.gateway.chats.catch_up()
    return await call.gateway.audit.page(
        audit.Query(params.limit, params.host_id, thread, params.since, params.until, params.before)
    )
