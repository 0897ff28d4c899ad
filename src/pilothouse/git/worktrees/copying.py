"""Copying files into a new worktree, from a folder in which a turn may be at work."""

import os
import shutil
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pilothouse.protocol.changes import LARGEST_FILE
from pilothouse.protocol.shape import MIB

MOST_FILES = 50_000
MOST_BYTES = 1024 * MIB


class _LeftBehindError(Exception):
    """Its text says why."""


class Copier:
    """It follows no link, on either side. A link is copied as a link."""

    def __init__(self, secrets: Sequence[Path]) -> None:
        self.left_behind = defaultdict[str, list[Path]](list)
        """By the reason."""
        self._secrets = secrets
        self._files = self._bytes = 0

    def copy(self, source: Path, target: Path, paths: Iterable[bytes]) -> list[Path]:
        """Give those that were copied. A failure to write is raised."""
        copied = []
        for path in (Path(os.fsdecode(each)) for each in paths):
            try:
                self._copy(source, target, path)
            except _LeftBehindError as why:
                self.left_behind[str(why)].append(source / path)
            else:
                copied.append(source / path)
        return copied

    def _copy(self, source: Path, target: Path, path: Path) -> None:
        if any((source / path).is_relative_to(each) for each in self._secrets):
            raise _LeftBehindError("as a secret of Pilothouse's or Codex's")
        with ExitStack() as stack:
            try:
                folder = stack.enter_context(_opened(source, path.parent))
                if stat.S_ISLNK(os.lstat(path.name, dir_fd=folder).st_mode):
                    link, file = os.readlink(path.name, dir_fd=folder), None
                else:
                    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
                    stack.callback(os.close, file := os.open(path.name, flags, dir_fd=folder))
            except OSError:
                raise _LeftBehindError("as unreadable") from None
            if file is None:
                self._make_room(target / path, 0).symlink_to(link)
                return
            if not stat.S_ISREG((facts := os.fstat(file)).st_mode):
                raise _LeftBehindError("as a repository of its own")
            copy = self._make_room(target / path, facts.st_size)
            copy.touch(mode=facts.st_mode & 0o777 | 0o200)
            with open(file, "rb", closefd=False) as read, copy.open("wb") as written:
                shutil.copyfileobj(read, written)
            copy.chmod(facts.st_mode & 0o777)

    def _make_room(self, file: Path, size: int) -> Path:
        if size > LARGEST_FILE:
            raise _LeftBehindError(f"for having over {LARGEST_FILE // MIB} MiB")
        if self._files >= MOST_FILES or self._bytes + size > MOST_BYTES:
            limit = f"{MOST_FILES:,} files and {MOST_BYTES // MIB // 1024} GiB"
            raise _LeftBehindError(f"past the limit of {limit}")
        is_folder = file.is_dir() and not file.is_symlink()
        if is_folder or any(p.is_symlink() or p.is_file() for p in file.parents):
            raise _LeftBehindError("since the last commit has something else there")
        self._files, self._bytes = self._files + 1, self._bytes + size
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        return file


def delete(root: Path, paths: Iterable[bytes]) -> None:
    """The folders that this empties go too, since a file may take the place of one."""
    for file in (root / os.fsdecode(path) for path in paths):
        if file.parent.resolve() == file.parent:
            with suppress(OSError):
                (file.rmdir if file.is_dir() and not file.is_symlink() else file.unlink)()
                os.removedirs(file.parent)  # It stops at the top, which has `.git`.


def share_objects(source: Path, target: Path) -> None:
    """As a local clone does. `info` stays behind, since it can name objects anywhere."""
    for file in (source / "objects").glob("*/*"):
        if file.parent.name != "info" and file.is_file() and file.resolve() == file:
            (copy := target / file.relative_to(source)).parent.mkdir(exist_ok=True)
            try:
                os.link(file, copy, follow_symlinks=False)
            except OSError:
                shutil.copyfile(file, copy, follow_symlinks=False)
    if (shallow := source / "shallow").is_file() and not shallow.is_symlink():
        shutil.copyfile(shallow, target / "shallow")


@contextmanager
def _opened(root: Path, below: Path) -> Iterator[int]:
    """A folder that was only checked could be a link by the time that it is read."""
    flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
    folder = os.open(root, flags)
    try:
        for part in below.parts:
            folder, above = os.open(part, flags, dir_fd=folder), folder
            os.close(above)
        yield folder
    finally:
        os.close(folder)
