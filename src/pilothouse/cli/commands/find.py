"""`pilothouse find`: one search over every session on every machine."""

import shlex

import click
from msgspec.structs import replace

from pilothouse.cli.arguments.options import example, json_option
from pilothouse.cli.arguments.remote import print_json, with_client
from pilothouse.cli.codex import hosts
from pilothouse.cli.searching import results
from pilothouse.cli.searching.search import MOST_AT_ONCE, Search, checked, merged
from pilothouse.cli.terminal.style import aside, program, warn
from pilothouse.client.client import Client
from pilothouse.protocol.catalog import Host
from pilothouse.text import one_line

_FOR_A_READER, _FOR_A_SCRIPT = 10, 20


@click.command(
    epilog=example(
        "pilothouse find alembic UndefinedColumn",
        """pilothouse find '"daylight saving"' project:tide-tables after:2026-03-01""",
        "pilothouse find in:command -- --force",
    )
)
@click.argument("query", nargs=-1, required=True)
@hosts.only_option
@click.option(
    "--limit",
    type=click.IntRange(1, MOST_AT_ONCE),
    metavar="N",
    help=f"Results a page; {_FOR_A_READER} by default. With --json, {_FOR_A_SCRIPT} of each "
    "machine.",
)
@click.option("--page", type=click.IntRange(1), default=1, metavar="N", help="A later page.")
@hosts.cursor_option
@click.option("--no-wait", is_flag=True, help="Do not wait for a machine that is still indexing.")
@json_option
@with_client(timeout_ms=75_000)
async def find(
    client: Client,
    query: tuple[str, ...],
    host: str | None,
    limit: int | None,
    page: int,
    cursor: str | None,
    no_wait: bool,
    as_json: bool,
) -> None:
    """Search all that was said and done, on every machine.

    It looks in titles, prompts, replies, plans, commands, their output and patches. QUERY is
    words in any order, and "a phrase" has double quotes, which your shell must pass on. Put --
    before a word that starts with a dash. These narrow it:

    \b
      in:prompt  in:reply  in:command  in:output  in:file  is:archived  agent:NAME
      project:NAME  machine:NAME  model:NAME  before:2026-03-01  after:2026-03-01
    """
    text = checked(" ".join(query))
    size = limit or (_FOR_A_SCRIPT if as_json else _FOR_A_READER)
    start, end = (page - 1) * size, page * size
    search = Search(client, text, end, await hosts.chosen(client, host, cursor), cursor)
    answers = await search.run(wait=not no_wait)
    if as_json:
        print_json({"hosts": [replace(each, sessions=each.sessions[start:]) for each in answers]})
    else:
        given = {"--machine": host, "--cursor": cursor, "--limit": limit, "--page": page + 1}
        onward = [str(word) for option in given.items() if option[1] for word in option]
        _print_page(answers, text, slice(start, end), onward)
    if search.is_interrupted:
        raise click.Abort


def _print_page(answers: list[Host], query: str, page: slice, onward: list[str]) -> None:
    found = merged(answers)
    if shown := found[page]:
        click.echo("\n\n".join("\n".join(results.lines(each, query)) for each in shown))
    elif not answers:
        click.echo(f"No machine fits that filter. `{program()} nodes list` names them.")
    else:
        hosts.require_an_answer(answers)
        click.echo("There are no more results." if found else "No session has that.")
    gaps = [one_line(gap) for host in answers for gap in results.gaps(host)]
    has_more = len(found) > page.stop or any(host.next_cursor for host in answers)
    if shown and (gaps or has_more):
        click.echo(err=True)
    for gap in gaps:
        warn(gap)
    if has_more:
        operand = "-- " * query.startswith("-") + results.quoted(query)
        aside(f"More: {program()} find {one_line(shlex.join(onward))} {operand}")
