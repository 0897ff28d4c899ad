"""`pilothouse chats`: listing, making and tidying chats."""

from functools import partial

import click

from pilothouse.cli.arguments.naming import chat_named, folder_on, host_named
from pilothouse.cli.arguments.options import (
    Renamed,
    TypedPath,
    example,
    home_option,
    json_option,
    machine_option,
    with_changes_option,
)
from pilothouse.cli.arguments.remote import print_done, print_json, with_client
from pilothouse.cli.chatting import background, runs
from pilothouse.cli.chatting.new_chat import AGENT, home_named
from pilothouse.cli.codex import branching, moving
from pilothouse.cli.group import LazyGroup
from pilothouse.cli.terminal import listing
from pilothouse.cli.terminal.confirming import confirm, yes_option
from pilothouse.cli.terminal.keyboard import at_terminal
from pilothouse.cli.terminal.style import aside, program, short_id
from pilothouse.client.client import Client
from pilothouse.protocol.chat import Chat, HistoryKind
from pilothouse.text import one_line, printable

_key_argument = click.argument("key")


@click.group(
    cls=LazyGroup,
    sources={
        "diff": "pilothouse.cli.files.changes:diff",
        "restore": "pilothouse.cli.files.changes:restore",
        "commit": "pilothouse.cli.files.publishing:commit",
        "merge": "pilothouse.cli.files.publishing:merge",
        "push": "pilothouse.cli.files.publishing:push",
        "pull-request": "pilothouse.cli.files.publishing:pull_request",
    },
    epilog=example("pilothouse chats list", "pilothouse chats new --cwd ."),
)
def chats() -> None:
    """List, make, review, commit, branch, hand back, archive and delete chats.

    KEY is a chat's key or the id of the session that it was made from, or a unique start or end of
    either.
    """


@chats.command(name="list", epilog=example("pilothouse chats list --search parser"))
@click.option("--search", metavar="TEXT", help="Only chats with this in their name.")
@click.option("--archived", "--hidden", cls=Renamed, is_flag=True, help="Include archived chats.")
@click.option("--limit", type=click.IntRange(1, 1000), default=50, help="Rows; 50 by default.")
@json_option
@with_client()
async def list_(
    client: Client, search: str | None, archived: bool, limit: int, as_json: bool
) -> None:
    """List chats, newest activity first."""
    found = await client.list_chats(search=search, limit=limit, include_hidden=archived)
    if as_json:
        print_json(found)
    elif found.sessions:
        click.echo("\n".join(listing.chat_table(found.sessions)))
        if found.has_more:
            aside("There are more. Raise `--limit`, or use `--search`.")
    else:
        click.echo("No name matches." if search else f"No chats. Start one with: {program()} chat")
        if not archived and (await client.list_chats(search=search, include_hidden=True)).sessions:
            aside("Add `--archived` to see the archived ones.")


@chats.command(
    epilog=example("pilothouse chats new --cwd ~/src/parser", "pilothouse chats new --home work")
)
@click.option(
    "--cwd",
    type=TypedPath(readable=False),
    metavar="FOLDER",
    help="Work here, not in the machine's default folder.",
)
@machine_option(help="Run it on this machine, not on the gateway.")
@click.option("--model", metavar="MODEL", help="One of the models that Codex lists.")
@click.option(
    "--home",
    metavar="HOME",
    help="`user` for your own Codex, a Codex home's id, or `agent` for a separate Codex, which is "
    "the default.",
)
@click.option(
    "--worktree",
    is_flag=True,
    help="Work in a new Git worktree of the repository at --cwd, or in the current folder.",
)
@with_changes_option
@json_option
@with_client()
async def new(
    client: Client,
    cwd: str | None,
    host: str | None,
    model: str | None,
    home: str | None,
    worktree: bool,
    with_changes: bool,
    as_json: bool,
) -> None:
    """Make a chat, and print its key."""
    host_id = await host_named(client, host)
    worktree |= with_changes
    folder = (folder_on(host_id, cwd or "") or None) if cwd or worktree else None
    place = await home_named(client, host_id, home or AGENT)
    key = await client.create_chat(
        cwd=folder,
        model=model or None,
        host_id=host_id,
        worktree=worktree,
        with_changes=with_changes,
        **place,
    )
    if as_json:
        print_json({"key": key})
    else:
        click.echo(printable(key))
        for message in (await client.history(key)).messages if worktree else ():
            aside(one_line(message.text))
        aside(f"Talk to it with: {program()} chat {short_id(key)}")


