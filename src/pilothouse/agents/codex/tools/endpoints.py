"""The App Servers that the tools may ask. Each is connected when a tool first needs it."""

import re
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.endpoint import Endpoint, user_home
from pilothouse.agents.codex.driver.connection import Connection
from pilothouse.config import schema, switches
from pilothouse.config.live import LiveConfig
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.shape import JsonObject
from pilothouse.state import StateFolder
from pilothouse.tasks import Tasks

LOCAL = schema.Endpoint(id="local", label="Codex supervision")


@dataclass(frozen=True)
class ToolEndpoint:
    id: str
    label: str | None
    connection: Connection
    is_borrowed: bool

    async def connect(self) -> Codex:
        try:
            return await self.connection.connect()
        except RefusedError as error:
            if error.reason == Reason.APP_SERVER_UNAVAILABLE and not self.is_borrowed:
                self.connection.stop()  # The next call then tries afresh, and nothing meanwhile.
            raise

    def described(self) -> JsonObject:
        settings = self.connection.endpoint.settings
        managed = settings.transport == "stdio"
        fields = {
            "id": self.id,
            "transport": "stdio-proxy" if managed else "websocket",
            "label": self.label,
            "url": None if managed else _public(settings.url or "unix://"),
        }
        return {name: value for name, value in fields.items() if value}


class Endpoints:
    def __init__(
        self,
        config: LiveConfig,
        local: Endpoint,
        supervision: Connection | None,
        otherwise: Sequence[schema.Endpoint],
        tasks: Tasks,
    ) -> None:
        self._config = config
        self._local = local
        self._supervision = supervision
        self._otherwise = otherwise
        self._tasks = tasks
        self._connections: dict[schema.Endpoint, tuple[Connection, Tasks]] = {}
        config.on_change(self._close_unwanted)

    def all(self, local: Connection | None = None) -> list[ToolEndpoint]:
        return [
            ToolEndpoint(
                id_, entry.label, *self._connection(id_, entry, local or self._supervision)
            )
            for id_, entry in zip(schema.endpoint_ids(self._entries), self._entries, strict=True)
        ]

    def secrets(self) -> set[str]:
        found = {*self._local.secrets, *self._config.current.secrets}
        return found.union(*(entry.secrets for entry in self._entries))

    async def close(self) -> None:
        for _, tasks in self._connections.values():
            await tasks.close()

    @property
    def _entries(self) -> Sequence[schema.Endpoint]:
        return self._config.current.codex.supervision.endpoints or self._otherwise or [LOCAL]

    def _connection(
        self, id_: str, entry: schema.Endpoint, local: Connection | None
    ) -> tuple[Connection, bool]:
        is_local = id_ == LOCAL.id and not (entry.url or entry.command or entry.args or entry.cwd)
        if is_local and local:
            return local, True
        if entry not in self._connections:
            tasks = Tasks()
            connection = Connection(self._local if is_local else self._target(id_, entry), tasks)
            tasks.spawn(connection.server.keep_connected())
            self._connections[entry] = connection, tasks
        return self._connections[entry][0], False

    def _target(self, id_: str, entry: schema.Endpoint) -> Endpoint:
        usual, url = schema.AppServer(), entry.url or ""
        is_unix = url.startswith("unix://")
        settings = msgspec.structs.replace(
            usual,
            transport="unix" if is_unix else "websocket" if url else "stdio",
            url=entry.url,
            auth_token=entry.token,
            command=entry.command or self._local.settings.command,
            args=entry.args or usual.args,
            clear_env=self._local.settings.clear_env,
            request_timeout_ms=self._local.settings.request_timeout_ms,
        )
        return replace(
            Endpoint(settings, user_home(), home_is_ours=False, secrets=self.secrets()),
            section=f"supervision.endpoints[{id_}]",
            folder=Path(entry.cwd).expanduser() if entry.cwd else None,
        )

    def _close_unwanted(self) -> None:
        wanted = self._entries if not switches.supervision_refusal(self._config.current) else ()
        for entry in self._connections.keys() - set(wanted):
            self._tasks.spawn(self._connections.pop(entry)[1].close())


@asynccontextmanager
async def open_endpoints(
    config: LiveConfig,
    state: StateFolder,
    secrets: Collection[str],
    *,
    otherwise: Sequence[schema.Endpoint] = (),
) -> AsyncIterator[Endpoints]:
    """`otherwise` stands in for a configuration that lists no endpoints."""
    all_secrets, tasks = {*secrets, *config.current.secrets}, Tasks()
    local = Endpoint.for_supervision(config.current.codex.app_server, state, all_secrets)
    endpoints = Endpoints(config, local, None, otherwise, tasks)
    try:
        yield endpoints
    finally:
        await endpoints.close()
        await tasks.close()


def _public(url: str) -> str:
    if url.startswith("unix://"):
        return "unix://"  # The path may be that of a home.
    return re.sub(r"(?<=://).*@|[?#].*", "", url)
