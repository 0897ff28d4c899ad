"""Encrypting a push for one browser (RFC 8291), and signing it as the gateway's (RFC 8292)."""

import time
from functools import lru_cache
from urllib.parse import urlsplit

import http_ece
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from py_vapid import Vapid
from py_vapid.utils import b64urldecode, b64urlencode

from pilothouse.store.gateway.subscriptions import Subscription

_CURVE = ec.SECP256R1()
_SECRET_BYTES = 16
_HOUR = 3600
_SIGNATURE_HOURS = 12  # A day is the most, and clocks differ.
# Apple refuses a contact that is not on the internet, such as one at localhost or under .local.
_PRIVATE_ENDINGS = {"arpa", "corp", "home", "internal", "lan", "local", "localhost", "test"}
_NO_CONTACT = "https://example.com"


def public_key(seed: bytes) -> str:
    point = _key(seed).public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    return str(b64urlencode(point))


def encrypt(message: bytes, to: Subscription) -> bytes:
    """Raise `ValueError` if the keys are not a browser's."""
    point, secret = b64urldecode(to.public_key.encode()), b64urldecode(to.secret.encode())
    if len(secret) != _SECRET_BYTES:
        raise ValueError("wrong length")
    once = ec.generate_private_key(_CURVE)
    return bytes(http_ece.encrypt(message, private_key=once, dh=point, auth_secret=secret))


def authorization(seed: bytes, origin: str, page_url: str) -> str:
    """Apple asks that a signature be renewed at most once an hour."""
    return _signed(seed, origin, contact(page_url), int(time.time() // _HOUR))


def contact(page_url: str) -> str:
    page = urlsplit(page_url)
    name, _, ending = (page.hostname or "").rpartition(".")
    is_public = name and ending.isalpha() and ending not in _PRIVATE_ENDINGS
    return f"https://{page.hostname}" if is_public and page.netloc.isascii() else _NO_CONTACT


@lru_cache(maxsize=16)
def _signed(seed: bytes, origin: str, subject: str, hour: int) -> str:
    claims = {"aud": origin, "sub": subject, "exp": (hour + _SIGNATURE_HOURS) * _HOUR}
    return str(Vapid(_key(seed)).sign(claims)["Authorization"])


def _key(seed: bytes) -> ec.EllipticCurvePrivateKey:
    # A bit is dropped and one is added, so that the number is in the curve's range.
    return ec.derive_private_key((int.from_bytes(seed) >> 1) + 1, _CURVE)
