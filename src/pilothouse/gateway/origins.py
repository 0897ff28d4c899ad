"""Turning away requests that another site made a browser send."""

import ipaddress
import socket
from urllib.parse import urlsplit

from websockets import Headers


class OwnOrigins:
    def __init__(self, public_url: str | None, loopback: bool) -> None:
        public = urlsplit((public_url or "").lower())
        self._public_origin = f"{public.scheme}://{public.netloc}" if public_url else None
        self._names = {"localhost", "127.0.0.1", "::1", *filter(None, [public.hostname])}
        if not loopback:
            machine = socket.gethostname().lower()
            self._names |= {machine, f"{machine.partition('.')[0]}.local"}

    def admit(self, headers: Headers, own_address: str) -> bool:
        try:
            (host,) = map(str.lower, headers.get_all("Host"))
            name = urlsplit(f"//{host}").hostname or ""
            # A name that we do not know may be an attacker's, pointed at our address.
            if name not in self._names and not _same_address(name, own_address):
                return False
        except ValueError:
            return False
        own = (f"http://{host}", f"https://{host}", self._public_origin)
        return all(origin.lower() in own for origin in headers.get_all("Origin"))


def _same_address(first: str, second: str) -> bool:
    return ipaddress.ip_address(first) == ipaddress.ip_address(second)
