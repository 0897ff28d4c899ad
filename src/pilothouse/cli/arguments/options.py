"""Options and help that many commands share."""

import os
from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from typing import Any, TypeVar

import click

from pilothouse.state import require_utf8

T = TypeVar("T")


def trimmed(path: str) -> str:
    """Spaces around a path are stray, unless a file has just that name."""
    return path if os.path.lexists(path) else path.strip() or path


class TypedPath(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(trimmed(os.fspath(value)), param, ctx)


class Renamed(click.Option):
    """Help shows the first name. The second is a former one, which scripts still use."""

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        record = super().get_help_record(ctx)
        return record and (record[0].replace(f", {self.opts[1]}", ""), record[1])

    def get_error_hint(self, ctx: click.Context | None) -> str:
        return repr(self.opts[0])


def _or_as_given_first(context: click.Context, option: click.Parameter, value: object) -> object:
    """These options mean the same before a command as after it."""
    return context.find_root().params.get(option.name or "") if value is None else value


def _existing_file(context: click.Context, option: click.Parameter, path: Path | None) -> object:
    """To go on with the defaults would drop the limits that the intended file sets."""
    if path and not context.resilient_parsing:
        require_utf8(path.absolute(), "The path given to --config")
        if not path.expanduser().exists():
            from pilothouse.config.load import ConfigError  # It is slow to import.

            raise ConfigError(f"{path} does not exist. Check the path given to --config.")
    return _or_as_given_first(context, option, path)


_config_option = partial(
    click.option,
    "--config",
    type=TypedPath(dir_okay=False, path_type=Path),
    help="The configuration file; pilothouse.json5 in the state folder by default.",
)
config_option = _config_option(callback=_existing_file)
unchecked_config_option = _config_option(callback=_or_as_given_first)
port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    callback=_or_as_given_first,
    metavar="N",
    help="The port; 0 takes any that is free.",
)
home_option = click.option(
    "--home",
    metavar="ID",
    type=lambda typed: typed.strip().lower(),
    help="The session's Codex home, if several have it.",
)
machine_option = partial(click.option, "--machine", "--host", "host", cls=Renamed, metavar="NAME")
with_changes_option = click.option(
    "--with-changes",
    is_flag=True,
    help="As --worktree, and copy the uncommitted changes there.",
)
key_argument = click.argument("key")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def together(*options: Callable[[Any], Any]) -> Callable[[T], T]:
    """Make one decorator of several options, which help lists in this order."""
    return lambda command: reduce(lambda wrapped, add: add(wrapped), reversed(options), command)


def example(*commands: str) -> str:
    title = "Examples" if len(commands) > 1 else "Example"
    return "\n".join(["\b", f"{title}:", *(f"  {command}" for command in commands)])
