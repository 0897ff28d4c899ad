"""Putting a node together."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from pilothouse.agents.codex.plugin import HostOptions
from pilothouse.client.discovery import socket_url
from pilothouse.config import switches
from pilothouse.config.live import LiveConfig
from pilothouse.config.openclaw import CODEX
from pilothouse.config.schema import Config
from pilothouse.errors import RefusedError
from pilothouse.local_host import open_local_host
from pilothouse.node.machine import identity
from pilothouse.node.machine.commands import CatalogCommands
from pilothouse.node.machine.control import ControlCommands
from pilothouse.node.machine.identity import Membership
from pilothouse.node.machine.uplink import Commands, FinalRefusalError, Uplink
from pilothouse.ownership import sole_owner
from pilothouse.protocol.frames import Credentials
from pilothouse.state import StateFolder
from pilothouse.store.database import open_database
from pilothouse.tasks import Tasks
from pilothouse.text import one_line


class NodeOptions(NamedTuple):
    """What was given on the command line. The rest is recalled from the last time."""

    url: str | None = None
    code: str | None = None
    token: str | None = None
    name: str | None = None
    allow_control: bool = False


@asynccontextmanager
async def open_node(
    state: StateFolder, config: Config, options: NodeOptions, codex_home: Path | None = None
) -> AsyncIterator[Uplink]:
    code, _, pin = (options.code or "").strip().lower().partition(".")
    offer = Credentials(token=(options.token or "").strip(), bootstrap_token=code)
    live, tasks = LiveConfig(config, _supervising if options.allow_control else None), Tasks()

    def refusal(now: Config) -> RefusedError | None:
        if options.allow_control:  # Chats run without the catalog.
            return switches.plugin_refusal(now)
        return switches.sharing_refusal(now, config.codex.app_server)

    with sole_owner(state):
        membership = _membership(options, identity.recall(state), pin)
        as_host = HostOptions(
            label=membership.name,
            secrets={offer.presented, membership.device_token or ""} - {""},
            refusal=refusal,
            codex_home=codex_home,
            is_node=True,
        )
        async with (
            open_database(state.database) as database,
            open_local_host(live, state, database, as_host) as (catalog, runner),
        ):
            reading = CatalogCommands(
                catalog, config.codex.app_server, allows_control=options.allow_control
            )
            commands: Commands = reading
            if options.allow_control:
                commands = ControlCommands(reading, runner, reading.refusal, tasks)
            uplink = Uplink(state, membership, offer, commands)
            live.on_change(uplink.reconsider)
            tasks.spawn(live.follow_file())
            try:
                yield uplink
            finally:
                await tasks.close()


def _supervising(config: Config) -> Config:
    """To allow control is to want supervision, unless the configuration says otherwise."""
    path = f"{CODEX}.supervision.enabled"
    return config if path in config.given else config.with_supervision()


def _membership(options: NodeOptions, known: Membership | None, pin: str) -> Membership:
    if (options.code or options.token) and not (options.url or known):
        raise FinalRefusalError("Give the gateway's address too, with `--url`.")
    if not (url := options.url or (known and known.url)):
        raise FinalRefusalError(
            "This machine has not joined a gateway. Run `pilothouse nodes invite` there, "
            "and then the command that it prints here."
        )
    name = one_line(options.name or "") or (known.name if known else socket.gethostname())
    membership = Membership(socket_url(url.strip())[0], name, pin or None)
    if known and not options.code:
        membership.pin = known.pin
        if known.pin or known.url == membership.url:  # Else this may be some other gateway.
            membership.device_token = known.device_token
    if membership.pin and not membership.url.startswith("wss://"):
        raise FinalRefusalError("That gateway uses TLS, so its URL must start with wss://.")
    return membership
