"""Putting the Codex plugin together."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from pilothouse.agents.codex.appserver.endpoint import Endpoint
from pilothouse.agents.codex.driver.connection import Connection
from pilothouse.agents.codex.home.activity import ActivityMonitor
from pilothouse.agents.codex.home.indexer import Indexer
from pilothouse.agents.codex.home.threads import TurnReader
from pilothouse.agents.codex.hook import channel as hook_channel
from pilothouse.agents.codex.tools.endpoints import open_endpoints
from pilothouse.agents.codex.tools.table import SESSION_TOOLS, thread_tool
from pilothouse.agents.codex.tools.threads import ThreadTool
from pilothouse.agents.codex.tools.toolbox import Toolbox
from pilothouse.config import switches
from pilothouse.config.live import LiveConfig
from pilothouse.config.schema import Config
from pilothouse.errors import RefusedError
from pilothouse.host.catalog import CodexCatalog
from pilothouse.host.cursors import Cursors
from pilothouse.host.drift import Drift
from pilothouse.host.export import Exporter
from pilothouse.host.transcript import Transcripts
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.runner.context import Harness
from pilothouse.runner.runner import CodexRunner
from pilothouse.state import StateFolder
from pilothouse.store.database import Database
from pilothouse.store.host.archives import UndoLog
from pilothouse.store.host.bindings import Bindings
from pilothouse.store.host.journal import Journal
from pilothouse.tasks import Tasks


@dataclass(frozen=True)
class HostOptions:
    """What the hosts are for. While `refusal` gives one, Codex is not even started."""

    label: str
    secrets: set[str]
    refusal: Callable[[Config], RefusedError | None] = switches.plugin_refusal
    codex_home: Path | None = None
    is_node: bool = False


@asynccontextmanager
async def open_hosts(
    config: LiveConfig, state: StateFolder, database: Database, purpose: HostOptions
) -> AsyncIterator[tuple[CodexCatalog, CodexRunner]]:
    tasks, journal = Tasks(), Journal(database)
    supervision, ordinary = _connections(config, state, purpose, tasks)
    server = supervision.server
    bindings = Bindings(database, journal)
    await bindings.load()
    cursors = Cursors(await database.secret("cursors"))
    indexer, reader = Indexer(server, tasks), TurnReader()
    catalog = CodexCatalog(
        host_id=LOCAL_HOST_ID,
        label=purpose.label,
        config=config,
        server=server,
        indexer=indexer,
        drift=Drift(indexer.index, bindings),
        activity=ActivityMonitor([server, ordinary.server], indexer.index, tasks),
        exporter=Exporter(cursors, reader),
        searchable_by_default=not purpose.is_node,
        reader=reader,
        transcripts=Transcripts(cursors),
        cursors=cursors,
        bindings=bindings,
        undo_log=UndoLog(database),
        tasks=tasks,
    )
    harness = Harness(
        config, state, supervision, ordinary, database, journal, bindings, tasks, purpose.is_node
    )
    runner = CodexRunner(harness, catalog)
    await runner.recover()

    def switch() -> None:
        for connection in (supervision, ordinary):
            connection.forbid(purpose.refusal(config.current))

    async def reconfigure() -> None:
        try:
            await runner.apply_configuration()  # It stops the turns while Codex is still there.
        finally:
            switch()

    server.add_listener(indexer)
    switch()
    supervision.start()
    config.on_change(lambda: tasks.spawn(reconfigure()))
    try:
        async with (
            server.running(),
            ordinary.server.running(),
            open_endpoints(config, state, purpose.secrets, supervision=supervision) as endpoints,
            hook_channel.listening(state, runner.terminals.judge),
        ):
            threads = thread_tool(ThreadTool(harness, runner.archiver, runner.ordinary))
            harness.tools = Toolbox([*SESSION_TOOLS, threads], config, endpoints, catalog.reader)
            try:
                yield catalog, runner
            finally:
                await tasks.close()  # First, so that a run ends as interrupted and not as failed.
    finally:
        await tasks.close()


def _connections(
    config: LiveConfig, state: StateFolder, purpose: HostOptions, tasks: Tasks
) -> tuple[Connection, Connection]:
    def placed(endpoint: Endpoint) -> Endpoint:
        if purpose.codex_home and not endpoint.home_is_ours:
            return replace(endpoint, home=purpose.codex_home)
        return endpoint

    given = config.current.codex.app_server, state, config.current.secrets | purpose.secrets
    supervision = Connection(placed(Endpoint.for_supervision(*given)), tasks)
    ordinary = Connection(placed(Endpoint.for_ordinary_chats(*given)), tasks, after=supervision)
    return supervision, ordinary
