"""Comparing Git's paths, which are bytes, and naming them to a user. No I/O."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from pilothouse.errors import Reason, RefusedError
from pilothouse.git.command import shown
from pilothouse.text import one_safe_line

_NAMED = 5
_MOST_IN_DETAILS = 1000


def lying_in(places: Iterable[Path], root: Path) -> Callable[[bytes], bool]:
    """Give a test of whether a path below `root` is one of some places, or is inside one."""
    top, starts = os.fsencode(root) + b"/", tuple(os.fsencode(each) + b"/" for each in places)
    return lambda path: (top + path + b"/").startswith(starts)


def folders_of(path: bytes) -> Iterator[bytes]:
    while path := path.rpartition(b"/")[0]:
        yield path


def clashing(paths: Collection[bytes], others: Collection[bytes]) -> list[bytes]:
    """Give the paths that are among the others, or that hold or lie in one of them."""
    exact = set(others)
    taken = exact.union(*map(folders_of, others))
    return [path for path in paths if path in taken or not exact.isdisjoint(folders_of(path))]


def in_words(paths: Collection[bytes]) -> str:
    names = [one_safe_line(shown(path)) for path in sorted(paths)[:_NAMED]]
    more = f" and {len(paths) - _NAMED:,} more" if len(paths) > _NAMED else ""
    return ", ".join(names) + more


def named(paths: Iterable[Path], root: Path) -> str:
    return in_words([os.fsencode(path.relative_to(root)) for path in paths])


def refusal(reason: Reason, words: str, paths: Collection[bytes]) -> RefusedError:
    """`words` has `{files}` where they are named."""
    details = {"paths": list(map(shown, sorted(paths)[:_MOST_IN_DETAILS]))}
    return RefusedError(reason, words.replace("{files}", in_words(paths)), details)
