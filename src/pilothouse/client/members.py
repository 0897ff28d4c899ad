"""The calls on devices and nodes."""

import re
from collections.abc import Sequence

from pilothouse.client.base import Connected, matching, only
from pilothouse.protocol.audit import AuditEntries
from pilothouse.protocol.catalog import (
    LOCAL_HOST_ID,
    Usage,
    Usages,
)
from pilothouse.protocol.devices import Device, Devices, Invitation
from pilothouse.protocol.levels import LevelId
from pilothouse.protocol.nodes import Node, NodeInvitation, Nodes, PairRequest, PairRequests
from pilothouse.protocol.requests import Away, Aways

_WHOLE_HOST_ID = re.compile(r"node:[0-9a-f]{64}")


class MemberCalls(Connected):
    async def invite_device(
        self, *, name: str | None = None, level: LevelId | None = None, scopes: Sequence[str] = ()
    ) -> Invitation:
        """Make a link that logs one browser in: at a level, with some scopes, or else with ours."""
        return await self._call(
            Invitation, "device.invite", name=name, level=level, scopes=list(scopes) or None
        )

    async def list_devices(self) -> list[Device]:
        return (await self._call(Devices, "device.list")).devices

    async def get_device(self, device: str) -> Device:
        """Give the one device that has this name, or whose id starts or ends so."""
        devices = {each.id: each for each in await self.list_devices()}
        named = [d.id for d in devices.values() if d.name.casefold() == device.strip().casefold()]
        matches = sorted({*named, *matching({each: each for each in devices}, device)})
        if device in devices:  # A device may have chosen another's id for its name.
            matches = [device]
        return devices[only(matches, "device", device, "See `pilothouse devices list`.")]

    async def rename_device(self, device: str, name: str) -> None:
        """Give a device a name that no other has. `device` is as for `get_device`."""
        await self._call(object, "device.rename", id=(await self.get_device(device)).id, name=name)

    async def revoke_device(self, device: str) -> None:
        """Log a device out. `device` is as for `get_device`."""
        await self._call(object, "device.revoke", id=(await self.get_device(device)).id)

    async def invite_node(self) -> NodeInvitation:
        return await self._call(NodeInvitation, "node.invite")

    async def list_nodes(self) -> list[Node]:
        return (await self._call(Nodes, "node.list")).nodes

    async def list_node_requests(self) -> list[PairRequest]:
        return (await self._call(PairRequests, "node.pair.list")).pending

    async def list_declined_offers(self) -> list[PairRequest]:
        """Give the offers of control that were declined, which `approve_node` still takes."""
        return (await self._call(PairRequests, "node.pair.list")).declined

    async def approve_node(self, request: str) -> None:
        """Approve the one request whose id, or whose node's id, starts or ends so."""
        await self._call(object, "node.pair.approve", requestId=await self._request(request))

    async def decline_control(self, request: str) -> None:
        """Turn an offer of control down, and keep the machine. `request` is as for approving."""
        await self._call(object, "node.pair.decline", requestId=await self._request(request))

    async def get_node(self, node: str) -> Node:
        """Give the one node that has this name, or whose id starts or ends so."""
        nodes, part = {n.host_id: n for n in await self.list_nodes()}, node.strip().casefold()
        # A node chooses its own name, so a name never wins over another node's id.
        named = [n.host_id for n in nodes.values() if n.display_name.casefold() == part]
        ids = {name: n.host_id for n in nodes.values() for name in (n.node_id, n.host_id)}
        hint = "Use gateway:local, or see `pilothouse nodes list`."
        return nodes[only(sorted({*named, *matching(ids, part)}), "node", node, hint)]

    async def revoke_node(self, node: str, *, control_only: bool = False) -> None:
        """Cut a node off. To end only its control stops its turns, and turns Away off there."""
        node_id = (await self.get_node(node)).node_id
        await self._call(object, "node.revoke", nodeId=node_id, controlOnly=control_only or None)

    async def list_away(self) -> list[Away]:
        return (await self._call(Aways, "away.list")).hosts

    async def set_away(self, away: bool, *, host_id: str = LOCAL_HOST_ID) -> None:
        """While away, the approvals of that host's terminal sessions come here."""
        await self._call(object, "away.set", away=away, hostId=host_id)

    async def list_usage(self, *, host_id: str | None = None) -> list[Usage]:
        return (await self._call(Usages, "usage.list", hostId=host_id)).hosts

    async def list_audit(
        self,
        *,
        host_id: str | None = None,
        thread: str | None = None,
        since: int | None = None,
        until: int | None = None,
        limit: int = 100,
        before: int | None = None,
    ) -> AuditEntries:
        """Give what was done, newest first. `since` and `until` are epoch milliseconds."""
        filters = {"hostId": host_id, "threadId": thread, "since": since, "until": until}
        return await self._call(AuditEntries, "audit.list", **filters, limit=limit, before=before)

    async def resolve_host(self, host: str) -> str:
        """Give the whole id of a host from its name, or from a start or end of its node's id."""
        host = host.strip()
        if host.lower() in (LOCAL_HOST_ID, "local"):
            return LOCAL_HOST_ID
        return host if _WHOLE_HOST_ID.fullmatch(host) else (await self.get_node(host)).host_id

    async def _request(self, request: str) -> str:
        found = await self._call(PairRequests, "node.pair.list")
        requests = (*found.pending, *found.declined)
        ids = {name: r.request_id for r in requests for name in (r.request_id, r.node_id)}
        return only(matching(ids, request), "request", request, "See `pilothouse nodes list`.")
