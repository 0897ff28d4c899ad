"""How other machines reach the gateway."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pilothouse.config import schema
from pilothouse.config.live import LiveConfig

_LOOPBACK_ONLY = (
    "The gateway listens on loopback, so this works only on its own machine. To open it safely, "
    "run `pilothouse phone`, or set gateway.bind to your VPN's address with gateway.allowInsecure."
)


@dataclass
class Trial:
    """A visit of our own to an address. Only that visit knows `path`."""

    url: str
    path: str
    arrived: bool = False


@dataclass
class Addresses:
    settings: schema.Gateway
    local_url: str
    bound_url: str | None
    """Where we listen, if that is beyond loopback."""
    fingerprint: str | None = None
    self_signed: bool = False
    trial: Trial | None = None

    def follow(self, config: LiveConfig) -> None:
        """The names that we answer to change without a restart."""

        def take_up() -> None:
            self.settings = config.current.gateway

        config.on_change(take_up)

    @property
    def outside_url(self) -> str | None:
        return (self.settings.public_url or "").rstrip("/") or self.bound_url

    @property
    def shared_url(self) -> str:
        """For links that people open."""
        return self._phone_url or self.outside_url or self.local_url

    @property
    def node_url(self) -> str:
        return self.outside_url or self.shared_url

    @property
    def pin(self) -> str | None:
        """That of `node_url`. A certificate from an authority is renewed often, and needs none."""
        return self.fingerprint if self.self_signed and self.node_url != self._phone_url else None

    @property
    def named_urls(self) -> list[str]:
        urls = self.settings.public_url, self._phone_url, self.trial.url if self.trial else None
        return list(filter(None, urls))

    @property
    def warning(self) -> str | None:
        return None if self._phone_url or self.outside_url else _LOOPBACK_ONLY

    @contextmanager
    def trying(self, url: str) -> Iterator[Trial]:
        self.trial = Trial(url, f"/?trial={secrets.token_hex(16)}")
        try:
            yield self.trial
        finally:
            self.trial = None

    def note_arrival(self, path: str) -> None:
        if self.trial and path == self.trial.path:
            self.trial.arrived = True

    @property
    def _phone_url(self) -> str | None:
        return (self.settings.phone.url or "").rstrip("/") or None


def inspect(certificate: str | None) -> tuple[str | None, bool]:
    """Give its SHA-256, and whether it is self-signed."""
    if certificate is None:
        return None, False
    from cryptography import x509
    from cryptography.hazmat.primitives.hashes import SHA256

    try:
        leaf = x509.load_pem_x509_certificate(Path(certificate).read_bytes())
    except (OSError, ValueError):
        return None, False  # Serving with it fails next, and says why.
    return leaf.fingerprint(SHA256()).hex(), leaf.issuer == leaf.subject
