"""The root group, which imports only the command that was asked for."""

from importlib import import_module
from pkgutil import iter_modules

import click

from pilothouse.cli import commands


class RootGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *(each.name for each in iter_modules(commands.__path__))})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        names = self.list_commands(ctx)
        # After a misspelling, click suggests from the commands that it has.
        for name in [cmd_name] if cmd_name in names else names:
            if name not in self.commands:
                self.add_command(getattr(import_module(f"{commands.__name__}.{name}"), name))
        return super().get_command(ctx, cmd_name)
