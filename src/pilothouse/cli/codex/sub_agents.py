"""A thread's sub-agents, as a tree."""

import shlex
from contextlib import suppress

import click

from pilothouse.cli.codex.locating import Located, place_options
from pilothouse.cli.terminal.style import aside, program, short_id, styled
from pilothouse.client.client import Client
from pilothouse.errors import RefusedError
from pilothouse.protocol.catalog import CatalogId, SubAgent
from pilothouse.text import one_line

_COLOURS = {"running": "green", "failed": "red", "stopped": "yellow"}


async def of(client: Client, found: Located) -> list[SubAgent]:
    with suppress(RefusedError):  # An older node cannot tell, and its transcript is still of use.
        return await client.list_sub_agents(**found)
    return []


def print_tree(found: Located, catalog_id: CatalogId, agents: list[SubAgent]) -> None:
    if not agents:
        return
    click.echo(styled("Sub-agents", bold=True))
    pending = _children(agents, found["thread"], 1)
    while pending:
        depth, agent = pending.pop()
        state = styled(f"[{agent.state}]", _COLOURS.get(agent.state))
        id_ = styled(one_line(short_id(agent.thread_id)), "cyan")
        click.echo(f"{'  ' * depth}{id_}  {one_line(agent.name)} {state}")
        pending += _children(agents, agent.thread_id, depth + 1)
    words = shlex.join([catalog_id, "show", "ID", *place_options(found)])
    aside(one_line(f"Open one with: {program()} {words}"))


def _children(agents: list[SubAgent], parent: str, depth: int) -> list[tuple[int, SubAgent]]:
    """Give the oldest last, since they are taken from the end."""
    return [(depth, each) for each in reversed(agents) if each.parent_thread_id == parent]
