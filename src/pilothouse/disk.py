"""Telling that a disk is full, or would be."""

import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path

from pilothouse.errors import Reason, RefusedError

_MIB = 1024 * 1024
_LEAST_FREE_BYTES = _MIB
_SPARE_BYTES = 64 * _MIB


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


def require_room(*needs: tuple[Path, int]) -> None:
    """Refuse unless each folder's disk can take its bytes. Those on one disk add up."""
    by_device = Counter[int]()
    for folder, size in needs:
        by_device[device := folder.stat().st_dev] += size
        needed, free = by_device[device] + _SPARE_BYTES, shutil.disk_usage(folder).free
        if free < needed:
            raise RefusedError(
                Reason.DISK_TOO_FULL,
                f"That needs at least {needed // _MIB:,} MiB on the disk of {folder}, which has "
                f"{free // _MIB:,} MiB free. Make room there.",
            )


def _is_full(folder: Path) -> bool:
    with suppress(OSError):  # A folder that is not there has other checks.
        return shutil.disk_usage(folder).free < _LEAST_FREE_BYTES
    return False
