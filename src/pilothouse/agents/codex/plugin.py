"""Putting a host's Codex homes together, and keeping them as the configuration has them."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from weakref import WeakSet

import msgspec

from pilothouse.agents.codex.appserver.endpoint import Endpoint
from pilothouse.agents.codex.appserver.errors import UnavailableError
from pilothouse.agents.codex.appserver.server import AppServer
from pilothouse.agents.codex.driver.connection import Connection
from pilothouse.agents.codex.home.home import CodexHome
from pilothouse.agents.codex.home.threads import TurnReader
from pilothouse.agents.codex.hook.handler import CodexHook
from pilothouse.agents.codex.tools.endpoints import Endpoints
from pilothouse.agents.codex.tools.table import SESSION_TOOLS, thread_tool
from pilothouse.agents.codex.tools.threads import ThreadTool
from pilothouse.agents.codex.tools.toolbox import Toolbox
from pilothouse.agents.homes import Homes
from pilothouse.config import schema, switches
from pilothouse.config.homes import missing_folder
from pilothouse.config.live import LiveConfig
from pilothouse.errors import RefusedError
from pilothouse.protocol.catalog import DEFAULT_HOME_ID
from pilothouse.runner.runner import Runner
from pilothouse.runner.terminals import Terminals
from pilothouse.state import StateFolder
from pilothouse.store.host.bindings import Bindings
from pilothouse.tasks import Tasks, wait_for

_STOP_SECONDS = 10


@dataclass(frozen=True)
class HostOptions:
    """While `refusal` gives one, Codex is not even started."""

    label: str
    secrets: set[str]
    refusal: Callable[[schema.Config], RefusedError | None] = switches.plugin_refusal
    codex_home: Path | None = None
    is_node: bool = False


class CodexPlugin:
    def __init__(
        self, config: LiveConfig, state: StateFolder, bindings: Bindings, options: HostOptions
    ) -> None:
        self._config = config
        self._state = state
        self._options = options
        self._servers = WeakSet[AppServer]()
        self._reader = TurnReader()
        self._tasks: dict[CodexHome, Tasks] = {}
        self._one_change_at_a_time = asyncio.Lock()
        self._runner: Runner
        settings, secrets = (
            config.current.codex.app_server,
            config.current.secrets | options.secrets,
        )
        self._endpoint = self._placed(Endpoint.for_supervision(settings, state, secrets))
        for_ordinary = self._placed(Endpoint.for_ordinary_chats(settings, state, secrets))
        own_tasks, agents_tasks = Tasks(), Tasks()
        supervision = Connection(self._endpoint, own_tasks)
        ordinary = Connection(for_ordinary, agents_tasks, default=supervision)
        self._endpoints = Endpoints(config, self._endpoint, supervision, (), own_tasks)
        self._tools = Toolbox(
            SESSION_TOOLS, config, self._endpoints, self._reader, connection_of=self._connection_of
        )
        self._default = self._home(DEFAULT_HOME_ID, "Default", supervision, own_tasks)
        self._agent = self._home(DEFAULT_HOME_ID, "Agent", ordinary, agents_tasks)
        self.homes = Homes(self._default, self._agent, bindings)
        self.homes.is_default_missing = self._endpoint.is_missing

    @asynccontextmanager
    async def running(self, runner: Runner) -> AsyncIterator[None]:
        self._runner = runner
        self._tools.add(
            thread_tool(ThreadTool(self.homes, runner.bindings, runner.archiver, runner.chats))
        )
        runner.serve(self._tools)
        try:
            self._start(self._default)
            self._start(self._agent)
            await self.apply_configuration()
            yield
        finally:
            await asyncio.gather(self._endpoints.close(), *map(Tasks.close, self._tasks.values()))

    def hook(self, terminals: Terminals) -> CodexHook:
        label = self._options.label
        return CodexHook(self.homes, self._agent, terminals, self._state, self._config, label)

    async def apply_configuration(self) -> None:
        async with self._one_change_at_a_time:
            old = {(home.id, home.folder): home for home in self.homes.further}
            further = []
            for entry in self._config.current.codex.homes:
                home = old.pop((entry.id, entry.folder), None) or self._open(entry)
                home.label = entry.label or entry.id
                further.append(home)
            await self.homes.set_further(further)
            for each in self._tasks:
                each.connection.forbid(self._refusal(each))
            gone = [home for home in self._tasks if home in old.values()]
            await asyncio.gather(*(self._close(home) for home in gone))

    async def _close(self, home: CodexHome) -> None:
        closing = [held.close() for held in home.driver.held.values()]
        with suppress(TimeoutError):
            await wait_for(asyncio.gather(*closing), _STOP_SECONDS)
        home.connection.forbid(UnavailableError("That Codex home has just been removed."))
        await self._tasks.pop(home).close()

    def _connection_of(self, chat_key: str) -> Connection | None:
        """The tools of a chat in a further home see that home, and not the default one."""
        chat = self._runner.bindings.get(chat_key)
        home = self.homes.of(chat) if chat.supervised else None
        return home.connection if isinstance(home, CodexHome) else None

    def _open(self, entry: schema.Home) -> CodexHome:
        """A further home always has a child of its own, since a shared server has only one home."""
        settings = self._endpoint.settings
        if not self._endpoint.managed:
            settings = msgspec.structs.replace(settings, transport="stdio", url=None)
        endpoint = replace(
            self._endpoint,
            settings=settings,
            home=entry.folder,
            home_is_ours=False,
            if_missing=missing_folder(entry),
        )
        home = self._home(entry.id, entry.id, Connection(endpoint, tasks := Tasks()), tasks)
        self._start(home)
        return home

    def _home(self, home_id: str, label: str, connection: Connection, tasks: Tasks) -> CodexHome:
        home = CodexHome(
            home_id, label, connection, self._servers, self._reader, self._tools, tasks
        )
        self._servers.add(connection.server)
        self._tasks[home] = tasks
        return home

    def _start(self, home: CodexHome) -> None:
        connection = home.connection
        connection.on_connected = lambda codex: self._runner.connected(home, codex.identity)
        connection.forbid(self._refusal(home))
        if home is not self._agent:  # That one is never listed, and starts with its first chat.
            connection.server.add_listener(home.indexer)
            connection.start()
        self._tasks[home].spawn(connection.server.keep_connected())

    def _refusal(self, home: CodexHome) -> RefusedError | None:
        built_in = self._default, self._agent
        if home not in built_in and home.folder in {each.folder for each in built_in}:
            return UnavailableError(
                "That folder is in use as the default Codex home, or as Pilothouse's own. Remove "
                f"it with `pilothouse homes remove {home.id}`."
            )
        return self._options.refusal(self._config.current)

    def _placed(self, endpoint: Endpoint) -> Endpoint:
        if self._options.codex_home and not endpoint.home_is_ours:
            return replace(endpoint, home=self._options.codex_home)
        return endpoint
