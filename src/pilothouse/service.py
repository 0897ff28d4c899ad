"""Starting a gateway: its state folder, its store, its Codex and its socket."""

import asyncio
import os
import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from importlib import import_module
from urllib.parse import quote

import msgspec

from pilothouse.agents.codex.plugin import HostOptions
from pilothouse.config.live import LiveConfig
from pilothouse.config.schema import Config
from pilothouse.gateway.listener import Listener
from pilothouse.host.registry import Hosts
from pilothouse.local_host import open_local_host
from pilothouse.ownership import sole_owner
from pilothouse.state import GatewayNote, StateFolder, token_in_environment, write_atomically
from pilothouse.store.database import open_database

DEMO_LABEL = "Demo laptop"


@dataclass(frozen=True)
class Address:
    url: str
    token: str
    login_link: str
    state: StateFolder


@asynccontextmanager
async def running_gateway(
    state: StateFolder, config: Config, *, port: int | None = None, demo: bool = False
) -> AsyncIterator[Address]:
    async with AsyncExitStack() as stack:
        stack.enter_context(sole_owner(state))
        listener = Listener(config.gateway, config.gateway.port if port is None else port)
        stack.callback(listener.close)
        token = _token(state, config)
        live = LiveConfig(config)
        listener.addresses.follow(live)
        database = await stack.enter_async_context(open_database(state.database))
        label = DEMO_LABEL if demo else socket.gethostname()
        local = open_local_host(live, state, database, HostOptions(label, {token}))
        hosts = Hosts(*await stack.enter_async_context(local))
        # Codex has been told to start, and does so while the rest of the gateway is imported.
        await asyncio.to_thread(import_module, "pilothouse.assembly")
        from pilothouse.assembly import serving

        await stack.enter_async_context(
            serving(hosts, listener, live, state, database, token=token, demo=demo)
        )
        addresses = listener.addresses
        note = GatewayNote(os.getpid(), addresses.local_url, token, addresses.fingerprint)
        write_atomically(state.note, msgspec.json.encode(note))
        stack.callback(state.note.unlink, missing_ok=True)
        base = (config.gateway.public_url or addresses.local_url).rstrip("/")
        yield Address(addresses.local_url, token, f"{base}/#token={quote(token, safe='')}", state)


def _token(state: StateFolder, config: Config) -> str:
    if given := config.gateway.auth.token or token_in_environment():
        return given
    if kept := state.stored_token():
        state.token.chmod(0o600)
        return kept
    token = secrets.token_hex(24)
    write_atomically(state.token, f"{token}\n".encode())
    return token