@chats.command(epilog=example('pilothouse chats rename 7c41d2be "Parser rewrite"'))
@_key_argument
@home_option
@click.argument("words", nargs=-1, required=True, metavar="NAME")
@json_option
@with_client()
async def rename(
    client: Client, key: str, home: str | None, words: tuple[str, ...], as_json: bool
) -> None:
    """Rename a chat. An empty NAME gives it its own name back."""
    key = (await chat_named(client, key, home)).key
    await client.rename_chat(key, " ".join(words))
    print_done(f"Its name is now: {one_line((await client.get_chat(key)).display_name)}", as_json)


@chats.command(epilog=example("pilothouse chats archive 7c41d2be"))
@_key_argument
@home_option
@json_option
@with_client()
async def archive(client: Client, key: str, home: str | None, as_json: bool) -> None:
    """Take a chat out of the lists, until you restore it.

    Its work is not stopped, and its session in Codex is not archived.
    """
    await _set_archived(client, key, home, as_json, archived=True)


@chats.command(epilog=example("pilothouse chats unarchive 7c41d2be"))
@_key_argument
@home_option
@json_option
@with_client()
async def unarchive(client: Client, key: str, home: str | None, as_json: bool) -> None:
    """Restore an archived chat."""
    await _set_archived(client, key, home, as_json, archived=False)


@chats.command(hidden=True, epilog=example("pilothouse chats hide 7c41d2be"))
@_key_argument
@home_option
@click.option("--undo", is_flag=True, help="Restore it.")
@json_option
@with_client()
async def hide(client: Client, key: str, home: str | None, undo: bool, as_json: bool) -> None:
    """The former name of `archive` and, with --undo, of `unarchive`."""
    await _set_archived(client, key, home, as_json, archived=not undo)


async def _set_archived(
    client: Client, key: str, home: str | None, as_json: bool, *, archived: bool
) -> None:
    key = (await chat_named(client, key, home)).key
    await client.hide_chat(key, hidden=archived)
    undo = f"{program()} chats unarchive {short_id(key)}"
    print_done(f"Archived. To restore it: {undo}" if archived else "Restored.", as_json)


@chats.command(epilog=example("pilothouse chats turns 7c41d2be"))
@_key_argument
@home_option
@json_option
@with_client()
async def turns(client: Client, key: str, home: str | None, as_json: bool) -> None:
    """List a chat's turns, for `branch`, `diff` and `restore`."""
    key = (await chat_named(client, key, home)).key
    prompts = await runs.prompts_of(client, key)
    if as_json:
        numbered = enumerate(prompts, start=1)
        print_json(
            {"turns": [{"number": n, "runId": m.run_id, "message": m.text} for n, m in numbered]}
        )
    elif prompts:
        click.echo("\n".join(listing.prompt_table(prompts, await runs.files_changed(client, key))))
    else:
        click.echo("It has taken no turn yet.")


@chats.command(
    epilog=example(
        "pilothouse chats branch 7c41d2be --worktree",
        "pilothouse chats branch 7c41d2be --to Server",
        'pilothouse chats branch 7c41d2be --before last "Use a table instead"',
    )
)
@_key_argument
@click.argument("words", nargs=-1, metavar="[MESSAGE]")
@click.option(
    "--before",
    metavar="TURN",
    help="Leave out this turn and all after it: `last`, or a number or a run from `chats turns`.",
)
@click.option(
    "--cwd",
    type=TypedPath(readable=False),
    metavar="FOLDER",
    help="Work here, not in the chat's folder. With --worktree, make it here.",
)
@click.option("--worktree", is_flag=True, help="Work in a new Git worktree.")
@with_changes_option
@moving.options
@branching.options
@home_option
@json_option
@with_client()
async def branch(
    client: Client,
    key: str,
    words: tuple[str, ...],
    before: str | None,
    cwd: str | None,
    worktree: bool,
    with_changes: bool,
    to: str | None,
    dry_run: bool,
    model: str | None,
    provider: str | None,
    history: HistoryKind | None,
    home: str | None,
    as_json: bool,
) -> None:
    """Make a new chat from a chat, and print its key.

    With MESSAGE it takes a turn there instead, as `pilothouse chat` does. So `--before` and a
    MESSAGE edit an earlier message and send it again. The first chat stays as it is.
    """
    if words and not "".join(words).strip():
        raise click.UsageError("The MESSAGE is empty. Write something, or leave it out.")
    parent = await chat_named(client, key, home)
    to_host_id = await moving.destination(client, to, dry_run=dry_run)
    run_id = None if before is None else await runs.run_named(client, parent.key, before)
    fork = partial(
        client.branch_chat,
        parent.key,
        before_run=run_id,
        worktree=worktree or with_changes,
        with_changes=with_changes,
    )
    folder = folder_on(to_host_id or parent.host_id, cwd) if cwd else None
    choices = branching.choices(to_host_id, folder, model, provider, history)
    if to_host_id:
        origin = {"session_key": parent.key, "before_run_id": run_id}
        chat, notices = await moving.make(
            client, fork, choices, origin=origin, dry_run=dry_run, as_json=as_json
        )
    else:
        chat, notices = await branching.make(client, fork, choices, as_json=as_json)
    if as_json and not words:
        branching.print_as_json(chat, notices)
        return
    if not words:
        click.echo(printable(chat.key))
    for text in notices:
        aside(one_line(text))
    aside(f"Talk to the branch with: {program()} chat {short_id(chat.key)}")
    if words:
        from pilothouse.cli.chatting.one_turn import take_one_turn  # No other here needs it.

        await take_one_turn(client, chat, " ".join(words), as_json=as_json)


