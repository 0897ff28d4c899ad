"""The shapes of devices and their invitations. Times are epoch milliseconds."""

import hashlib

from pilothouse.protocol.levels import Level
from pilothouse.protocol.shape import Shape

INVITATION_MS = 10 * 60 * 1000
LONGEST_NAME = 64


def digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()


class Device(Shape):
    """A browser or phone with a token of its own. `current` marks the one that asks.

    `access` is its scopes in plain words, and `push` says whether it gets Web Push.
    """

    id: str
    name: str
    scopes: list[str]
    created_at: int
    last_seen_at: int
    connected: bool = False
    current: bool = False
    access: str = ""
    push: bool = False

    @property
    def full_name(self) -> str:
        return f"{self.name} ({self.id})"


class Devices(Shape):
    """`levels` are those that the one who asks may invite with."""

    devices: list[Device]
    levels: list[Level] = []


class Invitation(Shape):
    """`qr` is the link as a QR code, in an SVG data URL. `access` is the scopes in plain words."""

    link: str
    qr: str
    scopes: list[str]
    expires_at: int
    warning: str | None = None
    access: str = ""
