"""Serving phones with the user's certificate, on a socket beside the gateway's usual one."""

import os
import socket
import ssl
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from pilothouse.config import schema
from pilothouse.errors import Reason, RefusedError
from pilothouse.gateway.listener import Listener
from pilothouse.gateway.phone.private import host_and_port


class OwnTls:
    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._open = AsyncExitStack()
        self._serving: schema.Phone | None = None
        self._context: ssl.SSLContext | None = None

    async def apply(self, phone: schema.Phone) -> None:
        """Listen as these settings say, if at all. A renewed certificate is taken up in place."""
        if not (phone.url and phone.bind and phone.cert_path):
            await self.close()
            return
        context = _load(phone.cert_path, phone.key_path)
        if phone != self._serving:
            await self.close()
            port = host_and_port(phone.url)[1]
            context.sni_callback = self._use_newest
            try:
                serving = self._listener.also_serving(phone.bind, port, context)
                await self._open.enter_async_context(serving)
            except OSError as error:
                cause = os.strerror(error.errno) if error.errno else str(error)
                raise RefusedError(
                    Reason.ADDRESS_UNREACHABLE,
                    f"Cannot listen on {phone.bind}, port {port} ({cause}). Give an address of "
                    "this machine with a free port above 1023, such as 8443.",
                ) from None
        self._serving, self._context = phone, context

    async def close(self) -> None:
        self._serving = None
        await self._open.aclose()

    def _use_newest(self, connection: ssl.SSLSocket | ssl.SSLObject, *_: object) -> None:
        connection.context = self._context or connection.context


def own_address(url: str, addresses: list[str]) -> str:
    """Only that one is listened on, so no other network that the machine joins gets in."""
    for address in addresses:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        with suppress(OSError), socket.socket(family) as trial:
            trial.bind((address, 0))
            return address
    raise RefusedError(
        Reason.ADDRESS_UNREACHABLE,
        f"{url} leads to {addresses[0]}, which is not this machine. Point the name here, or "
        "choose the proxy if one runs there.",
    )


def _load(cert_path: str, key_path: str | None) -> ssl.SSLContext:
    # Unlike that of `Path`, this expansion does not raise for an unknown user.
    files = [Path(each) for each in map(os.path.expanduser, (cert_path, key_path or cert_path))]
    for file in files:
        if not (file.is_absolute() and os.path.isfile(file) and os.access(file, os.R_OK)):  # noqa: PTH113
            raise RefusedError(
                Reason.BAD_PARAMS,
                f"Cannot read {file}. Give the whole path of a file on the gateway's machine.",
            )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(files[0], files[1], password="")  # Or OpenSSL would ask for it.
    except OSError:
        raise RefusedError(
            Reason.BAD_PARAMS,
            "The certificate and its key cannot be loaded. Give both, in PEM and with no "
            "passphrase, and check that they belong together.",
        ) from None
    return context
