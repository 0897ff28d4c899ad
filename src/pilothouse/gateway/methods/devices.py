"""The `device.*` methods."""

from collections.abc import Iterable
from dataclasses import dataclass

from pilothouse.errors import Reason, RefusedError
from pilothouse.gateway.addresses import Addresses
from pilothouse.gateway.connection import Connection, Connections
from pilothouse.gateway.devices import DeviceRegistry
from pilothouse.handlers import handler
from pilothouse.protocol.devices import Device, Devices, Invitation
from pilothouse.protocol.levels import LEVELS, access_of
from pilothouse.protocol.methods import gateway as m
from pilothouse.protocol.scopes import Scope, allows
from pilothouse.store.gateway.audit import AuditLog
from pilothouse.store.gateway.devices import Invited
from pilothouse.text import one_line


@dataclass(frozen=True)
class DeviceMethods:
    devices: DeviceRegistry
    connections: Connections
    audit: AuditLog
    addresses: Addresses

    @handler
    async def invite(self, asked: m.InviteDevice, caller: Connection) -> Invitation:
        import segno

        if asked.level and asked.scopes:
            raise RefusedError(Reason.BAD_PARAMS, "Give a level or scopes, not both.")
        wanted = LEVELS[asked.level].scopes if asked.level else asked.scopes
        scopes = sorted(set(wanted or caller.scopes))
        _require_own(caller, scopes, "grant")
        invited, access = Invited(one_line(asked.name) or None, scopes), access_of(scopes)
        async with self.audit.recording(caller.pairing(f"invited a device: {access}")):
            code, expires_at = await self.devices.invite(invited, caller.device_id)
        link = f"{self.addresses.shared_url}/#token={code}"
        qr = segno.make_qr(link).svg_data_uri(light="#fff", omitsize=True)
        return Invitation(link, qr, scopes, expires_at, self.addresses.warning, access)

    @handler
    async def list_devices(self, _: m.ListDevices, caller: Connection) -> Devices:
        connected = {connection.device_id for connection in self.connections.logged_in}
        devices = await self.devices.every()
        for device in devices:
            device.connected = device.id in connected
            device.current = device.id == caller.device_id
        own = caller.scopes
        levels = [level for level in LEVELS.values() if all(allows(own, s) for s in level.scopes)]
        return Devices(devices, levels)

    @handler
    async def rename(self, asked: m.RenameDevice, caller: Connection) -> None:
        if not (name := one_line(asked.name)):
            raise RefusedError(
                Reason.BAD_PARAMS, "A device needs a name. Give one that is not empty."
            )
        device = await self.devices.get(asked.id)
        _require_own(caller, device.scopes, "rename a device that has")
        record = caller.pairing(f"renamed the device {device.full_name} to {name}")
        async with self.audit.recording(record):
            await self.devices.rename(device.id, name)
        for connection in self.connections.of_device(device.id):
            connection.name = name

    @handler
    async def revoke(self, asked: m.RevokeDevice, caller: Connection) -> None:
        device = await self.devices.get(asked.id)
        _require_own(caller, device.scopes, "revoke a device that has")
        await self._remove(device, caller)

    @handler
    async def log_out(self, _: m.LogOut, caller: Connection) -> None:
        if caller.device_id:
            await self._remove(await self.devices.get(caller.device_id), caller)

    async def _remove(self, device: Device, caller: Connection) -> None:
        record = caller.pairing(f"revoked the device {device.full_name}")
        try:
            async with self.audit.recording(record, essential=True):
                await self.devices.remove(device.id)
        finally:
            self.connections.cut_off(device.id)


def _require_own(caller: Connection, scopes: Iterable[str], action: str) -> None:
    for scope in map(Scope, scopes):
        caller.require(scope, f"You cannot {action} a scope that you lack.")
