"""Putting this machine's host together, for a gateway or for a node."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pilothouse.agents.claude.hook.handler import ClaudeHook
from pilothouse.agents.claude.plugin import ClaudePlugin
from pilothouse.agents.codex.plugin import CodexPlugin, HostOptions
from pilothouse.agents.hook import channel
from pilothouse.agents.hook.handler import HookHandler
from pilothouse.config.live import LiveConfig
from pilothouse.host.catalog import LocalCatalog
from pilothouse.host.cursors import Cursors
from pilothouse.host.finding import Finder
from pilothouse.runner.runner import Runner
from pilothouse.state import StateFolder
from pilothouse.store.database import Database
from pilothouse.store.host.bindings import Bindings
from pilothouse.store.host.journal import Journal
from pilothouse.tasks import Tasks


@asynccontextmanager
async def open_local_host(
    config: LiveConfig, state: StateFolder, database: Database, options: HostOptions
) -> AsyncIterator[tuple[LocalCatalog, Runner]]:
    tasks, journal = Tasks(), Journal(database)
    bindings = Bindings(database, journal)
    await bindings.load()
    codex = CodexPlugin(config, state, bindings, options)
    claude = ClaudePlugin(config, tasks, is_node=options.is_node)
    codex.homes.read_only = claude.homes
    runner = Runner(
        config,
        state,
        codex.homes,
        database,
        journal,
        bindings,
        tasks,
        options.label,
        options.is_node,
    )
    cursors = Cursors(await database.secret("cursors"))
    finder = Finder(
        config, codex.homes, bindings, cursors, state, tasks, by_default=not options.is_node
    )
    catalog = LocalCatalog(
        label=options.label,
        config=config,
        homes=codex.homes,
        bindings=bindings,
        drift=runner.drift,
        cursors=cursors,
        tasks=tasks,
        finder=finder,
        projects=runner.projects,
    )

    async def reconfigure() -> None:
        try:
            await runner.stop_forbidden()  # While Codex is still there.
        finally:
            await codex.apply_configuration()
        await runner.settings.announce()
        await finder.apply_configuration()

    terminals = runner.terminals
    claude_hook = ClaudeHook(claude, terminals, state, options.label)
    runner.serve(hook := HookHandler([claude_hook, codex.hook(terminals)], terminals))
    await runner.recover()
    async with codex.running(runner), channel.listening(state, hook.verdict):
        try:
            await runner.settings.announce()
            await runner.replies.recover()
            runner.settle_moves()
            await finder.apply_configuration()
            tasks.spawn(finder.searcher.keep_current())
            config.on_change(lambda: tasks.spawn(reconfigure()))
            yield catalog, runner
        finally:
            await runner.prepare_to_stop()
            await tasks.close()  # First, so that a run ends as interrupted and not as failed.
