"""The `node.*` methods: the operator's, and the few that a node itself may call."""

import shlex
from typing import Any

from pilothouse.errors import Reason, RefusedError
from pilothouse.gateway.context import Call
from pilothouse.gateway.methods.params import Id, Params
from pilothouse.node.gateway.link import NodeLink
from pilothouse.protocol.node_control import JOURNAL_EVENT, read_batch
from pilothouse.protocol.nodes import (
    CHANGED_EVENT,
    Command,
    InvocationResult,
    NodeInvitation,
    Nodes,
    PairRequests,
)
from pilothouse.protocol.scopes import Scope
from pilothouse.protocol.shape import Done, JsonObject, Shape


async def invite(call: Call, params: Params) -> NodeInvitation:
    addresses = call.gateway.addresses
    async with call.recording("pairing", "invited a node"):
        code, expires_at = await call.gateway.pairing.invite(call.caller.device_id)
    code = f"{code}.{addresses.pin}" if addresses.pin else code
    url = addresses.shared_url.replace("http", "ws", 1)
    command = shlex.join(["pilothouse", "node", "run", "--url", url, "--code", code])
    return NodeInvitation(code, command, expires_at, addresses.warning)


async def list_nodes(call: Call, params: Params) -> Nodes:
    return Nodes([machine.described() for machine in call.gateway.pairing.machines()])


async def list_requests(call: Call, params: Params) -> PairRequests:
    pairing = call.gateway.pairing
    return PairRequests(pairing.requests(), pairing.declined_offers())


class RequestParams(Params):
    request_id: Id


async def approve(call: Call, params: RequestParams) -> Done:
    request = call.gateway.pairing.request(params.request_id)
    is_reading = set(request.commands) <= set(Command)
    detail = "approved reading" if is_reading else "approved control"
    async with call.recording("pairing", detail, f"node:{request.node_id}"):
        if not is_reading:
            call.require(Scope.ADMIN, "Only an admin approves more than reading.")
        await call.gateway.pairing.approve(request)
    return Done(ok=True)


async def decline(call: Call, params: RequestParams) -> Done:
    request = call.gateway.pairing.request(params.request_id)
    if not request.offers_control:
        raise RefusedError(
            Reason.BAD_PARAMS,
            "That machine offers no control. To turn it away, use `pilothouse nodes revoke`.",
        )
    async with call.recording("pairing", "declined control", f"node:{request.node_id}"):
        await call.gateway.pairing.decline_control(request.node_id)
    return Done(ok=True)


class RevokeParams(Params):
    node_id: Id
    control_only: bool = False


async def revoke(call: Call, params: RevokeParams) -> Done:
    pairing, control_only = call.gateway.pairing, params.control_only
    host_id = pairing.machine(params.node_id).host_id
    detail = "revoked control" if control_only else "revoked"
    async with call.recording("pairing", detail, host_id, essential=True):
        await (pairing.revoke_control if control_only else pairing.revoke)(params.node_id)
    return Done(ok=True)


async def take_result(call: Call, params: InvocationResult) -> JsonObject:
    return {"ok": True} if _link(call).answered(params) else {"ok": True, "ignored": True}


class News(Shape):
    event: Any = None
    payload: Any = None


async def take_event(call: Call, params: News) -> Done:
    if params.event == CHANGED_EVENT:
        call.gateway.pairing.catalog_changed(_link(call))
    elif params.event == JOURNAL_EVENT:
        await call.gateway.pairing.take_journal(_link(call), read_batch(params.payload))
    return Done(ok=True)


async def take_news(call: Call, params: News) -> Done:
    return Done(ok=True)


def _link(call: Call) -> NodeLink:
    assert call.caller.node, "The method table lets only nodes in here."
    return call.caller.node
