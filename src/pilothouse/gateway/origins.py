"""Turning away requests that another site made a browser send."""

import ipaddress
import socket
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_REFUSAL = "This Host or Origin is not the gateway's. If it should be, set gateway.publicUrl.\n"


class OwnOriginOnly:
    def __init__(self, app: ASGIApp, public_url: str | None, loopback: bool) -> None:
        self._app = app
        public = urlsplit((public_url or "").lower())
        self._public_origin = f"{public.scheme}://{public.netloc}" if public_url else None
        self._names = {"localhost", "127.0.0.1", "::1", *filter(None, [public.hostname])}
        if not loopback:
            machine = socket.gethostname().lower()
            self._names |= {machine, f"{machine.partition('.')[0]}.local"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._is_ours(scope):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})  # Before the handshake, that is a 403.
        else:
            await PlainTextResponse(_REFUSAL, 403)(scope, receive, send)

    def _is_ours(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        try:
            name = urlsplit(f"//{host}").hostname or ""
            # A name that we do not know may be an attacker's, pointed at our address.
            if name not in self._names and not _same_address(name, scope["server"][0]):
                return False
        except ValueError:
            return False
        own = (f"http://{host}", f"https://{host}", self._public_origin)
        return origin is None or origin.lower() in own


def _same_address(first: str, second: str) -> bool:
    return ipaddress.ip_address(first) == ipaddress.ip_address(second)
