"""Visiting an address as a phone would, to see that it leads to this very gateway.

Nothing secret is sent, since it may lead elsewhere.
"""

import asyncio
import ssl
from contextlib import closing
from ipaddress import ip_address
from urllib.parse import urlsplit

from websockets import Origin
from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

from pilothouse.errors import Reason, RefusedError
from pilothouse.gateway.addresses import Addresses
from pilothouse.gateway.phone.private import host_and_port
from pilothouse.text import one_line

CHECK_SECONDS = 90  # Tailscale gets its certificate during the first handshake.
CONNECT_SECONDS = 5


async def probe(own: Addresses, url: str, addresses: list[str]) -> list[str]:
    """Refuse unless the page and its WebSocket work. Give warnings of what a phone may meet."""
    forward = f"It must forward all requests, WebSockets too, to {own.local_url}."
    try:
        async with asyncio.timeout(CHECK_SECONDS):
            address, certificate = await _find(url, addresses)
            context, warnings = await _trust(url, address, certificate)
            with own.trying(url) as trial:
                if (status := await _status(url, address, context)) != "200":
                    raise _unreachable(f"{url} answered HTTP {status}. {forward}")
                await _open_socket(url, address, context, trial.path)
    except ssl.SSLCertVerificationError as error:
        raise _unreachable(
            f"A phone would refuse the certificate of {url} ({error.verify_message.rstrip('.')}). "
            "Use a current one that is made out to that name."
        ) from None
    except TimeoutError:
        raise _unreachable(f"{url} did not answer in {CHECK_SECONDS} s. {forward}") from None
    except (OSError, ValueError, WebSocketException) as error:
        cause = one_line(str(error))[:200] or "it hung up"
        raise _unreachable(f"No WebSocket gets through {url} ({cause}). {forward}") from None
    if not trial.arrived:
        raise _unreachable(f"{url} leads to something other than this gateway. {forward}")
    if ip_address(address).is_loopback:
        warnings.append(f"{url} leads to loopback here. On a phone, it must lead to this machine.")
    return warnings


async def _find(url: str, addresses: list[str]) -> tuple[str, bytes]:
    """Give the first address that answers, and the certificate that it shows."""
    name, port = host_and_port(url)
    anyone = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    anyone.check_hostname, anyone.verify_mode = False, ssl.CERT_NONE
    for address in addresses:
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                _, writer = await asyncio.open_connection(address, port)
        except OSError:
            continue
        with closing(writer):
            try:
                await writer.start_tls(
                    anyone, server_hostname=name, ssl_handshake_timeout=CHECK_SECONDS
                )
            except OSError:
                raise _unreachable(
                    f"{url} does not speak HTTPS. Check the port, and that what listens there "
                    "has a certificate for that name."
                ) from None
            return address, writer.get_extra_info("ssl_object").getpeercert(binary_form=True)
    raise _unreachable(
        f"Nothing answers at {url}. Check that what serves it is running, and any firewall."
    )


async def _trust(url: str, address: str, certificate: bytes) -> tuple[ssl.SSLContext, list[str]]:
    """A phone may know an authority that this machine does not. The name and dates still count."""
    name, port = host_and_port(url)
    context = await asyncio.to_thread(ssl.create_default_context)
    try:
        _, writer = await asyncio.open_connection(address, port, ssl=context, server_hostname=name)
    except ssl.SSLCertVerificationError:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(cadata=certificate)
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        return context, [
            "This machine does not know who signed the certificate. If the authority is your own, "
            "install it on the phone, or the phone will get no notifications."
        ]
    writer.close()
    return context, []


async def _status(url: str, address: str, context: ssl.SSLContext) -> str:
    name, port = host_and_port(url)
    reader, writer = await asyncio.open_connection(address, port, ssl=context, server_hostname=name)
    with closing(writer):
        writer.write(f"GET /healthz HTTP/1.1\r\nHost: {urlsplit(url).netloc}\r\n\r\n".encode())
        status = (await reader.readline()).partition(b" ")[2][:3]
    return status.decode() if status.isdigit() else "wrongly"


async def _open_socket(url: str, address: str, context: ssl.SSLContext, path: str) -> None:
    # With a `host`, the library follows no redirect to anywhere else.
    async with connect(
        url.replace("https", "wss", 1) + path,
        host=address,
        ssl=context,
        origin=Origin(url),
        proxy=None,
        close_timeout=1,
    ) as socket:
        await socket.recv()  # A gateway speaks first.


def _unreachable(message: str) -> RefusedError:
    return RefusedError(Reason.ADDRESS_UNREACHABLE, message)
