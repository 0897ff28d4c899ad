"""Finding this machine's clone of the project that a move brings."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pilothouse.errors import Reason, RefusedError
from pilothouse.git import repository, transfer
from pilothouse.git.command import GitError
from pilothouse.git.repository import Repository
from pilothouse.git.worktrees.made import main_of
from pilothouse.protocol.moves import Code
from pilothouse.runner.folders import NAME_ANOTHER, require_folder
from pilothouse.text import one_line

_MOST_LOOKED_AT = 50


async def named(folder: str, code: Code) -> Repository:
    """An empty repository will do, and gets all the commits."""
    clone = await repository.require(require_folder(folder, NAME_ANOTHER), Reason.CLONE_NEEDED)
    is_related = (await clone.project()).id == code.project.id or not await clone.commit_of("HEAD")
    if is_related or await transfer.known_among(clone, code.commits):
        return clone
    words = f"{clone.root} shares no commit with {_label(code)}. Name a clone of that."
    raise RefusedError(Reason.CLONE_NEEDED, words)


async def among(folders: Iterable[str], code: Code) -> Repository:
    """`folders` are those in which the project has been worked on, the last used first."""
    existing = await asyncio.to_thread(
        lambda: [f for f in dict.fromkeys(folders) if Path(f).is_dir()]
    )
    clones: dict[Path, Repository] = {}
    for folder in existing[:_MOST_LOOKED_AT]:
        with suppress(GitError):
            found = await repository.find(folder)
            is_new = found and found.common_dir not in clones
            if found and is_new and (await found.project()).id == code.project.id:
                main = found.common_dir.name == ".git" and await repository.find(
                    main_of(found).root
                )
                clones[found.common_dir] = main or found
    if len(clones) == 1:
        return clones.popitem()[1]
    roots = [str(clone.root) for clone in clones.values()]
    if roots:
        words = f"There are several clones of {_label(code)}: {', '.join(roots)}. Name one"
    else:
        words = (
            f"No session here has used a clone of {_label(code)}. Name one, or an empty repository,"
        )
    raise RefusedError(Reason.CLONE_NEEDED, f"{words} with `--cwd`.", {"clones": roots})


def _label(code: Code) -> str:
    return one_line(code.project.label)[:100]
