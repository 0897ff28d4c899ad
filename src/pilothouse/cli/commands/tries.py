"""`pilothouse try` and `pilothouse tries`: one prompt several ways, compared, and one kept."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from pilothouse.cli.arguments.images import read_images
from pilothouse.cli.arguments.naming import folder_on, host_named
from pilothouse.cli.arguments.options import TypedPath, example, json_option, machine_option
from pilothouse.cli.arguments.remote import print_json, with_client
from pilothouse.cli.chatting.new_chat import AGENT, home_named
from pilothouse.cli.codex.locating import chat_or_thread, locate_to_act
from pilothouse.cli.terminal import comparisons
from pilothouse.cli.terminal.confirming import confirm, yes_option
from pilothouse.cli.terminal.diffs import diff_text
from pilothouse.cli.terminal.style import aside, program, short_id
from pilothouse.cli.waiting.sessions import next_news
from pilothouse.client.client import Client
from pilothouse.errors import RefusedError
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.tries import FEWEST_WAYS, MOST_WAYS, Comparison, WaySetting

_SLOW_MS = 600_000  # Each worktree is a checkout.

_id_argument = click.argument("comparison", metavar="ID")
_wait_option = click.option(
    "--wait", is_flag=True, help="First wait until every way has ended, or one needs you."
)


def _setting(typed: str) -> WaySetting:
    """The last colon divides them, since a model's name may have one of its own."""
    model, effort = typed.rsplit(":", 1) if ":" in typed else (typed, "")
    return WaySetting(model.strip() or None, effort.strip() or None)


