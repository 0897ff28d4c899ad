"""The calls on the gateway itself, its devices and its nodes."""

import re
from collections.abc import Sequence
from typing import cast

from pilothouse.client.base import Connected, matching, only
from pilothouse.protocol.audit import AuditEntries
from pilothouse.protocol.catalog import LOCAL_HOST_ID, Usage
from pilothouse.protocol.devices import Device, Invitation
from pilothouse.protocol.levels import LevelId
from pilothouse.protocol.methods import gateway as m
from pilothouse.protocol.methods.operations import SetAway
from pilothouse.protocol.nodes import Node, NodeInvitation, PairRequest
from pilothouse.protocol.requests import Away
from pilothouse.protocol.scopes import Scope

_WHOLE_HOST_ID = re.compile(r"node:[0-9a-f]{64}")


class MemberCalls(Connected):
    async def health(self) -> m.Health:
        """Say whether all is well at the gateway, and give its warnings."""
        return await self._ask(m.GetHealth())

    async def invite_device(
        self, *, name: str | None = None, level: LevelId | None = None, scopes: Sequence[str] = ()
    ) -> Invitation:
        """Make a link that logs one browser in: at a level, with some scopes, or else with ours."""
        wanted = cast(list[Scope], list(scopes))  # The gateway checks them.
        return await self._ask(m.InviteDevice(name or "", level, wanted or None))

    async def list_devices(self) -> list[Device]:
        """Give the browsers and phones that have a token of their own."""
        return (await self._ask(m.ListDevices())).devices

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
        await self._ask(m.RenameDevice((await self.get_device(device)).id, name))

    async def revoke_device(self, device: str) -> None:
        """Log a device out. `device` is as for `get_device`."""
        await self._ask(m.RevokeDevice((await self.get_device(device)).id))

    async def log_out(self) -> None:
        """Revoke the device whose token this client has, if it is a device's."""
        await self._ask(m.LogOut())

    async def invite_node(self) -> NodeInvitation:
        """Make a code with which one machine can join, for reading."""
        return await self._ask(m.InviteNode())

    async def list_nodes(self) -> list[Node]:
        """Give the nodes, connected or not."""
        return await self._ask(m.ListNodes())

    async def list_node_requests(self) -> list[PairRequest]:
        """Give what nodes wait to be approved for."""
        return (await self._ask(m.ListNodeRequests())).pending

    async def list_declined_offers(self) -> list[PairRequest]:
        """Give the offers of control that were declined, which `approve_node` still takes."""
        return (await self._ask(m.ListNodeRequests())).declined

    async def approve_node(self, request: str) -> None:
        """Approve the one request whose id, or whose node's id, starts or ends so."""
        await self._ask(m.ApproveNode(await self._request(request)))

    async def decline_control(self, request: str) -> None:
        """Turn an offer of control down, and keep the machine. `request` is as for approving."""
        await self._ask(m.DeclineControl(await self._request(request)))

    async def get_node(self, node: str) -> Node:
        """Give the one node that has this name, or whose id starts or ends so."""
        nodes, part = {n.host_id: n for n in await self.list_nodes()}, node.strip().casefold()
        # A node chooses its own name, so a name never wins over another node's id.
        named = [n.host_id for n in nodes.values() if n.display_name.casefold() == part]
        ids = {name: n.host_id for n in nodes.values() for name in (n.node_id, n.host_id)}
        hint = "Use `local` for the gateway, or see `pilothouse nodes list`."
        return nodes[only(sorted({*named, *matching(ids, part)}), "machine", node, hint)]

    async def revoke_node(self, node: str, *, control_only: bool = False) -> None:
        """Cut a node off. To end only its control stops its turns, and turns Away off there."""
        node_id = (await self.get_node(node)).node_id
        await self._ask(m.RevokeNode(node_id, control_only))

    async def list_away(self) -> list[Away]:
        """Say, for each host that allows control, whether its operator is away."""
        return await self._ask(m.ListAway())

    async def set_away(self, away: bool, *, host_id: str = LOCAL_HOST_ID) -> None:
        """While away, the approvals of that host's terminal sessions come here."""
        await self._ask(SetAway(away, host_id=host_id))

    async def list_usage(self, *, host_id: str | None = None) -> list[Usage]:
        """Give the usage limits of one host, or of all."""
        return await self._ask(m.ListUsage(host_id))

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
        return await self._ask(m.ListAudit(host_id, thread, since, until, before, limit))

    async def resolve_host(self, host: str) -> str:
        """Give the whole id of a host from its name, or from a start or end of its node's id."""
        host = host.strip()
        if host.lower() in (LOCAL_HOST_ID, "local"):
            return LOCAL_HOST_ID
        if _WHOLE_HOST_ID.fullmatch(host):
            return host
        # It is asked first, since a name such as `db` may also be the start of a node's id.
        if host and host.casefold() == (await self.health()).label.casefold():
            return LOCAL_HOST_ID
        return (await self.get_node(host)).host_id

    async def _request(self, request: str) -> str:
        found = await self._ask(m.ListNodeRequests())
        requests = (*found.pending, *found.declined)
        ids = {name: r.request_id for r in requests for name in (r.request_id, r.node_id)}
        return only(matching(ids, request), "request", request, "See `pilothouse nodes list`.")
