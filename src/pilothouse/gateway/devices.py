"""Inviting browsers and phones, and knowing them again."""

import itertools
import secrets
from collections.abc import Callable
from contextlib import suppress
from sqlite3 import Connection

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.audit import DONE
from pilothouse.protocol.chat import now_ms
from pilothouse.protocol.devices import INVITATION_MS, LONGEST_NAME, Device, digest
from pilothouse.store.database import Database
from pilothouse.store.gateway import audit, devices
from pilothouse.store.gateway.revocations import Revocations
from pilothouse.text import fold

# The prefixes let a refusal say what went wrong, though we keep nothing of a spent secret.
INVITATION_PREFIX = "invite-"
TOKEN_PREFIX = "device-"


class DeviceRegistry:
    def __init__(
        self, database: Database, revocations: Revocations, changed: Callable[[], None]
    ) -> None:
        self._database = database
        self._revocations = revocations
        self._changed = changed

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
            name = _unused(invited.name or own_name, devices.every(sql))
            device = devices.described(secrets.token_hex(4), name, invited.scopes, now, now)
            devices.add(sql, device, digest(token))
            joined = audit.Record(name, "pairing", device_id=device.id, outcome=DONE)
            joined.detail = f"joined as a device: {device.access}"
            audit.add(sql, joined)
            return device

        await self._revocations.flush()  # Revoking a device voids its invitations.
        return await self._database.run(enrol, durable=True), token

    async def recognize(self, token: str) -> Device:
        device = await self._database.run(lambda sql: devices.by_token(sql, digest(token)))
        if device is None or self._revocations.covers(device.id):
            raise RefusedError(
                Reason.DEVICE_REVOKED,
                "This device was logged out. Get a new link with `pilothouse devices invite`.",
            )
        return device

    async def seen(self, device_id: str) -> None:
        """Note that it came or went just now, if the disk has room for that."""
        with suppress(RefusedError):
            await self._database.run(lambda sql: devices.seen(sql, device_id, now_ms()))
        self._changed()

    async def every(self) -> list[Device]:
        stored = await self._database.run(devices.every)
        return [device for device in stored if not self._revocations.covers(device.id)]

    async def get(self, device_id: str) -> Device:
        for device in await self.every():
            if device.id == device_id:
                return device
        raise RefusedError(
            Reason.NOT_FOUND, "There is no such device. See `pilothouse devices list`."
        )

    async def rename(self, device_id: str, name: str) -> None:
        def rename(sql: Connection) -> None:
            if _unused(name, [d for d in devices.every(sql) if d.id != device_id]) != name:
                raise RefusedError(
                    Reason.BAD_PARAMS, "Another device has that name. Choose a different one."
                )
            devices.rename(sql, device_id, name)

        await self._database.run(rename)
        self._changed()

    async def remove(self, device_id: str) -> None:
        try:
            await self._revocations.add("device", device_id)
        finally:
            self._changed()


def _unused(wanted: str, others: list[Device]) -> str:
    """Two phones of one make give the same name, so the second gets a number."""
    taken = {fold(device.name) for device in others}
    suffixes = itertools.chain([""], (f" {number}" for number in itertools.count(2)))
    names = (wanted[: LONGEST_NAME - len(suffix)] + suffix for suffix in suffixes)
    return next(name for name in names if fold(name) not in taken)