@click.command(
    name="try",
    epilog=example(
        'pilothouse try "Make the parser faster" --ways 3',
        'pilothouse try "Fix the flaky test" --from 7c41d2be --way :low --way :high --wait',
    ),
)
@click.argument("words", nargs=-1, required=True, metavar="PROMPT")
@click.option(
    "--way",
    "settings",
    multiple=True,
    type=_setting,
    metavar="MODEL:EFFORT",
    help="One way. Either part can be left out, as in `:high`.",
)
@click.option(
    "--ways",
    "count",
    type=click.IntRange(FEWEST_WAYS, MOST_WAYS),
    metavar="N",
    help="How many in all. Those that no `--way` names have the usual model and effort.",
)
@click.option("--from", "session", metavar="SESSION", help="Branch this session or chat.")
@click.option(
    "--cwd",
    type=TypedPath(readable=False),
    metavar="FOLDER",
    help="Start new chats from this folder, not from the current one.",
)
@click.option("--with-changes", is_flag=True, help="Bring the uncommitted changes along.")
@click.option(
    "--image",
    "images",
    multiple=True,
    type=TypedPath(exists=True, dir_okay=False, path_type=Path),
    help="Attach an image.",
)
@click.option("--provider", metavar="NAME", help="The model provider of the branches.")
@machine_option(help="Run them on this machine, not on the gateway.")
@click.option(
    "--home",
    metavar="HOME",
    help="For new chats, `user` for your own Codex, a Codex home's id, or `agent` for a separate "
    "Codex. It is your own, unless a way names a model. With `--from`, the session's Codex home.",
)
@click.option("--idempotency-key", metavar="KEY", help="A repeat with this key starts nothing.")
@_wait_option
@json_option
@with_client(_SLOW_MS)
async def start(
    client: Client,
    words: tuple[str, ...],
    settings: tuple[WaySetting, ...],
    count: int | None,
    session: str | None,
    cwd: str | None,
    images: tuple[Path, ...],
    host: str | None,
    home: str | None,
    wait: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Try one prompt up to five ways, each in its own worktree.

    It prints the id of their comparison. A PROMPT of `-` is read from standard input.
    """
    ways = [*settings, *[WaySetting()] * ((count or 0) - len(settings))]
    if not FEWEST_WAYS <= len(ways) <= (count or MOST_WAYS):
        raise click.UsageError(
            f"Give `--way` {FEWEST_WAYS} to {MOST_WAYS} times, or say how many with `--ways`."
        )
    if session and cwd:
        raise click.UsageError("Give either `--from` or `--cwd`.")
    if not (message := _piped() if words == ("-",) else " ".join(words)).strip():
        raise click.UsageError("The prompt is empty.")
    if session:
        options |= await _session(client, session, host, home)
    else:
        options |= await _folder(client, cwd, host, home, ways)
    started = await client.start_tries(message, ways, images=read_images(images), **options)
    if session and not options["with_changes"]:
        aside("The ways lack any work that is not committed. `--with-changes` brings that along.")
    if wait:
        aside(f"Started {len(started.ways)} ways as {short_id(started.id)}. Waiting for them.")
        await _show(client, started.id, wait=True, diff=False, as_json=as_json)
    elif as_json:
        print_json(started)
    else:
        click.echo(started.id)
        aside(f"Compare them with: {program()} tries compare {short_id(started.id)} --wait")


@click.group(
    invoke_without_command=True,
    epilog=example("pilothouse tries compare 3fa81c07 --diff", "pilothouse tries keep 3fa81c07 2"),
)
@click.pass_context
def tries(context: click.Context) -> None:
    """Compare the ways that `pilothouse try` started, and keep one."""
    if context.invoked_subcommand is None:
        context.invoke(list_tries)


@tries.command(name="list", epilog=example("pilothouse tries list"))
@json_option
@with_client()
async def list_tries(client: Client, as_json: bool) -> None:
    """List the comparisons, the newest first."""
    found = await client.list_tries()
    if as_json:
        print_json({"comparisons": found})
    elif found:
        click.echo("\n".join(comparisons.table(found)))
    else:
        click.echo(f'Nothing has been tried yet. Run: {program()} try "PROMPT" --ways 3')


@tries.command(epilog=example("pilothouse tries compare 3fa81c07 --wait --diff"))
@_id_argument
@click.option("--diff", is_flag=True, help="Show each way's diff too.")
@_wait_option
@json_option
@with_client()
async def compare(client: Client, comparison: str, diff: bool, wait: bool, as_json: bool) -> None:
    """Show each way's state, tokens, time, reply and changed files."""
    await _show(client, comparison, wait=wait, diff=diff, as_json=as_json)


@tries.command(epilog=example("pilothouse tries keep 3fa81c07 2"))
@_id_argument
@click.argument("way", type=click.IntRange(1, MOST_WAYS))
@yes_option
@json_option
@with_client(_SLOW_MS)
async def keep(client: Client, comparison: str, way: int, yes: bool, as_json: bool) -> None:
    """Keep the way with this number, and clear the others away."""
    await _keep(client, comparison, way, yes, as_json)


@tries.command(epilog=example("pilothouse tries clear 3fa81c07"))
@_id_argument
@yes_option
@json_option
@with_client(_SLOW_MS)
async def clear(client: Client, comparison: str, yes: bool, as_json: bool) -> None:
    """Keep none of the ways, and clear them all away."""
    await _keep(client, comparison, None, yes, as_json)


def _piped() -> str:
    try:
        with open(0, encoding="utf-8-sig", closefd=False) as piped:
            return piped.read()
    except UnicodeDecodeError:
        raise click.UsageError("The prompt is not UTF-8 text. Save it as UTF-8.") from None


async def _session(client: Client, name: str, host: str | None, home: str | None) -> dict[str, Any]:
    home = home and home.strip().lower()
    if isinstance(found := await chat_or_thread(client, name, host, home), str):
        return {"key": found}
    return {**await locate_to_act(client, found["thread"], host, home)}


async def _folder(
    client: Client, cwd: str | None, host: str | None, home: str | None, ways: list[WaySetting]
) -> dict[str, Any]:
    host_id = await host_named(client, host)
    if not cwd and host_id != LOCAL_HOST_ID:
        raise click.UsageError("Name a folder on that machine with `--cwd`.")
    if not (home or any(way.model for way in ways)):
        with suppress(RefusedError):  # Chats in the user's own Codex may be off.
            home = (await client.list_models(host_id=host_id, home="user")).home
    place = await home_named(client, host_id, home or AGENT)
    return {"host_id": host_id, "cwd": folder_on(host_id, cwd or "."), **place}


async def _show(client: Client, name: str, *, wait: bool, diff: bool, as_json: bool) -> None:
    if wait:
        await _settled(client, name)
    found = await client.compare_tries(name)
    if as_json:
        print_json(found)
        return
    click.echo("\n".join(comparisons.summary(found)))
    for way in found.ways:
        click.echo("\n".join(["", *comparisons.details(way)]))
        for file in way.changes.files if way.changes else ():
            click.echo(file.described)
            offset = 0 if diff and not file.binary else None
            while offset is not None:
                page = await client.get_diff(way.session_key, file.path, offset=offset)
                click.echo(diff_text(page), nl=False)
                offset = page.next_offset
    _advise(found)


async def _settled(client: Client, name: str) -> None:
    async with client.events() as events:
        while True:
            found = await client.compare_tries(name, changes=False)
            states = {way.state for way in found.ways}
            if "needsYou" in states or "running" not in states:
                return
            await next_news(events, _may_change_a_state)


def _may_change_a_state(event: str, _: object) -> bool:
    return event == "sessions.changed" or event.endswith(".requested")


async def _keep(client: Client, name: str, way: int | None, yes: bool, as_json: bool) -> None:
    found = await client.compare_tries(name, changes=False)
    if found.stage == "open":
        await confirm(
            f"Keep way {way}?" if way else "Clear them all away?",
            f"{'The other' if way else 'All'} ways are stopped, and their worktrees are removed, "
            "with a snapshot of their work left in the repository. Their chats are deleted or, if "
            "Codex stores them, archived.",
            yes=yes,
        )
    found = await client.keep_way(found.id, way)
    if as_json:
        print_json(found)
        return
    for each in found.ways:
        click.echo("\n".join(comparisons.outcome(each)))
    _advise(found)


def _advise(found: Comparison) -> None:
    id_ = short_id(found.id)
    if found.stage == "open":
        aside(f"\nKeep one with: {program()} tries keep {id_} NUMBER")
    elif found.stage != "closed":
        rest = f"keep {id_} {found.kept}" if found.kept else f"clear {id_}"
        aside(f"\nIt is still {found.stage}. If that was cut short, run: {program()} tries {rest}")
    elif found.kept:
        key = short_id(found.ways[found.kept - 1].session_key)
        aside(f"\nCommit its work with: {program()} chats commit {key} -m MESSAGE")
