"""The calls that give the gateway an HTTPS address for phones."""

from pilothouse.client.base import Connected
from pilothouse.protocol.methods import phone as m
from pilothouse.protocol.phone import PhoneAddress, PhoneStatus, Way


class PhoneCalls(Connected):
    async def phone_status(self) -> PhoneStatus:
        """Give the address that phones use, and what Tailscale could do."""
        return await self._ask(m.GetPhoneStatus())

    async def set_up_phone(
        self,
        way: Way,
        *,
        url: str | None = None,
        cert_path: str | None = None,
        key_path: str | None = None,
    ) -> PhoneAddress:
        """Set up an address for phones, and check it. That can outlast the default timeout."""
        return await self._ask(m.SetUpPhone(way, url, cert_path, key_path))

    async def check_phone(self) -> PhoneAddress:
        """Check that the address that phones use still reaches the gateway."""
        return await self._ask(m.CheckPhone())

    async def undo_phone(self) -> list[str]:
        """Take back what `set_up_phone` did, and give any warnings."""
        return await self._ask(m.UndoPhone())
