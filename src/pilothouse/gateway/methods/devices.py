"""The `device.*` methods."""

from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta

from pilothouse.errors import Reason, RefusedError
from pilothouse.gateway.context import Call
from pilothouse.gateway.methods.params import Id, Params
from pilothouse.protocol.devices import LONGEST_NAME, Device, Devices, Invitation
from pilothouse.protocol.levels import LEVELS, LevelId, access_of
from pilothouse.protocol.scopes import Scope, allows
from pilothouse.protocol.shape import Done
from pilothouse.store.gateway.devices import Invited
from pilothouse.text import one_line

_Name = Annotated[str, Meta(max_length=LONGEST_NAME)]


class InviteParams(Params):
    name: _Name = ""
    level: LevelId | None = None
    scopes: Annotated[list[Scope], Meta(min_length=1)] | None = None


async def invite(call: Call, params: InviteParams) -> Invitation:
    import segno

    if params.level and params.scopes:
        raise RefusedError(Reason.BAD_PARAMS, "Give a level or scopes, not both.")
    gateway = call.gateway
    wanted = LEVELS[params.level].scopes if params.level else params.scopes
    scopes = sorted(set(wanted or call.caller.scopes))
    _require_own(call, scopes, "grant")
    invited, access = Invited(one_line(params.name) or None, scopes), access_of(scopes)
    async with call.recording("pairing", f"invited a device: {access}"):
        code, expires_at = await gateway.devices.invite(invited, call.caller.device_id)
    link = f"{gateway.addresses.shared_url}/#token={code}"
    qr = segno.make_qr(link).svg_data_uri(light="#fff", omitsize=True)
    return Invitation(link, qr, scopes, expires_at, gateway.addresses.warning, access)


async def list_devices(call: Call, params: Params) -> Devices:
    connected = {connection.device_id for connection in call.gateway.connections.logged_in}
    devices = await call.gateway.devices.every()
    for device in devices:
        device.connected = device.id in connected
        device.current = device.id == call.caller.device_id
    own = call.caller.scopes
    levels = [level for level in LEVELS.values() if all(allows(own, s) for s in level.scopes)]
    return Devices(devices, levels)


class RenameParams(Params):
    id: Id
    name: _Name


async def rename(call: Call, params: RenameParams) -> Done:
    if not (name := one_line(params.name)):
        raise RefusedError(Reason.BAD_PARAMS, "A device needs a name. Give one that is not empty.")
    device = await call.gateway.devices.get(params.id)
    _require_own(call, device.scopes, "rename a device that has")
    async with call.recording("pairing", f"renamed the device {device.full_name} to {name}"):
        await call.gateway.devices.rename(device.id, name)
    for connection in call.gateway.connections.of_device(device.id):
        connection.name = name
    return Done(ok=True)


class RevokeParams(Params):
    id: Id


async def revoke(call: Call, params: RevokeParams) -> Done:
    device = await call.gateway.devices.get(params.id)
    _require_own(call, device.scopes, "revoke a device that has")
    await _remove(call, device)
    return Done(ok=True)


async def log_out(call: Call, params: Params) -> Done:
    """Revoke the caller's own device, if it is one."""
    if call.caller.device_id:
        await _remove(call, await call.gateway.devices.get(call.caller.device_id))
    return Done(ok=True)


async def _remove(call: Call, device: Device) -> None:
    try:
        async with call.recording(
            "pairing", f"revoked the device {device.full_name}", essential=True
        ):
            await call.gateway.devices.remove(device.id)
    finally:
        call.gateway.connections.cut_off(device.id)


def _require_own(call: Call, scopes: Iterable[str], action: str) -> None:
    for scope in map(Scope, scopes):
        call.require(scope, f"You cannot {action} a scope that you lack.")
