"""Turning away requests that another site made a browser send."""

import ipaddress
import socket
from urllib.parse import urlsplit

from websockets import Headers

from pilothouse.gateway.addresses import Addresses


class OwnOrigins:
    def __init__(self, addresses: Addresses) -> None:
        self._addresses = addresses
        self._names = {"localhost", "127.0.0.1", "::1"}
        if addresses.bound_url:
            machine = socket.gethostname().lower()
            self._names |= {machine, f"{machine.partition('.')[0]}.local"}

    def admit(self, headers: Headers, own_address: str) -> bool:
        named = [urlsplit(url.lower()) for url in self._addresses.named_urls]
        names = self._names | {url.hostname for url in named}
        try:
            (host,) = map(str.lower, headers.get_all("Host"))
            name = urlsplit(f"//{host}").hostname or ""
            # A name that we do not know may be an attacker's, pointed at our address.
            if name not in names and not _same_address(name, own_address):
                return False
        except ValueError:
            return False
        own = (f"http://{host}", f"https://{host}", *(f"{u.scheme}://{u.netloc}" for u in named))
        return all(origin.lower() in own for origin in headers.get_all("Origin"))


def _same_address(first: str, second: str) -> bool:
    return ipaddress.ip_address(first) == ipaddress.ip_address(second)
