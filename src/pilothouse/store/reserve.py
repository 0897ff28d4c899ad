"""Room on the disk that is set aside for the writes that must work when it is full."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from pilothouse.protocol.shape import MIB

_SIZE = 4 * MIB
# Little at a time, since whatever filled the disk may take what is released.
_STEP = MIB // 16


class Reserve:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._missing = _SIZE
        self.in_use = False
        """Some of the room was released, and the disk has been too full to set it aside again."""

    def refill(self) -> None:
        with suppress(OSError):
            if self._missing and shutil.disk_usage(self._path.parent).free > self._missing + MIB:
                with self._path.open("ab") as file:
                    # Zeros would take no room on a disk that compresses.
                    file.write(os.urandom(max(0, _SIZE - file.tell())))
                self._missing, self.in_use = 0, False

    def release(self) -> bool:
        """Give some of the room back to the disk, and say whether any was left."""
        try:
            size = self._path.stat().st_size
            os.truncate(self._path, left := max(0, size - _STEP))
        except OSError:
            return False
        self._missing, self.in_use = _SIZE - left, True
        return size > 0
