"""Options and help that many commands share."""

from pathlib import Path

import click


def _or_as_given_first(context: click.Context, option: click.Parameter, value: object) -> object:
    """These options mean the same before a command as after it."""
    return context.find_root().params.get(option.name or "") if value is None else value


config_option = click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_or_as_given_first,
    help="The configuration file; pilothouse.json5 in the state folder by default.",
)
port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    callback=_or_as_given_first,
    metavar="N",
    help="The port; 0 takes any that is free.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def example(*commands: str) -> str:
    title = "Examples" if len(commands) > 1 else "Example"
    return "\n".join(["\b", f"{title}:", *(f"  {command}" for command in commands)])
