"""Putting a gateway together: its state folder, its store, its Codex and its socket."""

import os
import secrets
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from urllib.parse import quote

import filelock
import msgspec

from pilothouse.catalog.audience import Audience
from pilothouse.catalog.fleet import Fleet
from pilothouse.chat.service import ChatService
from pilothouse.codex import plugin, switches
from pilothouse.config.live import LiveConfig
from pilothouse.config.schema import Config
from pilothouse.errors import PilothouseError
from pilothouse.gateway.app import make_app
from pilothouse.gateway.connection import Connections
from pilothouse.gateway.context import Gateway
from pilothouse.gateway.devices import DeviceRegistry
from pilothouse.gateway.listener import Listener
from pilothouse.gateway.login import Doorman
from pilothouse.host.registry import Hosts
from pilothouse.state import GatewayNote, StateFolder, write_atomically
from pilothouse.store.database import open_database
from pilothouse.tasks import Tasks

DEMO_LABEL = "Demo laptop"


@dataclass(frozen=True)
class Address:
    url: str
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
        database = await stack.enter_async_context(open_database(state.database))
        label = DEMO_LABEL if demo else socket.gethostname()
        local = plugin.open_hosts(live, state, database, label=label, token=token)
        hosts = Hosts(*await stack.enter_async_context(local))
        tasks, connections = Tasks(), Connections()
        stack.push_async_callback(tasks.close)
        tasks.spawn(live.follow_file())
        gateway = Gateway(
            config=live,
            hosts=hosts,
            fleet=Fleet(hosts),
            audience=Audience(hosts),
            chats=ChatService(hosts, database, connections.publish, tasks),
            connections=connections,
            devices=DeviceRegistry(database),
            tasks=tasks,
            require_catalog=lambda: switches.require(switches.catalog_refusal(live.current)),
            demo=demo,
            url=listener.url,
            outside_url=listener.outside_url,
        )
        await stack.enter_async_context(
            listener.serving(make_app(gateway, Doorman(token, gateway.devices)))
        )
        note = GatewayNote(os.getpid(), listener.url, token, listener.certificate)
        write_atomically(state.note, msgspec.json.encode(note))
        stack.callback(state.note.unlink, missing_ok=True)
        base = (config.gateway.public_url or listener.url).rstrip("/")
        yield Address(listener.url, f"{base}/#token={quote(token, safe='')}", state)


@contextmanager
def sole_owner(state: StateFolder) -> Iterator[None]:
    state.create()
    lock = filelock.FileLock(state.lock, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        other = state.running_gateway()
        where = f" (pid {other.pid}, {other.url})" if other else ""
        raise PilothouseError(
            f"A gateway is already running on {state.path}{where}. "
            "Use it, stop it, or set PILOTHOUSE_HOME to another folder."
        ) from None
    try:
        yield
    finally:
        lock.release()


def _token(state: StateFolder, config: Config) -> str:
    if given := config.gateway.auth.token or os.environ.get("PILOTHOUSE_TOKEN", "").strip():
        return given
    if state.token.exists() and (kept := state.token.read_text("utf-8-sig").strip()):
        state.token.chmod(0o600)
        return kept
    token = secrets.token_hex(24)
    write_atomically(state.token, f"{token}\n".encode())
    return token
