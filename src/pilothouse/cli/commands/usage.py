"""`pilothouse usage`: how much of each account's limits is used."""

import time

import click

from pilothouse.cli.arguments.options import example, json_option
from pilothouse.cli.arguments.remote import print_json, with_client
from pilothouse.cli.terminal.style import styled
from pilothouse.client.client import Client
from pilothouse.protocol.catalog import UsageLimit
from pilothouse.text import one_line

_UNITS = (("d", 24 * 60), ("h", 60), ("m", 1))
_NEARLY_SPENT = 90
_NONE = "No limits are known. Codex gives them only with a ChatGPT login, on a host that answers."


@click.command(epilog=example("pilothouse usage", "pilothouse usage --host Server"))
@click.option("--host", metavar="ID", help="Only this host, by its id or its name.")
@json_option
@with_client()
async def usage(client: Client, host: str | None, as_json: bool) -> None:
    """Show the usage limits of each host's logins, and when they reset."""
    hosts = await client.list_usage(host_id=await client.resolve_host(host) if host else None)
    if as_json:
        print_json({"hosts": hosts})
        return
    for each in hosts:
        click.echo(styled(one_line(each.label), bold=True))
        for line in [_described(limit) for limit in each.limits] or [_NONE]:
            click.echo(f"  {line}")


def _described(limit: UsageLimit) -> str:
    window = f", {_span(limit.window_minutes)} window" if limit.window_minutes else ""
    home = f"{one_line(limit.home)} · " if limit.home else ""
    words = f"{home}{one_line(limit.name)}{window}: {limit.used_percent:.0f}% used"
    if limit.resets_at:
        minutes = (limit.resets_at - int(time.time())) // 60
        words += f", resets in {_span(minutes)}" if minutes > 0 else ", resets now"
    return styled(words, "red") if limit.used_percent >= _NEARLY_SPENT else words


def _span(minutes: int) -> str:
    parts = []
    for unit, size in _UNITS:
        count, minutes = divmod(minutes, size)
        parts += [f"{count}{unit}"] * bool(count)
    return " ".join(parts[:2])
