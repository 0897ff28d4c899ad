"""The methods about the gateway itself: its health, its log, its hosts and its devices."""

from typing import Annotated

from msgspec import Meta

from pilothouse.protocol.audit import AuditEntries
from pilothouse.protocol.catalog import Usage
from pilothouse.protocol.devices import LONGEST_NAME, Devices, Invitation
from pilothouse.protocol.levels import LevelId
from pilothouse.protocol.methods.base import Count, Offset, Request, method
from pilothouse.protocol.nodes import Node, NodeInvitation, PairRequests
from pilothouse.protocol.requests import Away
from pilothouse.protocol.scopes import Scope
from pilothouse.protocol.shape import Id, Shape

_DeviceName = Annotated[str, Meta(max_length=LONGEST_NAME)]


class Health(Shape):
    """`ok` is false while a disk is full or the database takes no writes.

    `warnings` then says which. `supervision` is whether that is on at the gateway, and
    `label` is its machine's name.
    """

    ok: bool
    demo: bool
    supervision: bool
    warnings: list[str]
    label: str = ""


@method("health", Scope.READ)
class GetHealth(Request[Health]):
    """Say whether all is well, and whether supervision is on at the gateway."""


@method("away.list", Scope.APPROVALS, under="hosts")
class ListAway(Request[list[Away]]):
    """Say who is away, for each host that allows control and answers within 8 s."""


@method("usage.list", Scope.WRITE, under="hosts")
class ListUsage(Request[list[Usage]]):
    """Give each host's usage limits."""

    host_id: Id | None = None


@method("audit.list", Scope.ADMIN, audit={"restore of a backup": "Restored a backup"})
class ListAudit(Request[AuditEntries]):
    """Give what was done, newest first. `before` is the `nextBefore` of the page before.

    `threadId` is a prefix or suffix, of a thread or of its source. `hostId` may also be a
    machine's name. Both `since` and `until` count.
    """

    host_id: Id | None = None
    thread_id: Id | None = None
    since: Offset | None = None
    until: Offset | None = None
    before: Offset | None = None
    limit: Count = 100


@method("device.invite", Scope.PAIRING, audit={"pairing": ""})
class InviteDevice(Request[Invitation]):
    """Make a link that logs one browser in: at a `level`, with `scopes`, or with the caller's."""

    name: _DeviceName = ""
    level: LevelId | None = None
    scopes: Annotated[list[Scope], Meta(min_length=1)] | None = None


@method("device.list", Scope.PAIRING)
class ListDevices(Request[Devices]):
    """Give the devices, and the levels at which the caller may invite."""


@method("device.rename", Scope.PAIRING)
class RenameDevice(Request[None]):
    """Give a device a name that no other has."""

    id: Id
    name: _DeviceName


@method("device.revoke", Scope.PAIRING)
class RevokeDevice(Request[None]):
    """Log a device out. Its sockets close with 1008 and the reason `DEVICE_REVOKED`."""

    id: Id


@method("device.logout", None)
class LogOut(Request[None]):
    """Revoke the caller's own device, if it is one."""


@method("node.list", Scope.READ, under="nodes")
class ListNodes(Request[list[Node]]):
    """Give the nodes, connected or not."""


@method(
    "node.invite",
    Scope.PAIRING,
    audit={
        "pairing invited a node": "Invited a machine",
        "pairing joined, for reading": "A machine joined, for reading",
    },
)
class InviteNode(Request[NodeInvitation]):
    """Make a code with which one machine can join, for reading."""


@method("node.pair.list", Scope.PAIRING)
class ListNodeRequests(Request[PairRequests]):
    """Give what waits for approval, and the offers of control that were declined."""


@method(
    "node.pair.approve",
    Scope.PAIRING,
    audit={
        "pairing approved reading": "Approved a machine, for reading",
        "pairing approved control": "Allowed control of a machine",
    },
)
class ApproveNode(Request[None]):
    """Approve a node's request. More than reading needs `operator.admin`."""

    request_id: Id


@method(
    "node.pair.decline",
    Scope.PAIRING,
    audit={"pairing declined control": "Declined control of a machine"},
)
class DeclineControl(Request[None]):
    """Turn down an offer of control, and keep the machine."""

    request_id: Id


@method(
    "node.revoke",
    Scope.PAIRING,
    audit={
        "pairing revoked control": "Ended control of a machine, which turns Away off there",
        "pairing revoked": "Revoked a machine",
    },
)
class RevokeNode(Request[None]):
    """Cut a node off, or end only its control."""

    node_id: Id
    control_only: bool = False
