"""Codex's `hooks.json`."""

from pathlib import Path

from pilothouse.agents.hook.entry import HooksFile


def file_in(codex_home: Path) -> HooksFile:
    """Codex skips all of a file that has another key, and keys a hook's trust by its position."""
    return HooksFile(
        codex_home / "hooks.json",
        agent="Codex",
        status_message="Asking in Pilothouse. To answer here: pilothouse away off",
        only_keys=("description", "hooks"),
        keeps_positions=True,
    )
