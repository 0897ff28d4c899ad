"""Checking nodes: those of a gateway, and a node's own way to its gateway."""

from collections.abc import AsyncIterator

from pilothouse.client.discovery import Target, socket_url
from pilothouse.client.link import Link
from pilothouse.doctor.findings import Finding, Installation, Status
from pilothouse.errors import PilothouseError
from pilothouse.node.machine import identity
from pilothouse.protocol.methods import OPERATIONS
from pilothouse.protocol.nodes import Node

_ANSWER_SECONDS = 5


async def check_paired(installation: Installation) -> AsyncIterator[Finding]:
    if installation.nodes is None:
        yield Finding("nodes", "note", "Not checked without the gateway or its database.")
    elif not (installation.nodes or installation.is_node):
        yield Finding("nodes", "ok", "No other machine is paired.")
    for node in installation.nodes or ():
        status, words = _status(node)
        yield Finding("nodes", status, f"{node.display_name} ({node.node_id[:8]}) {words}")


def _status(node: Node) -> tuple[Status, str]:
    if not node.paired:
        return "note", "waits for approval. See `pilothouse nodes list`."
    if not node.connected:
        return "note", "is offline. It needs this gateway up, and `pilothouse node run` there."
    if not node.commands:
        return "note", "is connected, but shares nothing. Run `pilothouse doctor` there."
    if node.control and not set(OPERATIONS) <= set(node.commands):
        return "note", (
            "is connected, but lacks newer operations. Upgrade Pilothouse there, restart it, and "
            "then run `pilothouse nodes approve` here."
        )
    return "ok", "is connected."


async def check_membership(installation: Installation) -> AsyncIterator[Finding]:
    state = installation.state
    if not (membership := identity.recall(state)):
        return
    installation.secrets |= set(filter(None, [membership.device_token]))
    if not state.node_key.exists():
        raise PilothouseError(f"{state.node_key} is missing. Restore it, or pair again.")
    identity.own_key(state)
    url = socket_url(membership.url)[0]
    try:
        # It does not log in: that would contend with the running node for its place.
        link = await Link.dial(Target(url, "", membership.pin), _ANSWER_SECONDS)
    except PilothouseError as error:
        yield Finding(
            "node", "note", f"This machine has joined a gateway as {membership.name}. {error}"
        )
    else:
        await link.close()
        yield Finding("node", "ok", f"This machine, {membership.name}, reaches its gateway: {url}")
