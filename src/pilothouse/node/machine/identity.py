"""What a node keeps in its state folder: its key, and how to find its gateway again."""

import msgspec
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from pilothouse.errors import PilothouseError
from pilothouse.protocol.shape import Shape
from pilothouse.state import StateFolder, write_atomically


class Membership(Shape):
    """`pin` is the SHA-256 of a self-signed certificate. Only OpenClaw gives a `device_token`."""

    url: str
    name: str
    pin: str | None = None
    device_token: str | None = None


def own_key(state: StateFolder) -> Ed25519PrivateKey:
    if not state.node_key.exists():
        pem = Ed25519PrivateKey.generate().private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        write_atomically(state.node_key, pem)
    try:
        key = serialization.load_pem_private_key(state.node_key.read_bytes(), None)
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise PilothouseError(
            f"{state.node_key} is damaged. Restore it, or delete it and pair again."
        )
    return key


def recall(state: StateFolder) -> Membership | None:
    if not state.membership.exists():
        return None
    try:
        return msgspec.json.decode(state.membership.read_text("utf-8-sig"), type=Membership)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise PilothouseError(
            f"{state.membership} is damaged ({error}). Delete it, and give `--url` again."
        ) from None


def remember(state: StateFolder, membership: Membership) -> None:
    write_atomically(state.membership, msgspec.json.format(msgspec.json.encode(membership)))
