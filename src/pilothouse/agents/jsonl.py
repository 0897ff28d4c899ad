"""Reading the lines of a file that an agent appends to, in bounded memory."""

import io
import zlib
from collections.abc import Iterator
from typing import NamedTuple

LONGEST_LINE_MIB = 32
LONGEST_LINE = LONGEST_LINE_MIB << 20
_HEAD_BYTES = 512
_BUFFER_BYTES = 1 << 17
_FIRST_WINDOW_BYTES = 1 << 14


class Mark(NamedTuple):
    """The last line that was read. If a file no longer has it, the file was written anew."""

    start: int
    end: int
    checksum: int

    @classmethod
    def at(cls, start: int, end: int, line: bytes) -> "Mark":
        return cls(start, end, zlib.crc32(line))

    def is_in(self, file: io.BufferedIOBase) -> bool:
        line = next(lines(file, self.start), None)
        return line is not None and Mark.at(*line) == self


def lines(file: io.BufferedIOBase, start: int) -> Iterator[tuple[int, int, bytes]]:
    """Give each finished line with its start and end, but only the head of one that is too long."""
    file.seek(start)
    while line := file.readline(LONGEST_LINE):
        end = start + len(line)
        if line[-1] != 10:  # A line feed.
            line = rest = line[:_HEAD_BYTES]
            if end - start < LONGEST_LINE:
                return
            while not rest.endswith(b"\n"):
                if not (rest := file.readline(_BUFFER_BYTES)):
                    return
                end += len(rest)
        yield start, end, line
        start = end


def line_at(file: io.BufferedIOBase, start: int) -> bytes:
    return next(lines(file, start), (0, 0, b""))[2]


def backwards(file: io.BufferedIOBase, end: int) -> Iterator[bytes]:
    """A line that is too long comes in pieces, none of which is a record."""
    window = _FIRST_WINDOW_BYTES
    while end:
        file.seek(start := max(end - window, 0))
        partial, *whole = file.read(end - start).split(b"\n")
        yield from reversed(whole)
        if not start:
            yield partial
        if whole and start:
            end = start + len(partial)
        elif not start or window >= LONGEST_LINE:
            end = start
        else:
            window *= 2
