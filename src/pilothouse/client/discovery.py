"""Finding the gateway, and the token for it."""

import os
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

from pilothouse.errors import ConnectionFailedError
from pilothouse.state import GatewayNote, StateFolder, demo_folders, token_in_environment

DEFAULT_URL = "ws://127.0.0.1:18889"
_SCHEMES = {"ws": "ws", "wss": "wss", "http": "ws", "https": "wss"}


class NoGatewayError(ConnectionFailedError):
    """None was named, and none runs on this machine."""


class Target(NamedTuple):
    url: str
    token: str
    pin: str | None = None
    """The SHA-256 of the one certificate to accept, in place of an authority's word."""


def find_gateway(url: str | None, token: str | None) -> Target:
    url = (url or os.environ.get("PILOTHOUSE_URL", "")).strip()
    token = (token or token_in_environment()).strip()
    local = _local_gateway()
    if not (url or local or token) and StateFolder.default().membership.exists():
        raise ConnectionFailedError(
            "This machine is not the gateway. Run that on the gateway, or give `--url` and "
            "`--token`."
        )
    if not (url or local or token):
        raise NoGatewayError(
            "No gateway is running. Start one with `pilothouse`, or give `--url` and `--token`."
        )
    url, token_in_link = socket_url(url or (local.url if local else DEFAULT_URL))
    token = token or token_in_link
    # This machine's token goes to this machine's gateway, and to no other address.
    if local and url.replace("//localhost:", "//127.0.0.1:") == socket_url(local.url)[0]:
        return Target(url, token or local.token, local.pin)
    if not token:
        raise ConnectionFailedError(f"{url} needs its token. Give `--token` or PILOTHOUSE_TOKEN.")
    return Target(url, token)


def _local_gateway() -> GatewayNote | None:
    state = StateFolder.default()
    if state.database.exists():  # Someone who has a gateway must never get a demo unawares.
        return state.running_gateway()
    return next(filter(None, (StateFolder(f).running_gateway() for f in demo_folders())), None)


def socket_url(text: str) -> tuple[str, str]:
    """Take a WebSocket URL, a bare host and port, or a login link with its token."""
    try:
        parts = urlsplit(text if "://" in text else f"ws://{text}")
        if parts.hostname and parts.port != 0:
            url = f"{_SCHEMES[parts.scheme]}://{parts.netloc.rpartition('@')[2]}{parts.path}"
            return url.rstrip("/"), parse_qs(parts.fragment).get("token", [""])[0]
    except (KeyError, ValueError):
        pass
    raise ConnectionFailedError(f"The gateway's URL must look like {DEFAULT_URL}.")
