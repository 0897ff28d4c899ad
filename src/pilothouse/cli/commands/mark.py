"""`pilothouse mark`: name, pin and tag a session, or say whether it was read."""

from functools import partial

import click

from pilothouse.cli.arguments.options import example, home_option, json_option
from pilothouse.cli.arguments.remote import print_json, with_client
from pilothouse.cli.codex.locating import chat_or_thread, host_option
from pilothouse.client.client import Client
from pilothouse.protocol.overview import Session, as_tag
from pilothouse.text import one_line


@click.command(
    epilog=example(
        "pilothouse mark 5e1f09ac --name 'Paging for berths' --pin",
        "pilothouse mark 5e1f09ac --tag urgent --untag later",
        "pilothouse mark --all-read",
    )
)
@click.argument("session", required=False)
@click.option("--name", help="Rename it.")
@click.option("--pin/--unpin", "pinned", default=None, help="Pin it, or take its pin away.")
@click.option("--tag", "added", multiple=True, metavar="TAG", help="Add a tag. It can be repeated.")
@click.option("--untag", "removed", multiple=True, metavar="TAG", help="Take a tag away.")
@click.option("--unread/--read", default=None, help="Mark it as unread, or as read.")
@click.option("--all-read", is_flag=True, help="Mark every session as read.")
@host_option
@home_option
@json_option
@with_client()
async def mark(
    client: Client,
    session: str | None,
    name: str | None,
    pinned: bool | None,
    added: tuple[str, ...],
    removed: tuple[str, ...],
    unread: bool | None,
    all_read: bool,
    host: str | None,
    home: str | None,
    as_json: bool,
) -> None:
    """Rename, pin or tag a session, or mark it as read.

    SESSION is an id from `pilothouse sessions`. The name and the pin of a Codex session are set
    in Codex, so that its other clients show them too.
    """
    if all_read == bool(session):
        raise click.UsageError("Give either a SESSION or --all-read.")
    if not session:
        await client.mark_all_read()
        print_json({"ok": True}) if as_json else click.echo("Every session is now read.")
        return
    found = await chat_or_thread(client, session, host, home)
    if isinstance(found, str):
        get, change = partial(client.chat_session, found), partial(client.mark_chat, found)
    else:
        get, change = partial(client.thread_session, **found), partial(client.mark_thread, **found)
    tags = None
    if added or removed:
        kept = [tag for tag in (await get()).tags if tag not in map(as_tag, removed)]
        tags = [*kept, *added]
    await change(name=name, pinned=pinned, unread=unread, tags=tags)
    marked = await get()
    print_json(marked) if as_json else click.echo(_described(marked))


def _described(session: Session) -> str:
    marks = ["unread" if session.unread else "read", *["pinned"] * session.pinned]
    marks += (f"#{tag}" for tag in session.tags)
    return one_line(f"{session.name or '(untitled)'}: {', '.join(marks)}")
