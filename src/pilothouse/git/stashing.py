"""Making commits of a worktree's uncommitted changes, with its index and branches untouched."""

import asyncio
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pilothouse.git.command import joined
from pilothouse.git.repository import Repository

_OURSELVES = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Pilothouse"), ("EMAIL", "pilothouse@localhost"))
}
_SETTINGS = ("core.splitIndex=false", "core.safecrlf=false")
# Git LFS would keep a file's content in the repository, and give us only a pointer.
_WITHOUT_LFS = ("filter.lfs.process=", "filter.lfs.clean=", "filter.lfs.required=false")


@dataclass(frozen=True)
class Stasher:
    repository: Repository
    index: Path
    """Where `copy_index` puts a copy of the user's, which `trees` needs."""
    objects: Path | None = None
    """Where new objects go, if not into the repository."""

    async def copy_index(self, unstaging: Sequence[bytes] = ()) -> None:
        with suppress(FileNotFoundError):
            await asyncio.to_thread(shutil.copy2, self.repository.git_dir / "index", self.index)
        if unstaging:
            resetting = "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", "HEAD"
            await self.git(*resetting, stdin=joined(unstaging))

    async def trees(self, to_read: Sequence[bytes], to_drop: Sequence[bytes]) -> tuple[str, str]:
        """Give the tree of what is staged, which is empty in a conflict, and that of the files."""
        staged = await self.git("write-tree", check=False)
        await self.git("update-index", "--force-remove", "-z", "--stdin", stdin=joined(to_drop))
        adding = "update-index", "--add", "--remove", "--replace", "-z", "--stdin"
        await self.git(*adding, stdin=joined(to_read))
        return staged, await self.git("write-tree")

    async def commit(self, tree: str, message: str, *parents: str) -> str:
        return await self.git(
            "commit-tree", *(f"-p{each}" for each in parents), f"-m{message}", tree
        )

    async def git(self, *arguments: str, stdin: bytes = b"", check: bool = True) -> str:
        variables, settings = _OURSELVES | {"GIT_INDEX_FILE": str(self.index)}, [*_SETTINGS]
        if self.objects:
            variables["GIT_OBJECT_DIRECTORY"] = str(self.objects)
            settings += _WITHOUT_LFS
        asked = *(word for each in settings for word in ("-c", each)), *arguments
        result = await self.repository.git(*asked, stdin=stdin, check=check, variables=variables)
        return result.text
