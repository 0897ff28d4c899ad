"""Reading an address as people type it, and keeping to those that the internet cannot reach."""

import asyncio
import re
import socket
from collections.abc import Iterable
from ipaddress import ip_address
from urllib.parse import urlsplit

from pilothouse.errors import Reason, RefusedError

_HTTPS_PORT = 443
_NAME = re.compile(r"[a-z\d_.-]+|[\da-f:]+")


def origin_of(typed: str) -> str:
    """Give an address as a browser names it in `Origin`."""
    typed = typed.strip()
    try:
        parts = urlsplit(typed if "://" in typed else f"https://{typed}")
        name, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        name, port = "", None
    if not _NAME.fullmatch(name) or port == 0 or "@" in parts.netloc:
        raise _bad("That is not an address. Give one such as https://desk.example.org:8443.")
    if parts.scheme != "https":
        raise _bad("A phone gets notifications only over HTTPS. Give an https:// address.")
    if parts.path.strip("/") or parts.query or parts.fragment:
        raise _bad("The page cannot be served under a path. Give it a name or a port of its own.")
    host = f"[{name}]" if ":" in name else name
    return f"https://{host}" if port in (None, _HTTPS_PORT) else f"https://{host}:{port}"


def host_and_port(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or _HTTPS_PORT


async def addresses_of(url: str) -> list[str]:
    name, port = host_and_port(url)
    try:
        found = await asyncio.get_running_loop().getaddrinfo(name, port, type=socket.SOCK_STREAM)
    except OSError as error:
        raise RefusedError(
            Reason.ADDRESS_UNREACHABLE,
            f"The name {name} was not found ({error.strerror}). Check its spelling, and your DNS.",
        ) from None
    return only_private(name, (str(address[0]) for *_, address in found))


def only_private(name: str, found: Iterable[str]) -> list[str]:
    """Give the addresses that a phone could use, IPv4 first. Refuse if any is public."""
    addresses = sorted(set(map(ip_address, found)), key=lambda each: (each.version, int(each)))
    for address in addresses:
        if (getattr(address, "ipv4_mapped", None) or address).is_global:
            raise _bad(
                f"{name} leads to {address}, which is on the open internet, and whoever gets in "
                "can run commands as you. Use an address in your VPN or your own network."
            )
    if usable := [str(a) for a in addresses if not (a.is_link_local or a.is_unspecified)]:
        return usable
    raise _bad(f"A phone cannot reach {name}. Use an address in your VPN or your own network.")


def _bad(message: str) -> RefusedError:
    return RefusedError(Reason.BAD_PARAMS, message)
