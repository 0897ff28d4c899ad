"""The `device.*` methods."""

from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta

from pilothouse.errors import Reason, RefusedError
from pilothouse.gateway.context import Call
from pilothouse.gateway.methods.params import Id, Params
from pilothouse.protocol.devices import Devices, Invitation
from pilothouse.protocol.scopes import Scope, allows
from pilothouse.protocol.shape import Done
from pilothouse.store.devices import Invited
from pilothouse.text import one_line

_UNREACHABLE = (
    "The gateway listens on loopback, so this link works only on its own machine. For a phone, "
    "set gateway.bind to your VPN's address with gateway.allowInsecure, or set up gateway.tls."
)


class InviteParams(Params):
    name: Annotated[str, Meta(max_length=64)] = ""
    scopes: Annotated[list[Scope], Meta(min_length=1)] | None = None


async def invite(call: Call, params: InviteParams) -> Invitation:
    import segno

    gateway = call.gateway
    scopes = sorted(set(params.scopes or call.caller.scopes))
    _require_own(call, scopes, "grant")
    invited = Invited(one_line(params.name) or None, scopes)
    code, expires_at = await gateway.devices.invite(invited, call.caller.device_id)
    link = f"{gateway.outside_url or gateway.url}/#token={code}"
    qr = segno.make_qr(link).svg_data_uri(light="#fff", omitsize=True)
    return Invitation(link, qr, scopes, expires_at, None if gateway.outside_url else _UNREACHABLE)


async def list_devices(call: Call, params: Params) -> Devices:
    connected = {connection.device_id for connection in call.gateway.connections.logged_in}
    devices = await call.gateway.devices.every()
    for device in devices:
        device.connected, device.current = (
            device.id in connected,
            device.id == call.caller.device_id,
        )
    return Devices(devices)


class RevokeParams(Params):
    id: Id


async def revoke(call: Call, params: RevokeParams) -> Done:
    gateway = call.gateway
    device = next((each for each in await gateway.devices.every() if each.id == params.id), None)
    if device is None:
        raise RefusedError(
            Reason.NOT_FOUND, "There is no such device. See `pilothouse devices list`."
        )
    _require_own(call, device.scopes, "revoke a device that has")
    await gateway.devices.remove(device.id)
    gateway.connections.cut_off(device.id)
    return Done(ok=True)


def _require_own(call: Call, scopes: Iterable[str], action: str) -> None:
    for scope in map(Scope, scopes):
        if not allows(call.caller.scopes, scope):
            raise RefusedError(
                Reason.MISSING_SCOPE,
                f"missing scope: {scope}. You cannot {action} a scope that you lack.",
                {"missingScope": scope},
            )
