"""`pilothouse worktrees`: listing and deleting the Git worktrees of chats."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

import click

from pilothouse.cli.arguments.naming import folder_on
from pilothouse.cli.arguments.options import example, json_option, machine_option, trimmed
from pilothouse.cli.arguments.remote import print_json, with_client
from pilothouse.cli.terminal.confirming import confirm, yes_option
from pilothouse.cli.terminal.listing import grid
from pilothouse.cli.terminal.style import aside, program, short_id, styled, warn
from pilothouse.cli.terminal.tidying import size
from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.worktrees import RemovedWorktree, Worktree, Worktrees
from pilothouse.text import one_line, one_safe_line

_machine_option = machine_option(help="Only those on this machine.")
_LOST = "Files that Git ignores go too. Chats there stay, and must be moved to go on."


class _ListingGroup(click.Group):
    """With no command it lists, and takes the options of that."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_bare = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        return super().parse_args(ctx, ["list", *args] if is_bare else args)


@click.group(
    cls=_ListingGroup, epilog=example("pilothouse worktrees", "pilothouse worktrees clear")
)
def worktrees() -> None:
    """List and delete the Git worktrees that were made for chats."""


@worktrees.command(name="list", epilog=example("pilothouse worktrees list"))
@_machine_option
@json_option
@with_client()
async def list_(client: Client, host: str | None, as_json: bool) -> None:
    """List the worktrees, the largest first, and say which hold work."""
    found = await _listed(client, host)
    if as_json:
        print_json(found)
        return
    click.echo("\n".join(_table(found.worktrees)) if found.worktrees else "No worktrees.")
    for each in found.worktrees:
        if each.problem:
            warn(one_line(f"{each.path}: {each.problem}"))
    if any(map(_is_spare, found.worktrees)):
        aside(f"Delete all that hold no work with: {program()} worktrees clear")


@worktrees.command(epilog=example("pilothouse worktrees remove 3fa9c1d0 --force"))
@click.argument("name", metavar="WORKTREE")
@click.option("--force", is_flag=True, help="Even if it holds work, which is kept as a commit.")
@_machine_option
@yes_option
@json_option
@with_client()
async def remove(
    client: Client, name: str, force: bool, host: str | None, yes: bool, as_json: bool
) -> None:
    """Delete a worktree and its Git branch.

    WORKTREE is its id, its path or its branch, or its chat's key.
    """
    chosen = _named((await _listed(client, host)).worktrees, trimmed(name))
    if force or not chosen.has_work:
        await confirm(f"Delete {chosen.path} and its branch?", _LOST, yes=yes)
    try:
        removed = await client.remove_worktree(chosen.path, host_id=chosen.host_id, force=force)
    except RefusedError as error:
        if error.reason != Reason.WORKTREE_HAS_WORK:
            raise
        again = f"{program()} worktrees remove {shlex.quote(name)} --force"
        raise RefusedError(error.reason, f"{error} For that: {again}", error.details) from None
    if as_json:
        print_json(removed)
    else:
        _tell(chosen, removed)


@worktrees.command(epilog=example("pilothouse worktrees clear"))
@_machine_option
@yes_option
@json_option
@with_client()
async def clear(client: Client, host: str | None, yes: bool, as_json: bool) -> None:
    """Delete every worktree that holds no work, with its Git branch."""
    spare = list(filter(_is_spare, (await _listed(client, host)).worktrees))
    if spare:
        click.echo("\n".join(_table(spare)), err=True)
        await confirm("Delete these and their branches?", _LOST, yes=yes)
    elif not as_json:
        click.echo("There is none to delete.")
    gone = []
    for each in spare:
        try:
            removed = await client.remove_worktree(each.path, host_id=each.host_id)
        except RefusedError as error:
            warn(one_line(f"{each.path} stays. {error}"))
            continue
        gone.append(each)
        if not as_json:
            _tell(each, removed)
    if as_json:
        print_json({"removed": gone})
    if gone != spare:
        raise click.exceptions.Exit(1)


async def _listed(client: Client, host: str | None) -> Worktrees:
    found = await client.list_worktrees(host_id=await client.resolve_host(host) if host else None)
    for text in found.notices:
        warn(one_line(text))
    return found


def _is_spare(worktree: Worktree) -> bool:
    return not (worktree.has_work or worktree.busy)


def _named(among: Sequence[Worktree], typed: str) -> Worktree:
    def fits(each: Worktree) -> bool:
        key, folder = each.session_key or "", PureWindowsPath(each.path).name
        names = _id(each), each.branch, folder.lower(), key, short_id(key)
        paths = typed.rstrip("/"), str(Path(folder_on(each.host_id, typed)).resolve())
        return typed.lower() in names or each.path in paths

    found = list(filter(fits, among)) if typed else []
    if len(found) > 1:
        raise RefusedError(Reason.AMBIGUOUS_ID, "Several worktrees match. Give the id of one.")
    if not found:
        words = f"There is no such worktree. `{program()} worktrees list` shows them."
        raise RefusedError(Reason.NOT_FOUND, words)
    return found[0]


def _id(worktree: Worktree) -> str:
    return short_id(worktree.branch or worktree.path)


def _table(shown: Sequence[Worktree]) -> Iterator[str]:
    columns = {
        "ID": [_id(each) for each in shown],
        "STATE": ["in use" if each.busy else each.state for each in shown],
        "SIZE": [">" * each.is_larger + size(each.bytes) for each in shown],
        "CHAT": [short_id(each.session_key or "-") for each in shown],
        "MACHINE": [each.host_label for each in shown],
    }
    if all(each.host_id == LOCAL_HOST_ID for each in shown):
        del columns["MACHINE"]
    heading, lines, _ = grid(columns)
    yield styled(f"{heading}PATH", dim=True)
    for line, each in zip(lines, shown, strict=True):
        yield line + one_safe_line(each.path)


def _tell(worktree: Worktree, removed: RemovedWorktree) -> None:
    click.echo("\n".join(map(one_safe_line, [f"Deleted {worktree.path}.", *removed.notices])))
