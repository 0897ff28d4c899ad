"""Starting and stopping a gateway from a terminal."""

import asyncio
import logging
import os
import shlex
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

import click

from pilothouse import first_run
from pilothouse.agents.claude import plugin as claude
from pilothouse.agents.codex.appserver.endpoint import user_home
from pilothouse.cli.serving.lifetime import configuration, until_stopped
from pilothouse.cli.terminal.style import aside, program, short_id, styled
from pilothouse.config import load
from pilothouse.ownership import sole_owner
from pilothouse.service import Address, running_gateway
from pilothouse.state import StateFolder
from pilothouse.text import one_line

log = logging.getLogger(__name__)


async def set_up_and_serve(config_path: Path | None, port: int | None) -> None:
    state = StateFolder.default()
    has_used_an_agent = user_home().is_dir() or claude.has_sessions(None)
    if not (config_path or os.path.lexists(state.config) or has_used_an_agent):
        _say(f"There is no configuration and no Codex home ({user_home()}), so here is the demo.")
        await demo(port)
        return
    async with until_stopped(), set_up_and_running(config_path, port) as address:
        await _invite_and_wait(address, "Pilothouse is running.")


@asynccontextmanager
async def set_up_and_running(config_path: Path | None, port: int | None) -> AsyncIterator[Address]:
    state = StateFolder.default()
    config = configuration(state, config_path)
    if first_run.is_needed(config):
        with sole_owner(state):
            await first_run.set_up(state, config, _say)
    async with running_gateway(state, load.reload(config), port=port) as address:
        yield address


async def serve(config_path: Path | None, port: int | None) -> None:
    state = StateFolder.default()
    async with until_stopped():
        config = configuration(state, config_path)
        async with running_gateway(state, config, port=port) as address:
            log.info("Listening on %s", address.url)
            await asyncio.Future()


async def set_up(config_path: Path | None) -> bool:
    state = StateFolder.default()
    async with until_stopped():
        return await first_run.set_up(state, configuration(state, config_path), _say)
    return False


async def demo(port: int | None) -> None:
    from pilothouse.demo import samples
    from pilothouse.demo.run import SERVER, running_demo

    logging.getLogger("pilothouse.node").setLevel(logging.WARNING)  # Its own nodes are no news.
    async with until_stopped(), running_demo(port) as (address, open_thread_id, movable_id):
        await _invite_and_wait(
            address,
            "This is a DEMO: real Codex, sample sessions and a scripted model.\n"
            "It touches nothing of yours, and leaves nothing behind.",
            {
                "Find a command and its error": ["find", "psql", "transaction"],
                "See where the tokens went": ["usage", "--by", "project"],
                "See what waits for you": ["inbox"],
                "Answer a session that is open in another Codex": [
                    *("codex", "reply", short_id(open_thread_id)),
                    samples.open_turn()["prompt"],
                ],
                "Take a session and its code to the server": [
                    *("codex", "continue", short_id(movable_id)),
                    *("--to", SERVER),
                ],
            },
        )


def _say(text: str) -> None:
    click.echo(one_line(text))


async def _invite_and_wait(
    address: Address, headline: str, hints: Mapping[str, list[str]] = {}
) -> None:
    click.echo(f"{styled(headline, bold=True)}\n\n  {address.login_link}\n")
    usual = StateFolder.default()
    found_unaided = address.state.path == usual.path or not usual.database.exists()
    setting = "" if found_unaided else f"PILOTHOUSE_HOME={shlex.quote(str(address.state.path))} "
    click.echo(f"In another terminal, try: {setting}{program()} sessions")
    for purpose, words in hints.items():
        click.echo(f"{purpose}: {setting}{program()} {shlex.join(words)}")
    aside("Ctrl-C stops it.")
    # With no display, `webbrowser` would take over the terminal with a text browser.
    if sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys():
        threading.Thread(target=webbrowser.open, args=(address.login_link,), daemon=True).start()
    await asyncio.Future()
