"""Inviting browsers and phones, and knowing them again."""

import secrets
from sqlite3 import Connection

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import now_ms
from pilothouse.protocol.devices import INVITATION_MS, Device, digest
from pilothouse.store import devices
from pilothouse.store.database import Database

# The prefixes let a refusal say what went wrong, though we keep nothing of a spent secret.
INVITATION_PREFIX = "invite-"
TOKEN_PREFIX = "device-"


class DeviceRegistry:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def invite(self, invited: devices.Invited, by_device: str | None) -> tuple[str, int]:
        """Give a code that works once, and when it expires."""
        code, expires_at = INVITATION_PREFIX + secrets.token_hex(16), now_ms() + INVITATION_MS
        await self._database.run(
            lambda sql: devices.invite(sql, digest(code), invited, by_device, expires_at)
        )
        return code, expires_at

    async def redeem(self, code: str, own_name: str) -> tuple[Device, str]:
        """Give the new device, and its token."""
        token, now = TOKEN_PREFIX + secrets.token_hex(24), now_ms()

        def enrol(sql: Connection) -> Device:
            invited = devices.take_invitation(sql, digest(code), now)
            if invited is None:
                raise RefusedError(
                    Reason.INVITATION_SPENT,
                    "This link was used already, or is over ten minutes old. "
                    "Get another with `pilothouse devices invite`.",
                )
            device = Device(
                secrets.token_hex(4), invited.name or own_name, invited.scopes, now, now
            )
            devices.add(sql, device, digest(token))
            return device

        return await self._database.run(enrol, durable=True), token

    async def recognize(self, token: str) -> Device:
        if device := await self._database.run(lambda s: devices.seen(s, digest(token), now_ms())):
            return device
        raise RefusedError(
            Reason.DEVICE_REVOKED,
            "This device was logged out. Get a new link with `pilothouse devices invite`.",
        )

    async def every(self) -> list[Device]:
        return await self._database.run(devices.every)

    async def remove(self, device_id: str) -> None:
        await self._database.run(lambda sql: devices.remove(sql, device_id), durable=True)
