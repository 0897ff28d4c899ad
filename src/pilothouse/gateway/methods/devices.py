"""The `device.*` methods."""

from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta

from pilothouse.errors import Reason, RefusedError
from pilothouse.gateway.context import Call
from pilothouse.gateway.methods.params import Id, Params
from pilothouse.protocol.devices import Devices, Invitation
from pilothouse.protocol.scopes import Scope
from pilothouse.protocol.shape import Done
from pilothouse.store.devices import Invited
from pilothouse.text import one_line


class InviteParams(Params):
    name: Annotated[str, Meta(max_length=64)] = ""
    scopes: Annotated[list[Scope], Meta(min_length=1)] | None = None


async def invite(call: Call, params: InviteParams) -> Invitation:
    import segno

    gateway = call.gateway
    scopes = sorted(set(params.scopes or call.caller.scopes))
    _require_own(call, scopes, "grant")
    invited = Invited(one_line(params.name) or None, scopes)
    async with call.recording("pairing", f"invited a device: {' '.join(scopes)}"):
        code, expires_at = await gateway.devices.invite(invited, call.caller.device_id)
    link = f"{gateway.reach.shared_url}/#token={code}"
    qr = segno.make_qr(link).svg_data_uri(light="#fff", omitsize=True)
    return Invitation(link, qr, scopes, expires_at, gateway.reach.warning)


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
    return await _remove(call, device.id)


async def log_out(call: Call, params: Params) -> Done:
    """Revoke the caller's own device, if it is one."""
    return await _remove(call, call.caller.device_id) if call.caller.device_id else Done(ok=True)


async def _remove(call: Call, device_id: str) -> Done:
    async with call.recording("pairing", f"revoked the device {device_id}"):
        await call.gateway.devices.remove(device_id)
    call.gateway.connections.cut_off(device_id)
    return Done(ok=True)


def _require_own(call: Call, scopes: Iterable[str], action: str) -> None:
    for scope in map(Scope, scopes):
        call.require(scope, f"You cannot {action} a scope that you lack.")
