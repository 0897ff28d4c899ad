"""The shapes of setting up an address for phones."""

from typing import Literal, TypeAlias

from pilothouse.protocol.shape import Shape

Way: TypeAlias = Literal["tailscale", "proxy", "certificate"]


class TailscaleOffer(Shape):
    """The `url` that Tailscale would give and the `command` that does it, or else a `problem`."""

    url: str | None = None
    command: str | None = None
    problem: str | None = None


class PhoneStatus(Shape):
    """`url` is the gateway's HTTPS address, if it has one. `way` is absent if it was set by hand.

    A proxy must forward to `local_url`.
    """

    local_url: str
    tailscale: TailscaleOffer
    url: str | None = None
    way: Way | None = None


class PhoneAddress(Shape):
    """An address that has just reached this gateway, over HTTPS and WebSocket."""

    url: str
    warnings: list[str]
