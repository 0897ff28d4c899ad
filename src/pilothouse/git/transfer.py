"""Taking a folder's commits and uncommitted changes to a clone on another machine.

The changes travel as two more commits, which no branch ever names: what was staged, and the files.
"""

import asyncio
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from pilothouse.git.command import GitError
from pilothouse.git.paths import named
from pilothouse.git.repository import Repository
from pilothouse.git.stashing import Stasher
from pilothouse.git.status import GITLINK, changes_in, under_way
from pilothouse.git.survey import Survey, survey
from pilothouse.git.worktrees.note import BRANCH_PREFIX, Note, note_of
from pilothouse.protocol.changes import LARGEST_FILE
from pilothouse.protocol.moves import NEWEST_COMMITS, Code
from pilothouse.protocol.shape import MIB

_SAMPLED_EVERY = 100
_MOST_BRANCHES = 10
_LONGEST_LISTING = 128 * MIB  # A few objects can be made to name billions of files.
_WHY = {
    "large": f"have over {LARGEST_FILE // MIB} MiB",
    "repository": "are repositories of their own",
    "unreadable": "cannot be read",
}


async def describe(here: Repository, secrets: Sequence[Path]) -> tuple[Code, list[str]]:
    """Say too what stays behind. The repository must have a commit."""
    listing = "rev-list", f"--max-count={NEWEST_COMMITS * _SAMPLED_EVERY}", "HEAD", "--"
    commits = (await here.ask(*listing)).text.split()
    changes, submodules = await _changes(here, secrets)
    branches = [await here.branch(), *(note_of(here) or Note()).bases]
    code = Code(
        await here.project(),
        here.prefix,
        [name for name in branches if name and not name.startswith(BRANCH_PREFIX)][:_MOST_BRANCHES],
        commits[:NEWEST_COMMITS] + commits[NEWEST_COMMITS::_SAMPLED_EVERY],
        len(changes.to_read),
        await checkout_bytes(here, "HEAD") + changes.size,
    )
    return code, list(_staying(here, changes, submodules))


async def checkout_bytes(here: Repository, commit: str) -> int:
    listing = await here.git("ls-tree", "-r", "-l", "-z", commit, most_bytes=_LONGEST_LISTING)
    sizes = (entry.split(None, 4)[3] for entry in listing.fields)
    return sum(int(size) for size in sizes if size.isdigit())


async def known_among(clone: Repository, commits: Sequence[str]) -> list[str]:
    asked = "\n".join(commits).encode()
    answer = await clone.ask("cat-file", "--batch-check", stdin=asked, check=False)
    return [line.split()[0] for line in answer.text.splitlines() if " commit " in line]


async def pack(
    here: Repository, head: str, known: Sequence[str], secrets: Sequence[Path], target: Path
) -> str:
    """Write a pack, and give its tip. Nothing is added to the repository itself."""
    changes, _ = await _changes(here, secrets)
    objects = target.with_name("objects")
    (objects / "info").mkdir(parents=True)
    (objects / "info/alternates").write_bytes(os.fsencode(here.common_dir / "objects"))
    stasher = Stasher(here, target.with_name("index"), objects)
    await stasher.copy_index(unstaging=changes.to_drop)  # A login stays even if it was staged.
    staged, files = await stasher.trees(changes.to_read, ())
    if await here.commit_of("HEAD") != head:
        raise GitError("A commit was made in the folder just now. Try again.")
    below = await stasher.commit(staged or f"{head}^{{tree}}", "What was staged", head)
    tip = await stasher.commit(files, "The files", below)
    wanted = "\n".join([tip, *(f"^{commit}" for commit in known)])
    packing = "pack-objects", "--revs", "--delta-base-offset", "--quiet", str(objects / "moved")
    name = await stasher.git("-c", "pack.packSizeLimit=0", *packing, stdin=f"{wanted}\n".encode())
    (objects / f"moved-{name}.pack").rename(target)
    return tip


async def take_in(clone: Repository, packed: Path, tip: str, head: str) -> None:
    """Add a pack's objects to a clone, and check them as a fetch does."""
    with packed.open("rb") as file:
        await clone.git("index-pack", "--stdin", stdin=file)
    whole = await clone.ask("rev-list", "--objects", "--quiet", tip, "--not", "--all", check=False)
    if whole.status or await clone.commit_of(f"{tip}~2") != head:
        raise GitError(
            f"{clone.root} lacks commits that this work stands on, and they did not arrive. "
            "If either clone is shallow, run `git fetch --unshallow` in it."
        )


async def restore_changes(worktree: Repository, tip: str) -> None:
    """Git itself refuses a name that would lead out of the worktree, or into `.git`."""
    await worktree.git("read-tree", "--reset", "-u", tip)
    await worktree.git("read-tree", "--reset", f"{tip}^")


async def _changes(here: Repository, secrets: Sequence[Path]) -> tuple[Survey, list[bytes]]:
    """Give the submodules that have moved apart from the rest."""
    changes = await changes_in(here)
    files = [each.path for each in changes if each.mode != GITLINK]
    submodules = [each.path for each in changes if each.mode == GITLINK]
    return await asyncio.to_thread(survey, here.root, dict.fromkeys(files), secrets), submodules


def _staying(here: Repository, changes: Survey, submodules: list[bytes]) -> Iterator[str]:
    def names(paths: Sequence[bytes]) -> str:
        return named((here.root / os.fsdecode(path) for path in paths), here.root)[:1000]

    yield "Ignored files, such as `.env` and what was built, stay behind."
    for kind, why in _WHY.items():
        if paths := [path for path, each in changes.left_out.items() if each == kind]:
            yield f"These stay behind, since they {why}: {names(paths)}."
    if what := under_way(here):
        yield f"A {what} is in progress. Its files go as they are, but Git will not know of it."
    if submodules or (here.root / ".gitmodules").exists():
        moved = f", such as {names(submodules)}," if submodules else ""
        yield f"Commits and changes inside submodules{moved} stay behind."
    if (here.common_dir / "lfs").is_dir():
        yield "What Git LFS stores stays behind. Push it, and run `git lfs pull` there."