@chats.command(epilog=example("pilothouse chats move 7c41d2be ~/src/parser"))
@_key_argument
@click.argument("folder", type=TypedPath(readable=False))
@home_option
@json_option
@with_client()
async def move(client: Client, key: str, folder: str, home: str | None, as_json: bool) -> None:
    """Have a chat work in another folder, and keep its turns.

    This is for a project that was renamed or moved. It moves no files. To go on at another machine,
    use `chats branch --to`.
    """
    if not folder:
        raise click.UsageError("FOLDER is empty. Give the folder to work in.")
    chat = await chat_named(client, key, home)
    await client.move_chat(chat.key, folder_on(chat.host_id, folder))
    print_done(f"It now works in {one_line((await client.get_chat(chat.key)).cwd)}.", as_json)


@chats.command(
    name="background",
    epilog=example(
        "pilothouse chats background 7c41d2be", "pilothouse chats background 7c41d2be --stop all"
    ),
)
@_key_argument
@click.option(
    "--stop", metavar="ID", help="End a command, stop a sub-agent or pause a goal, or `all`."
)
@home_option
@json_option
@with_client()
async def background_(
    client: Client, key: str, stop: str | None, home: str | None, as_json: bool
) -> None:
    """List or stop a chat's commands, sub-agents and goal."""
    key = (await chat_named(client, key, home)).key
    alive = await client.list_background(key)
    for work in [] if stop is None else background.named(alive, stop):
        if work in alive:  # It may have ended with the one before.
            alive = await client.stop_background(key, work.id)
        aside(f"Stopped the {background.described(work)}")
    if as_json:
        print_json({"background": alive})
    else:
        click.echo("\n".join(background.table(alive)) or "Nothing is alive in it.")


@chats.command(epilog=example("pilothouse chats release 7c41d2be"))
@_key_argument
@home_option
@yes_option
@json_option
@with_client()
async def release(client: Client, key: str, home: str | None, yes: bool, as_json: bool) -> None:
    """Hand a chat back, and print its `codex resume` command.

    That ends its background commands, sub-agents and goal. Turns that you take there appear in
    the chat. Quit that Codex to go on here.
    """
    key = (await chat_named(client, key, home)).key
    if at_terminal() and not yes and (alive := await client.list_background(key)):
        background.show("Handing it back ends:", alive)
        await confirm("Hand it back?", yes=yes)
    released = await client.release_chat(key)
    if as_json:
        print_json(released)
    else:
        background.show("Ended:", released.ended)
        aside(f"The session is handed back. On {one_line(released.host_label)}, run:")
        click.echo(printable(released.command))


@chats.command(epilog=example("pilothouse chats delete 7c41d2be"))
@_key_argument
@home_option
@yes_option
@json_option
@with_client()
async def delete(client: Client, key: str, home: str | None, yes: bool, as_json: bool) -> None:
    """Delete a chat and its messages, for good.

    Your sessions in Codex stay as they are. So a chat that is stored in Codex can be deleted only
    if it never started, or once its session there is archived or gone.
    """
    chat = await chat_named(client, key, home)
    if chat.model_locked:
        await _confirm_deletion(chat, "Your sessions in Codex stay as they are.", yes=yes)
        await client.discard_chat(chat.key)
    else:
        also = "All that Pilothouse stores of it goes, even turns taken in a terminal."
        await _confirm_deletion(chat, also, yes=yes)
        await client.delete_chat(chat.key)
    print_done("Deleted.", as_json)


@chats.command(hidden=True, epilog=example("pilothouse chats discard 7c41d2be"))
@_key_argument
@home_option
@yes_option
@json_option
@with_client()
async def discard(client: Client, key: str, home: str | None, yes: bool, as_json: bool) -> None:
    """As `delete`, but only for a chat that is stored in Codex."""
    chat = await chat_named(client, key, home)
    await _confirm_deletion(chat, yes=yes)
    await client.discard_chat(chat.key)
    print_done("Deleted.", as_json)


async def _confirm_deletion(chat: Chat, effect: str = "", *, yes: bool) -> None:
    effect += " Its worktree goes too, unless that holds work." * chat.in_worktree
    await confirm(f'Delete "{chat.display_name}" and its messages for good?', effect, yes=yes)
