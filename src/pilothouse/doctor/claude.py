"""Checking that Claude Code's sessions can be read. A machine with none hears nothing of it."""

from collections.abc import AsyncIterator

from pilothouse.agents.claude import files, plugin
from pilothouse.doctor.findings import Finding, Installation

_NAME = "claude"


async def check(installation: Installation) -> AsyncIterator[Finding]:
    if not (config := installation.config):
        return
    folder, is_on = plugin.folder_in(config), plugin.is_on(config, is_node=installation.is_node)
    if not plugin.has_sessions(config):
        if is_on and _NAME in {key.partition(".")[0] for key in config.given}:
            words = f"Claude Code has no sessions in {folder}. Set claude.home to its folder."
            yield Finding(_NAME, "note", words)
    elif is_on:
        next((folder / "projects").iterdir(), None)  # A scan passes over what it cannot read.
        count = len(files.scan(folder, with_sub_agents=False))
        words = f"Claude Code has {count:,} session{'s' * (count != 1)} in {folder}."
        yield Finding(_NAME, "ok", words)
    else:
        fix = (
            "run `pilothouse node share --claude`"
            if installation.is_node
            else "set claude.enabled to true"
        )
        yield Finding(_NAME, "note", f"Claude Code's sessions are left out. To have them, {fix}.")
