"""Packing a thread's history for another machine, and storing it there as a copy.

A copy is one file with an id of its own. So it needs no other, takes the place of none, and the
same thread can arrive again, or come back.
"""

import os
import re
import sys
from collections.abc import Iterator
from datetime import datetime
from io import SEEK_END
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from pilothouse.agents import jsonl
from pilothouse.agents.codex.rollouts import files, lineage, shapes

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_BLOCK_BYTES = 1 << 20
_LONGEST_META = 4 << 20
_META = re.compile(rb'[^\[\]]{0,200}?"type": ?"session_meta"')
# Codex lists no thread of a kind that it does not know, and neither do we.
_KIND = {"custom": "pilothouse-copy"}
_TIES = ("history_base", "forked_from", "parent_thread_id", "thread_source", "agent_")


class Stretch(NamedTuple):
    """The start of a file."""

    path: str
    end: int
    version: str


class _Meta(msgspec.Struct, omit_defaults=True, tag="session_meta"):
    timestamp: str
    payload: dict[str, Any]
    ordinal: shapes.Count | None = None


def stretches(home: str, path: str) -> list[Stretch]:
    """Give all that a thread's history is made of, oldest first. `path` is its newest file."""
    with files.opened(path) as file:
        ends = {path: file.seek(0, SEEK_END)}
    for name, base in lineage.bases(home, lineage.meta_of(path)):
        ends[files.find(home, name.rollout_id)] = base.end_byte_offset
    metas = [lineage.meta_of(each) for each in ends]
    if not (oldest := metas[-1]) or oldest.history_base:
        raise FileNotFoundError(f"a file that {path} goes on from is missing")
    versions = (meta.cli_version if meta else "" for meta in metas)
    return list(map(Stretch, ends, ends.values(), versions))[::-1]


def pack(history: list[Stretch], target: Path) -> int:
    """Join the files, under the newest one's first line. Give the size before compression."""
    with files.opened(history[-1].path) as newest:
        head = jsonl.line_at(newest, 0)
    with zstd.ZstdFile(target, "x", level=1) as packed:
        packed.write(head)
        for stretch in history:
            with files.opened(stretch.path) as file:
                file.readline(jsonl.LONGEST_LINE)  # Codex would read back no further than that.
                while block := file.read(max(0, min(_BLOCK_BYTES, stretch.end - file.tell()))):
                    packed.write(block)
        return packed.tell()


def unpack(packed: Path, size: int, home: Path, copy_id: str, cwd: str) -> None:
    """Raise `ValueError` if it is not a history of that size."""
    now = datetime.now().astimezone()
    name = f"rollout-{now:%Y-%m-%dT%H-%M-%S}-{copy_id}.jsonl"
    target = home / "sessions" / f"{now:%Y/%m/%d}" / name
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_suffix(".draft")
    draft.touch(mode=0o600, exist_ok=False)
    with draft.open("wb", _BLOCK_BYTES) as copy:
        written = whole = 0
        for piece in _pieces(packed, size):
            if written == whole and (not written or _META.match(piece)):
                written += copy.write(_as_copy(piece, copy_id, cwd, is_first=not written))
            else:
                written += copy.write(piece)
            if piece.endswith(b"\n"):
                whole = written
        copy.truncate(whole)  # A turn may have been writing its last line.
        os.fsync(copy.fileno())
    draft.rename(target)


def delete(home: Path, copy_id: str) -> None:
    for file in home.glob(f"sessions/*/*/*/rollout-*-{copy_id}.*"):
        file.unlink(missing_ok=True)


def _pieces(packed: Path, size: int) -> Iterator[bytes]:
    """Give each line, and a long one in several pieces."""
    try:
        with zstd.ZstdFile(packed) as file:
            while (piece := file.readline(_LONGEST_META)) and (size := size - len(piece)) >= 0:
                yield piece
    except (zstd.ZstdError, EOFError) as error:
        raise ValueError("it cannot be unpacked") from error
    if size:
        raise ValueError("its size is not the one that was announced")


def _as_copy(line: bytes, copy_id: str, cwd: str, *, is_first: bool) -> bytes:
    """Cut every tie to other threads, which here would be to none, or to the wrong ones."""
    try:
        meta = msgspec.json.decode(line, type=_Meta)
    except shapes.MALFORMED:
        raise ValueError("it does not start as a session of Codex does") from None
    meta.payload = {key: value for key, value in meta.payload.items() if not key.startswith(_TIES)}
    meta.payload |= {"id": copy_id, "session_id": copy_id, "source": _KIND, "cwd": cwd}
    if is_first and meta.ordinal:
        meta.ordinal = 0
    return msgspec.json.encode(meta) + b"\n"
