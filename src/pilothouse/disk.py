"""Telling that a disk is full."""

import shutil
from contextlib import suppress
from pathlib import Path

_LEAST_FREE_BYTES = 1024 * 1024


def full_disks(state_folder: Path, *codex_homes: Path) -> list[str]:
    """Give a sentence for each of the folders that has no room."""
    folders = [
        (state_folder, "the state folder"),
        *((home, "the Codex home") for home in codex_homes),
    ]
    return [
        f"The disk of {name}, {folder}, is full, so new work cannot be stored. Make room there."
        for folder, name in folders
        if _is_full(folder)
    ]


def _is_full(folder: Path) -> bool:
    with suppress(OSError):  # A folder that is not there has other checks.
        return shutil.disk_usage(folder).free < _LEAST_FREE_BYTES
    return False
