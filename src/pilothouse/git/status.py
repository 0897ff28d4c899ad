"""The state of a user's worktree: what differs from its last commit, and what is under way."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from pilothouse.errors import Reason, RefusedError
from pilothouse.git.command import shown
from pilothouse.git.diffs import Version
from pilothouse.git.repository import Repository
from pilothouse.text import one_safe_line

_NAMED = 5
_MOST_IN_DETAILS = 1000
_UNDER_WAY = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
}


class Pending(NamedTuple):
    """A file that is not committed as it is."""

    committed: Version | None = None
    exists: bool = True
    is_tracked: bool = True
    is_staged: bool = False
    has_third_version: bool = False
    """The index holds one that is neither the last commit's nor the file's."""
    is_unmerged: bool = False


async def pending(repository: Repository, folder: str = "") -> dict[bytes, Pending]:
    options = "--porcelain=v2", "-z", "-uall", "--no-renames", "--ignore-submodules=dirty"
    listed = await repository.git("status", *options, "--", folder or ".")
    found = dict[bytes, Pending]()
    for line in listed.fields:
        if line.startswith(b"1"):
            _, (staged, unstaged), _, mode, _, mode_now, blob, _, path = line.split(b" ", 8)
            found[path] = Pending(
                committed=Version(mode.decode(), blob.decode()) if int(mode) else None,
                exists=bool(int(mode_now)),
                is_staged=staged not in b".",
                has_third_version=staged not in b".D" and unstaged not in b".",
            )
        elif line.startswith(b"u"):
            fields = line.split(b" ", 10)
            found[fields[10]] = Pending(exists=bool(int(fields[6])), is_unmerged=True)
        elif line.startswith(b"?") and not line.endswith(b"/"):  # That is another repository.
            known = found.get(line[2:], Pending())
            found[line[2:]] = known._replace(exists=True, is_tracked=False)
    return found


def under_way(repository: Repository) -> str | None:
    names = (what for name, what in _UNDER_WAY.items() if (repository.git_dir / name).exists())
    return next(names, None)


def require_nothing_under_way(repository: Repository) -> None:
    if what := under_way(repository):
        words = f"A {what} is in progress in {repository.root}. Finish or abort it first."
        raise RefusedError(Reason.GIT_BUSY, words)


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


def refusal(reason: Reason, words: str, paths: Collection[bytes]) -> RefusedError:
    """`words` has `{files}` where they are named."""
    details = {"paths": list(map(shown, sorted(paths)[:_MOST_IN_DETAILS]))}
    return RefusedError(reason, words.replace("{files}", in_words(paths)), details)
