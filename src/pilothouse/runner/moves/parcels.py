"""The folders in which parcels wait, at either end of a move."""

import asyncio
import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pilothouse.errors import Reason, RefusedError
from pilothouse.handlers import handler
from pilothouse.protocol.methods.moves import DropParcel, ReadParcel, WriteParcel
from pilothouse.protocol.moves import MOST_BYTES, Part
from pilothouse.protocol.shape import MIB

MOST_AT_ONCE = 4
_TAKEN = ".taken"


class Parcels:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._waiting: set[str] = set()

    def open(self, move_id: str) -> Path:
        if len(self._waiting) >= MOST_AT_ONCE:
            words = f"A machine takes part in {MOST_AT_ONCE} moves at once. Wait for one to end."
            raise RefusedError(Reason.RATE_LIMITED, words)
        (folder := self.root / move_id).mkdir(mode=0o700, parents=True)
        self._waiting.add(move_id)
        return folder

    def require_open(self, move_id: str) -> None:
        if move_id not in self._waiting:
            words = "The move was cut short, and made nothing. Try again."
            raise RefusedError(Reason.MOVE_FAILED, words)

    def take(self, move_id: str) -> Path:
        """Give a parcel's folder to the caller, who must delete it, if need be after a crash."""
        folder = self._folder(move_id)
        self._waiting.remove(move_id)
        return folder.rename(folder.with_suffix(_TAKEN))

    def left_over(self) -> list[Path]:
        """Ask before any is opened."""
        return list(self.root.glob("*"))

    @handler
    async def read(self, asked: ReadParcel) -> bytes:
        with failing_clearly(), (self._folder(asked.id) / asked.part).open("rb") as file:
            file.seek(asked.offset)
            return await asyncio.to_thread(file.read, asked.size)

    @handler
    async def write(self, asked: WriteParcel) -> None:
        path = self._folder(asked.id) / asked.part
        with failing_clearly(), path.open("r+b") as file:
            if asked.offset + len(asked.chunk) > path.stat().st_size:
                raise damaged("it is longer than was announced")
            file.seek(asked.offset)
            await asyncio.to_thread(file.write, asked.chunk)

    @handler
    async def drop(self, asked: DropParcel) -> None:
        self._waiting.discard(asked.id)
        await delete(self.root / asked.id)

    async def drop_all(self) -> None:
        await asyncio.gather(*(self.drop(DropParcel(each)) for each in self._waiting))

    def _folder(self, move_id: str) -> Path:
        self.require_open(move_id)
        return self.root / move_id


async def delete(folder: Path) -> None:
    await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)


async def part_of(path: Path) -> Part:
    def measure() -> Part:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            return Part(file.tell(), digest)

    return await asyncio.to_thread(measure)


def require_size(what: str, size: int, fix: str) -> None:
    if size > MOST_BYTES:
        limit = f"A move takes {MOST_BYTES // MIB // 1024} GiB of it at most."
        words = f"This session has {size // MIB:,} MiB of {what}. {limit} {fix}"
        raise RefusedError(Reason.MOVE_FAILED, words)


def damaged(cause: object) -> RefusedError:
    words = f"What arrived cannot be used, since {cause}. Nothing was made. Try again."
    return RefusedError(Reason.MOVE_FAILED, words)


@contextmanager
def failing_clearly() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        words = f"The move failed, and made nothing: {error}. Mend that, and try again."
        raise RefusedError(Reason.MOVE_FAILED, words) from error
