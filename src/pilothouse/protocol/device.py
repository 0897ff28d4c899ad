"""A device's proof that it holds its Ed25519 key."""

import base64
import hashlib

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from pilothouse.protocol.frames import Challenge, Connect, DeviceProof


def prove_identity(key: Ed25519PrivateKey, login: Connect, challenge: Challenge) -> DeviceProof:
    public = key.public_key().public_bytes_raw()
    device_id = hashlib.sha256(public).hexdigest()
    # The time is the gateway's own, so a wrong clock here does no harm.
    proof = DeviceProof(device_id, _spelled(public), "", challenge.ts, challenge.nonce)
    proof.signature = _spelled(key.sign(_signed_text(login, proof)))
    return proof


def proves_identity(login: Connect, proof: DeviceProof, challenge: Challenge) -> bool:
    # The nonce alone defeats a replay, so a device with a wrong clock is not turned away.
    if proof.nonce != challenge.nonce:
        return False
    try:
        key = _unpadded_base64(proof.public_key)
        signature = _unpadded_base64(proof.signature)
        Ed25519PublicKey.from_public_bytes(key).verify(signature, _signed_text(login, proof))
    except (ValueError, InvalidSignature):
        return False
    return hashlib.sha256(key).hexdigest() == proof.id


def _signed_text(login: Connect, proof: DeviceProof) -> bytes:
    client = login.client
    parts = (
        "v3",
        proof.id,
        client.id,
        client.mode,
        login.role,
        ",".join(login.scopes),
        str(proof.signed_at),
        login.auth.presented,
        proof.nonce,
        client.platform.lower(),
        client.device_family.lower(),
    )
    return "|".join(parts).encode()


def _unpadded_base64(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "=" * (-len(text) % 4))


def _spelled(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")
