"""`pilothouse sessions`: what the page's Home shows."""

import click

from pilothouse.cli.arguments.naming import project_named
from pilothouse.cli.arguments.options import example, json_option, machine_option
from pilothouse.cli.arguments.remote import print_json, with_client
from pilothouse.cli.terminal.listing import session_table
from pilothouse.cli.terminal.style import aside, warn
from pilothouse.client.client import Client
from pilothouse.text import one_line


@click.command(
    epilog=example(
        "pilothouse sessions --inbox",
        "pilothouse sessions --project harbour-api --limit 100",
        "pilothouse sessions --tag urgent --json",
    )
)
@click.option("--inbox", is_flag=True, help="Only those that need you, run or are unread.")
@click.option("--pinned", is_flag=True, help="Only the pinned ones.")
@click.option("--project", metavar="NAME", help="Only those of this project.")
@machine_option(help="Only those on this machine.")
@click.option("--tag", metavar="TAG", help="Only those with this tag.")
@click.option("--limit", type=click.IntRange(1, 1000), default=30, help="Rows; 30 by default.")
@click.option("--cursor", metavar="CURSOR", help="Go on from the `nextCursor` of --json.")
@json_option
@with_client()
async def sessions(
    client: Client,
    inbox: bool,
    pinned: bool,
    project: str | None,
    host: str | None,
    tag: str | None,
    limit: int,
    cursor: str | None,
    as_json: bool,
) -> None:
    """List the sessions of all machines, with their states.

    The newest come first, and a branch stands under the session that it was made from.
    A dot marks those that are unread.
    """
    page = await client.overview(
        inbox=inbox,
        pinned=pinned,
        project=project and await project_named(client, project),
        host_id=host and await client.resolve_host(host),
        tag=tag,
        limit=limit,
        cursor=cursor,
    )
    if as_json:
        print_json(page)
        return
    if page.sessions:
        click.echo("\n".join(session_table(page)))
    else:
        click.echo("Nothing needs you, runs or is unread." if inbox else "There are no sessions.")
    for machine in page.hosts:
        if machine.error or machine.loading:
            trouble = machine.error.message if machine.error else "It is still being listed."
            warn(one_line(f"{machine.label}: {trouble}"))
    if page.next_cursor:
        aside("There are more. Raise --limit to see them.")
