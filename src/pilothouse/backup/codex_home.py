"""The agent's Codex home in a backup: what is copied, and what is brought back."""

import os
import shutil
from contextlib import closing, suppress
from fnmatch import fnmatch
from pathlib import Path

from pilothouse.store import files

# These are names at the top of the home. Further down, a file of any name is the user's.
_DATABASES = "*.sqlite"
_INDEX = "state_*.sqlite"
_TRANSIENT = ("tmp", ".tmp", "thread-writer-locks", f"{_DATABASES}-*")
_THREADS = ("sessions", "archived_sessions")


def back_up(home: Path, target: Path) -> None:
    def transient(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if Path(folder) == home and _is_any(name, *_TRANSIENT)]

    def copy(source: str, destination: str) -> None:
        file = Path(source)
        if file.parent == home and _is_any(file.name, _DATABASES):
            with closing(files.read_only(file)) as database:
                files.copy(database, Path(destination))
        elif file.is_file():  # A socket or a pipe holds nothing.
            with suppress(FileNotFoundError):
                shutil.copy2(source, destination)

    shutil.copytree(home, target, symlinks=True, ignore=transient, copy_function=copy)
    for name in _THREADS:
        if (target / name).is_symlink() and (home / name).is_dir():
            (target / name).unlink()
            shutil.copytree(home / name, target / name, symlinks=True, copy_function=copy)


def bring_back(saved: Path, home: Path, scratch: Path) -> None:
    """A home that is still there has the newest work, so it only gains what it has lost."""
    draft = scratch / home.name
    if not home.exists():
        shutil.copytree(saved, draft, symlinks=True)
        _drop_foreign_index(draft, home)
        home.parent.mkdir(parents=True, exist_ok=True)
        draft.rename(home)
        return
    threads = {_thread(file): file for name in _THREADS for file in (home / name).rglob("*.*")}
    for file in saved.rglob("*"):
        path = file.relative_to(saved)
        # Any other file may be a login, a rule or a hook that was withdrawn.
        if not file.is_file() or path.parts[0] not in (*_THREADS, "skills"):
            continue
        is_thread = path.parts[0] in _THREADS
        target = threads.get(_thread(file), home / path) if is_thread else home / path
        if not target.exists() or (is_thread and _goes_on_from(file, target)):
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, draft)
            shutil.move(draft, target)


def _drop_foreign_index(draft: Path, home: Path) -> None:
    """Codex's index names each thread's file in full, so it finds none in a home that has moved.

    With no index, Codex makes a new one.
    """
    for index in draft.glob(_INDEX):
        if os.fsencode(home) not in index.read_bytes():
            index.unlink()


def _thread(rollout: Path) -> str:
    """Codex moves a thread's file when it archives it, and adds a suffix when it packs it."""
    return rollout.name.partition(".")[0]


def _goes_on_from(longer: Path, shorter: Path) -> bool:
    if longer.stat().st_size <= shorter.stat().st_size:
        return False
    with longer.open("rb") as whole, shorter.open("rb") as start:
        return all(whole.read(len(line)) == line for line in start)


def _is_any(name: str, *patterns: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)
