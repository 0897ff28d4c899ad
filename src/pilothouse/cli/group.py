"""Groups that import only the command that was asked for."""

from collections.abc import Iterable, Mapping
from pkgutil import iter_modules, resolve_name
from types import ModuleType
from typing import Any

import click


def one_a_module(package: ModuleType) -> dict[str, str]:
    """Give the sources of a package in which each module has the command of its own name."""
    names = (each.name for each in iter_modules(package.__path__))
    return {name: f"{package.__name__}.{name}:{name}" for name in names}


def from_modules(functions: Mapping[str, Iterable[str]]) -> dict[str, str]:
    """Give the sources of these modules' functions. `list_` is the command `list`."""
    return {
        name.rstrip("_").replace("_", "-"): f"{module}:{name}"
        for module, names in functions.items()
        for name in names
    }


class LazyGroup(click.Group):
    """`sources` has `module:attribute` for each command's name."""

    def __init__(self, *arguments: Any, sources: Mapping[str, str], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._sources = sources

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *self._sources})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        names = self.list_commands(ctx)
        # After a misspelling, click suggests from the commands that it has.
        for name in [cmd_name] if cmd_name in names else names:
            if name not in self.commands:
                self.add_command(resolve_name(self._sources[name]))
        return super().get_command(ctx, cmd_name)
