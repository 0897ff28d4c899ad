"""Checking this state folder's gateway: that it answers or, if it is down, that it could listen."""

from collections.abc import AsyncIterator

from pilothouse.client.client import Client
from pilothouse.config.live import LiveConfig
from pilothouse.doctor import disk
from pilothouse.doctor.findings import Finding, Installation, Status
from pilothouse.errors import PilothouseError
from pilothouse.gateway.listener import Listener
from pilothouse.state import is_demo_running

_NAME = "gateway"
_ANSWER_SECONDS = 5


async def check(installation: Installation) -> AsyncIterator[Finding]:
    config, note = installation.config, installation.state.running_gateway()
    if note is None:
        if not installation.is_node:
            if config:
                Listener(config.gateway, port=0).close()  # Its own port is left for it to take.
            aside = " A demo is, which is not checked here." * is_demo_running()
            yield Finding(_NAME, "note", f"It is not running.{aside} `pilothouse` starts it.")
        return
    try:
        async with Client(note.url, note.token, timeout=_ANSWER_SECONDS) as client:
            health = await client.health()
            installation.nodes = await client.list_nodes()
    except PilothouseError as error:
        raise PilothouseError(f"Process {note.pid} does not answer. Restart it. {error}") from None
    yield Finding(_NAME, "ok", f"It is running at {note.url}.")
    already_told = disk.full(installation)
    already_told += LiveConfig(config).warnings if config else []
    for warning in health.warnings:
        if warning not in already_told:
            status: Status = "note" if health.ok else "fail"
            yield Finding(_NAME, status, f"It says: {warning}")
