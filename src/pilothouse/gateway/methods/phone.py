"""The `phone.*` methods."""

from dataclasses import dataclass

from pilothouse.errors import Reason, RefusedError
from pilothouse.gateway.connection import Connection
from pilothouse.gateway.phone.access import PhoneAccess
from pilothouse.gateway.phone.private import origin_of
from pilothouse.handlers import handler
from pilothouse.protocol.methods import phone as m
from pilothouse.protocol.phone import PhoneAddress, PhoneStatus
from pilothouse.store.gateway.audit import AuditLog


@dataclass(frozen=True)
class PhoneMethods:
    access: PhoneAccess
    audit: AuditLog

    @handler
    async def status(self, _: m.GetPhoneStatus, caller: Connection) -> PhoneStatus:
        return await self.access.status()

    @handler
    async def check(self, _: m.CheckPhone, caller: Connection) -> PhoneAddress:
        return await self.access.check()

    @handler
    async def set_up(self, asked: m.SetUpPhone, caller: Connection) -> PhoneAddress:
        record = caller.pairing(f"set up an address for phones ({asked.way})")
        async with self.audit.recording(record):
            address = await self._set_up(asked)
            record.detail = f"set up {address.url} for phones ({asked.way})"
        return address

    @handler
    async def undo(self, _: m.UndoPhone, caller: Connection) -> list[str]:
        record = caller.pairing("removed the address for phones")
        async with self.audit.recording(record, essential=True):
            return await self.access.undo()

    async def _set_up(self, asked: m.SetUpPhone) -> PhoneAddress:
        cert_path, key_path = ((p or "").strip() or None for p in (asked.cert_path, asked.key_path))
        match asked.way, asked.url, cert_path, key_path:
            case "tailscale", None, None, None:
                return await self.access.use_tailscale()
            case "proxy", str(url), None, None:
                return await self.access.use_proxy(origin_of(url))
            case "certificate", str(url), str(certificate), _:
                return await self.access.use_certificate(origin_of(url), certificate, key_path)
        raise RefusedError(
            Reason.BAD_PARAMS,
            "Give nothing more for Tailscale, `url` for a proxy, and `url` with `certPath` for "
            "a certificate.",
        )
