"""A push service on loopback, which also has the keys of the browsers that it serves.

It follows RFC 8291 and RFC 8292 by itself, and shares no library for them with the gateway.
"""

import asyncio
import base64
import datetime
import ipaddress
import json
import os
import re
import ssl
import time
from contextlib import asynccontextmanager, closing, suppress

import jwt
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from tests.kit.gateway import eventually

_CURVE = ec.SECP256R1()

# A real subscription would come from the browser's maker, and the headless browser grants nothing.
_SUBSCRIBE_HERE = """
Object.defineProperty(Notification, "permission", { value: "granted" });
Notification.requestPermission = async () => "granted";
PushManager.prototype.getSubscription = async () => {
  const kept = JSON.parse(localStorage.subscription ?? null);
  const unsubscribe = async () => delete localStorage.subscription;
  return kept && { ...kept, toJSON: () => kept, unsubscribe };
};
PushManager.prototype.subscribe = async function ({ applicationServerKey }) {
  localStorage.subscription = JSON.stringify(await subscribeHere(applicationServerKey));
  return this.getSubscription();
};
"""


class Inbox:
    """One subscription. `status` is what the service answers, and `tries` counts every request."""

    def __init__(self, endpoint):
        self.endpoint, self.status, self.location = endpoint, 201, ""
        self.tries, self.messages, self.signer = 0, [], None
        self._key, self._secret = ec.generate_private_key(_CURVE), os.urandom(16)
        self._point = self._key.public_key().public_bytes(
            serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
        )
        self.keys = {"p256dh": _encoded(self._point), "auth": _encoded(self._secret)}

    async def subscribe(self, client):
        self.signer = (await client.push_status()).public_key
        await client.subscribe_to_push(self.endpoint, **self.keys)
        return self

    async def titles(self, count):
        """Give those of all that it has, once that is at least so many."""
        await eventually(lambda: len(self.messages) >= count)
        return [each["title"] for each in self.messages]

    def decrypt(self, body):
        salt, sender, sealed = body[:16], body[21 : 21 + body[20]], body[21 + body[20] :]
        shared = self._key.exchange(ec.ECDH(), _public_key(sender))
        secret = _derive(shared, self._secret, b"WebPush: info\0" + self._point + sender, 32)
        key = _derive(secret, salt, b"Content-Encoding: aes128gcm\0", 16)
        nonce = _derive(secret, salt, b"Content-Encoding: nonce\0", 12)
        text = AESGCM(key).decrypt(nonce, sealed, None).rstrip(b"\0")
        assert text.endswith(b"\2")
        return json.loads(text[:-1])


class PushService:
    def __init__(self):
        self.origin, self.faults, self._inboxes = "", [], {}

    def inbox(self):
        path = f"/secret-{len(self._inboxes)}"
        return self._inboxes.setdefault(path, Inbox(self.origin + path))

    async def adopt(self, context):
        """Have a browser subscribe here. Give the list to which each of its inboxes is added."""
        inboxes = []

        def subscribe(key):
            inboxes.append(inbox := self.inbox())
            inbox.signer = key
            return {"endpoint": inbox.endpoint, "keys": inbox.keys}

        await context.expose_function("subscribeHere", subscribe)
        await context.add_init_script(_SUBSCRIBE_HERE)
        return inboxes

    async def serve(self, reader, writer):
        with closing(writer), suppress(OSError, EOFError):
            line, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
            headers = {k.lower(): v for k, v in (each.split(": ", 1) for each in lines)}
            body = await reader.readexactly(int(headers.get("content-length", 0)))
            inbox = self._inboxes[line.split()[1]]
            inbox.tries += 1
            if inbox.status == 201:
                try:
                    self._take(inbox, headers, body)
                except Exception as fault:
                    self.faults.append(fault)
            answer = f"HTTP/1.1 {inbox.status} X\r\nLocation: {inbox.location}\r\n"
            writer.write(f"{answer}Content-Length: 0\r\n\r\n".encode())

    def _take(self, inbox, headers, body):
        token, key = re.fullmatch(r"vapid t=(\S+), ?k=(\S+)", headers["authorization"]).groups()
        signer = _public_key(base64.urlsafe_b64decode(key + "="))
        claims = jwt.decode(token, signer, ["ES256"], audience=self.origin)
        assert claims["exp"] <= time.time() + 86_400
        assert re.fullmatch(r"https://[\w.-]+\.[a-z]+", claims["sub"])
        assert headers["content-encoding"] == "aes128gcm"
        assert int(headers["ttl"]) > 3600
        assert len(body) <= 4096
        assert inbox.signer == key
        inbox.messages.append(inbox.decrypt(body))


@asynccontextmanager
async def push_service(gateway):
    """Open it before the gateway starts, which then trusts its certificate and no other."""
    certificate = gateway.state.parent / "push.pem"
    certificate.write_bytes(_certificate())
    gateway.env["SSL_CERT_FILE"] = str(certificate)
    tls, service = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), PushService()
    tls.load_cert_chain(certificate)
    with closing(await asyncio.start_server(service.serve, "127.0.0.1", 0, ssl=tls)) as server:
        service.origin = f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield service
    assert service.faults == []
    assert "secret-" not in gateway.output


def _certificate():
    key, name = ec.generate_private_key(_CURVE), x509.Name.from_rfc4514_string("CN=Push")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    signed = builder.add_extension(loopback, critical=False).sign(key, hashes.SHA256())
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return signed.public_bytes(pem) + key.private_bytes(pem, form, serialization.NoEncryption())


def _derive(secret, salt, purpose, length):
    return HKDF(hashes.SHA256(), length, salt, purpose).derive(secret)


def _public_key(point):
    return ec.EllipticCurvePublicKey.from_encoded_point(_CURVE, point)


def _encoded(raw):
    return base64.urlsafe_b64encode(raw).rstrip(b"=").decode()
