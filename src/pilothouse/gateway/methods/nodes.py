"""The `node.*` methods: the operator's, and the few that a node itself may call."""

import shlex
from dataclasses import dataclass
from typing import Any

from pilothouse.errors import Reason, RefusedError
from pilothouse.gateway.addresses import Addresses
from pilothouse.gateway.connection import Connection
from pilothouse.handlers import handler
from pilothouse.node.gateway.link import NodeLink
from pilothouse.node.gateway.pairing import Pairing
from pilothouse.protocol.methods import gateway as m
from pilothouse.protocol.node_control import JOURNAL_EVENT, read_batch
from pilothouse.protocol.nodes import (
    CHANGED_EVENT,
    READING_COMMANDS,
    InvocationResult,
    Node,
    NodeInvitation,
    PairRequests,
)
from pilothouse.protocol.scopes import Scope
from pilothouse.protocol.shape import Done, JsonObject, Shape
from pilothouse.store.gateway.audit import AuditLog


class NodeEvent(Shape):
    event: Any = None
    payload: Any = None


class Unused(Shape):
    """An OpenClaw node tells of things that we have no use for, and wants that acknowledged."""


NODE_METHODS: dict[str, type[Shape]] = {
    "node.invoke.result": InvocationResult,
    "node.event": NodeEvent,
    "node.pluginTools.update": Unused,
    "node.runnerInventory.update": Unused,
    "node.skills.update": Unused,
}


@dataclass(frozen=True)
class NodeMethods:
    pairing: Pairing
    audit: AuditLog
    addresses: Addresses

    @handler
    async def invite(self, _: m.InviteNode, caller: Connection) -> NodeInvitation:
        async with self.audit.recording(caller.pairing("invited a node")):
            code, expires_at = await self.pairing.invite(caller.device_id)
        code = f"{code}.{self.addresses.pin}" if self.addresses.pin else code
        url = self.addresses.node_url.replace("http", "ws", 1)
        command = shlex.join(["pilothouse", "node", "run", "--url", url, "--code", code])
        return NodeInvitation(code, command, expires_at, self.addresses.warning)

    @handler
    async def list_nodes(self, _: m.ListNodes, caller: Connection) -> list[Node]:
        return [machine.described() for machine in self.pairing.machines()]

    @handler
    async def list_requests(self, _: m.ListNodeRequests, caller: Connection) -> PairRequests:
        return PairRequests(self.pairing.requests(), self.pairing.declined_offers())

    @handler
    async def approve(self, asked: m.ApproveNode, caller: Connection) -> None:
        request = self.pairing.request(asked.request_id)
        is_reading = set(request.commands) <= READING_COMMANDS
        detail = "approved reading" if is_reading else "approved control"
        async with self.audit.recording(caller.pairing(detail, f"node:{request.node_id}")):
            if not is_reading:
                caller.require(Scope.ADMIN, "Only an admin approves more than reading.")
            await self.pairing.approve(request)

    @handler
    async def decline(self, asked: m.DeclineControl, caller: Connection) -> None:
        request = self.pairing.request(asked.request_id)
        if not request.offers_control:
            raise RefusedError(
                Reason.BAD_PARAMS,
                "That machine offers no control. To turn it away, use `pilothouse nodes revoke`.",
            )
        record = caller.pairing("declined control", f"node:{request.node_id}")
        async with self.audit.recording(record):
            await self.pairing.decline_control(request.node_id)

    @handler
    async def revoke(self, asked: m.RevokeNode, caller: Connection) -> None:
        pairing, control_only = self.pairing, asked.control_only
        host_id = pairing.machine(asked.node_id).host_id
        record = caller.pairing("revoked control" if control_only else "revoked", host_id)
        async with self.audit.recording(record, essential=True):
            await (pairing.revoke_control if control_only else pairing.revoke)(asked.node_id)

    @handler
    async def take_result(self, result: InvocationResult, link: NodeLink) -> JsonObject:
        return {"ok": True} if link.answered(result) else {"ok": True, "ignored": True}

    @handler
    async def take_event(self, told: NodeEvent, link: NodeLink) -> Done:
        if told.event == CHANGED_EVENT:
            self.pairing.catalog_changed(link)
        elif told.event == JOURNAL_EVENT:
            await self.pairing.take_journal(link, read_batch(told.payload))
        return Done(ok=True)

    @handler
    async def acknowledge(self, _: Unused, link: NodeLink) -> Done:
        return Done(ok=True)
