"""The methods that give the gateway an HTTPS address for phones."""

from typing import Annotated

from msgspec import Meta

from pilothouse.protocol.methods.base import Folder, Request, method
from pilothouse.protocol.phone import PhoneAddress, PhoneStatus, Way
from pilothouse.protocol.scopes import Scope


@method("phone.status", Scope.ADMIN)
class GetPhoneStatus(Request[PhoneStatus]):
    """Give the address that phones use, and what Tailscale could do. Nothing is changed."""


@method("phone.setup", Scope.ADMIN)
class SetUpPhone(Request[PhoneAddress]):
    """Set up an address and check it. If that fails, all is left as it was.

    A proxy needs `url`. A certificate needs `url` and `certPath`, and `keyPath` if the key has a
    file of its own.
    """

    way: Way
    url: Annotated[str, Meta(max_length=300)] | None = None
    cert_path: Folder | None = None
    key_path: Folder | None = None


@method("phone.check", Scope.ADMIN)
class CheckPhone(Request[PhoneAddress]):
    """Check that the address that phones use still reaches this gateway."""


@method("phone.undo", Scope.ADMIN, under="warnings")
class UndoPhone(Request[list[str]]):
    """Take back what `phone.setup` did."""
