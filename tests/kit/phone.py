"""What stands between a phone and a gateway: a stand-in for Tailscale, and the real Caddy."""

import asyncio
import datetime
import json
import os
import random
import shutil
import socket
import ssl
import sys
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.kit.gateway import eventually

TAILNET_NAME = "desk.tail1234.ts.net"


def free_ports(count):
    """Give neighbours, from below the range that the system hands out by itself."""
    while True:
        first = random.randrange(20_000, 32_000)
        with suppress(OSError), ExitStack() as held:
            for port in range(first, first + count):
                held.enter_context(socket.create_server(("127.0.0.1", port)))
            return range(first, first + count)


def certificate_for(name, path):
    """Write a self-signed certificate and its key into one file."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), False)
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    private = key.private_bytes(pem, form, serialization.NoEncryption())
    path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    return path


class Tailscale:
    """The stand-in program, on a gateway's PATH. Its tailnet is loopback."""

    def __init__(self, gateway, folder):
        folder.mkdir()
        source = Path(__file__).with_name("tailscale_program.py").read_text()
        self.program = folder / "tailscale"
        self.program.write_text(f"#!{sys.executable} -S\n{source}")
        self.program.chmod(0o755)
        self._file = folder / "tailscale.json"
        self._certificate = certificate_for(TAILNET_NAME, folder / "tailnet.pem")
        gateway.env["PATH"] = f"{folder}{os.pathsep}{gateway.env['PATH']}"
        gateway.env["SSL_CERT_FILE"] = str(self._certificate)
        self.set()

    def set(self, *, running=True, operator=True, served=None, **status):
        usual = {
            "BackendState": "Running",
            "TailscaleIPs": ["127.0.0.1"],
            "Self": {"DNSName": f"{TAILNET_NAME}."},
            "CertDomains": [TAILNET_NAME],
        }
        served = {"TCP": {}, "Web": {}} | (served or {})
        state = {"running": running, "operator": operator, "served": served}
        self._file.write_text(json.dumps(state | {"status": usual | status}))

    @property
    def served(self):
        return json.loads(self._file.read_text())["served"]

    @asynccontextmanager
    async def listening(self, port):
        """Do the daemon's part on one port: end TLS, and pass on to what the entry there names."""

        async def pass_on(reader, writer):
            with closing(writer), suppress(OSError):
                while data := await reader.read(1 << 16):
                    writer.write(data)

        async def serve(reader, writer):
            with closing(writer), suppress(KeyError, OSError):
                target = self.served["Web"][f"{TAILNET_NAME}:{port}"]["Handlers"]["/"]["Proxy"]
                answers, requests = await asyncio.open_connection(
                    "127.0.0.1", target.rpartition(":")[2]
                )
                await asyncio.gather(pass_on(reader, requests), pass_on(answers, writer))

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self._certificate)
        with closing(await asyncio.start_server(serve, "127.0.0.1", port, ssl=context)):
            yield f"https://{TAILNET_NAME}:{port}"


def serving(targets):
    """Give what Tailscale says when it serves each of these ports' targets."""
    return {
        "TCP": {str(port): {"HTTPS": True} for port in targets},
        "Web": {
            f"{TAILNET_NAME}:{p}": {"Handlers": {"/": {"Proxy": t}}} for p, t in targets.items()
        },
    }


@asynccontextmanager
async def caddy(folder, sites):
    """Serve each port's directives at https://localhost, and give the authority's certificate."""
    places = os.pathsep.join([os.environ["PATH"], f"{sys.prefix}/caddy/bin"])
    if not (program := shutil.which("caddy", path=places)):
        pytest.skip("There is no Caddy. Put one on PATH, or run `make caddy` with micromamba.")
    folder.mkdir()
    options = "admin off\nskip_install_trust\nauto_https disable_redirects\ndefault_bind 127.0.0.1"
    blocks = [f"localhost:{port} {{\ntls internal\n{lines}\n}}" for port, lines in sites.items()]
    (folder / "Caddyfile").write_text("\n".join([f"{{\n{options}\n}}", *blocks, ""]))
    process = await asyncio.create_subprocess_exec(program, "run", cwd=folder, env={"HOME": folder})

    async def has_certificate():
        with suppress(OSError, StopIteration):
            root = next(folder.rglob("root.crt"))
            context = ssl.create_default_context(cafile=root)
            _, writer = await asyncio.open_connection(
                "127.0.0.1", min(sites), ssl=context, server_hostname="localhost"
            )
            writer.close()
            return root

    try:
        yield await eventually(has_certificate)
    finally:
        process.kill()
        await process.wait()
