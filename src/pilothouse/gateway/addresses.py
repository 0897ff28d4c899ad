"""How other machines reach the gateway."""

from pathlib import Path
from typing import NamedTuple

_LOOPBACK_ONLY = (
    "The gateway listens on loopback, so this works only on its own machine. To open it safely, "
    "set gateway.bind to your VPN's address with gateway.allowInsecure, or set up gateway.tls."
)


class Addresses(NamedTuple):
    local_url: str
    outside_url: str | None
    fingerprint: str | None = None
    self_signed: bool = False

    @property
    def pin(self) -> str | None:
        """A certificate from an authority is renewed often, and needs no pin."""
        return self.fingerprint if self.self_signed else None

    @property
    def shared_url(self) -> str:
        return self.outside_url or self.local_url

    @property
    def warning(self) -> str | None:
        return None if self.outside_url else _LOOPBACK_ONLY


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
