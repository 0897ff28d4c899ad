"""Finding a home's rollouts, and opening them."""

import io
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from pilothouse.agents.records import ThreadFile

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ARCHIVE = "archived_sessions"
FOLDERS = ("sessions", ARCHIVE)

_BUFFER_BYTES = 1 << 17
_DEEPEST = 4  # Year, month and day. A link may lead round in a circle.
_NAME = re.compile(r"rollout-.{19}-([0-9a-f-]{36})(?:_([0-9a-f-]{36}))?\.jsonl(?:\.zst)?")

# For each home, where its rollouts were when one was last looked for.
_known_paths: dict[str, dict[str, str]] = {}


class Name(NamedTuple):
    """The ids differ in each further file that a thread gets when turns are undone."""

    thread_id: str
    rollout_id: str


def name_of(path: str) -> Name:
    if found := _NAME.fullmatch(path.rpartition(os.sep)[2]):
        return Name(found[1], found[2] or found[1])
    raise FileNotFoundError(f"{path} is not named as a rollout is")


def scan(home: str) -> Iterator[ThreadFile]:
    newest: dict[str, ThreadFile] = {}
    for entry, name, is_archived in _walk(home):
        try:
            status = entry.stat()
        except FileNotFoundError:
            continue
        file = ThreadFile(name[1], entry.path, status.st_size, status.st_mtime_ns, is_archived)
        if (other := newest.setdefault(file.thread_id, file)) is not file:
            newest[file.thread_id] = max(file, other, key=_rank)
    return iter(newest.values())


def sizes(home: str) -> Counter[str]:
    found = Counter[str]()
    for entry, name, _ in _walk(home):
        with suppress(FileNotFoundError):
            found[name[1]] += entry.stat().st_size
    return found


def find(home: str, rollout_id: str, hint: str | None = None) -> str:
    if hint and hint.endswith(f"-{rollout_id}.jsonl") and Path(hint).is_file():
        return hint
    path = _known_paths.get(home, {}).get(rollout_id)
    if path is None or not Path(path).exists():
        path = _list(home).get(rollout_id)
    if path is None:
        raise FileNotFoundError(f"{home} has no rollout {rollout_id}")
    return path


def rollout_ids(home: str, thread_id: str) -> list[str]:
    return sorted(id_ for id_, path in _list(home).items() if f"-{thread_id}" in path)


@contextmanager
def opened(path: str, buffer_bytes: int = _BUFFER_BYTES) -> Iterator[io.BufferedIOBase]:
    """Open a rollout, packed or not. Offsets are always those of the plain text."""
    try:
        with _open(path, buffer_bytes) as file:
            yield file
    except (zstd.ZstdError, EOFError) as error:
        raise OSError(f"{path} cannot be unpacked") from error


def _open(path: str, buffer_bytes: int) -> io.BufferedIOBase:
    plain = path.removesuffix(".zst")
    try:  # Codex packs and unpacks at any time, and names the plain file either way.
        return io.BufferedReader(io.FileIO(plain), buffer_bytes)
    except FileNotFoundError:
        return zstd.ZstdFile(f"{plain}.zst")


def _rank(file: ThreadFile) -> tuple[bool, str, bool, bool]:
    """Ids are in the order of time."""
    thread_id, rollout_id = name_of(file.path)
    return rollout_id != thread_id, rollout_id, not file.is_archived, file.path.endswith(".jsonl")


def _list(home: str) -> dict[str, str]:
    _known_paths[home] = {name[2] or name[1]: entry.path for entry, name, _ in _walk(home)}
    return _known_paths[home]


def _walk(home: str) -> Iterator[tuple[os.DirEntry[str], re.Match[str], bool]]:
    Path(home).stat()  # A home that is away for now must not look empty.
    folders = [(str(Path(home, top)), top == ARCHIVE, 0) for top in FOLDERS]
    for folder, is_archived, depth in folders:
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
            for entry in entries:
                if name := _NAME.fullmatch(entry.name):
                    if entry.is_file():  # Opening a pipe would wait for ever.
                        yield entry, name, is_archived
                elif depth < _DEEPEST and entry.is_dir():
                    folders.append((entry.path, is_archived, depth + 1))
