"""`pilothouse usage`: each account's limits, and where the tokens went."""

import time
from typing import cast

import click

from pilothouse.cli.arguments.moments import day
from pilothouse.cli.arguments.options import example, json_option, machine_option
from pilothouse.cli.arguments.remote import print_json, with_client
from pilothouse.cli.terminal import tokens
from pilothouse.cli.terminal.style import aside, program, styled, warn
from pilothouse.client.client import Client
from pilothouse.protocol.catalog import UsageLimit
from pilothouse.protocol.search import Grouping, TokenReport
from pilothouse.text import one_line

_UNITS = (("d", 24 * 60), ("h", 60), ("m", 1))
_NEARLY_SPENT = 90
_ROWS = 31
_NONE = (
    "No limits are known. Codex gives them only with a ChatGPT login, on a machine that answers."
)


@click.command(
    epilog=example(
        "pilothouse usage",
        "pilothouse usage --by day --since 2w",
        "pilothouse usage --by project --since 2026-03-01 --until 2026-03-31 --csv",
    )
)
@click.option(
    "--by",
    type=click.Choice(["day", "project", "model", "machine", "session"], case_sensitive=False),
    help="Show tokens, grouped so.",
)
@click.option("--since", metavar="DAY", help="Tokens from this day on: 2026-03-01, 3d or 2w.")
@click.option("--until", metavar="DAY", help="Tokens up to the end of this day.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Rows a table; 31 by default.")
@click.option("--csv", "as_csv", is_flag=True, help="Print tokens as CSV.")
@machine_option(help="Only this machine's limits, by its name or its id.")
@json_option
@with_client()
async def usage(
    client: Client,
    by: str | None,
    since: str | None,
    until: str | None,
    limit: int | None,
    as_csv: bool,
    host: str | None,
    as_json: bool,
) -> None:
    """Show each login's usage limits or, with --by, the tokens.

    Tokens are counted from the sessions of every machine, in this machine's days.
    """
    if not (by or since or until or limit or as_csv):
        await _print_limits(client, host, as_json)
        return
    if host:
        raise click.UsageError("--machine goes only with limits. For tokens, use --by machine.")
    if as_csv and as_json:
        raise click.UsageError("Give --csv or --json, not both.")
    grouping = cast(Grouping, "host" if by == "machine" else by or "day")
    report = await _count_tokens(client, grouping, since, until)
    if as_json:
        print_json({"groups": report.groups, "notices": report.notices})
        return
    if as_csv:
        tokens.print_csv(report.groups)
    elif report.groups:
        click.echo("\n".join(tokens.table(report.groups, grouping, limit or _ROWS)))
    else:
        click.echo(f"No tokens were counted{' in those days' * bool(since or until)}.")
    for notice in report.notices:
        warn(one_line(notice))


async def _count_tokens(
    client: Client, by: Grouping, since: str | None, until: str | None
) -> TokenReport:
    from pilothouse.cli.arguments.zone import local_zone  # It is slow to import.

    zone = local_zone()
    report = await client.report_tokens(by, since=day(since), until=day(until), time_zone=zone)
    if not zone:
        report.notices.append("Days are the gateway's. For your own, set TZ, as to Europe/Paris.")
    return report


async def _print_limits(client: Client, host: str | None, as_json: bool) -> None:
    hosts = await client.list_usage(host_id=await client.resolve_host(host) if host else None)
    if as_json:
        print_json({"hosts": hosts})
        return
    for each in hosts:
        click.echo(styled(one_line(each.label), bold=True))
        for line in [_described(limit) for limit in each.limits] or [_NONE]:
            click.echo(f"  {line}")
    aside(f"For where the tokens went: {program()} usage --by day")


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
