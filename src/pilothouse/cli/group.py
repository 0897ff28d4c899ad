"""The root group, which imports only the command that was asked for."""

from importlib import import_module

import click

_MODULES = {
    "audit": "admin.audit",
    "away": "admin.away",
    "backup": "admin.backup",
    "chat": "chatting.chat",
    "chats": "chatting.chats",
    "codex": "codex",
    "devices": "admin.devices",
    "doctor": "admin.doctor",
    "hook": "admin.hook",
    "mcp": "serving.mcp",
    "node": "admin.nodes",
    "nodes": "admin.nodes",
    "restore": "admin.backup",
    "service": "serving.service",
    "usage": "admin.usage",
}


class RootGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *_MODULES})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # After a misspelling, click suggests from the commands that it has.
        known = cmd_name in self.commands or cmd_name in _MODULES
        for name in {cmd_name} & _MODULES.keys() if known else _MODULES:
            self.add_command(getattr(import_module(f"pilothouse.cli.{_MODULES[name]}"), name))
        return super().get_command(ctx, cmd_name)
