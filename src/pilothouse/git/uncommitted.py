"""What a folder has that its last commit lacks, staged or not, with new files."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pilothouse.git import diffs
from pilothouse.git.command import Result, joined
from pilothouse.git.diffs import Counted
from pilothouse.git.repository import Repository
from pilothouse.git.survey import survey
from pilothouse.protocol.changes import LARGEST_FILE, Omission


@dataclass(frozen=True)
class Uncommitted:
    repository: Repository
    base: str
    left_out: dict[bytes, Omission]
    variables: dict[str, str]

    async def files(self) -> list[Counted]:
        return diffs.counted_in(
            (await self._diff(*diffs.COUNTED, "--", self.repository.prefix or ".")).fields
        )

    async def patch(self, file: Counted) -> bytes:
        return (await self._diff(*diffs.PATCH, "--submodule=short", "--", *file.paths)).out

    async def _diff(self, *arguments: str | bytes) -> Result:
        as_binary = f"core.bigFileThreshold={LARGEST_FILE}"  # A patch is held in memory.
        asked = "-c", as_binary, "diff", self.base, "--no-relative", *arguments
        return await self.repository.git(*asked, variables=self.variables)


@asynccontextmanager
async def looking_at(repository: Repository, secrets: Sequence[Path]) -> AsyncIterator[Uncommitted]:
    """Git shows a new file only once an index names it, so it is given a copy of the user's."""
    listing = "ls-files", "-z", "--others", "--exclude-standard", "--", repository.prefix or "."
    new = await asyncio.to_thread(
        survey, repository.root, (await repository.ask(*listing)).fields, secrets
    )
    base = (
        await repository.commit_of("HEAD")
        or (await repository.ask("hash-object", "-t", "tree", "--stdin")).text
    )
    with tempfile.TemporaryDirectory(prefix="pilothouse-") as scratch:
        with suppress(FileNotFoundError):  # Its time tells Git which entries to trust.
            await asyncio.to_thread(shutil.copy2, repository.git_dir / "index", scratch)
        variables = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
        if new.to_read:
            adding = "add", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul"
            await repository.git(
                "-c",
                "core.splitIndex=false",
                *adding,
                stdin=joined(new.to_read),
                variables=variables,
                check=False,
            )
        yield Uncommitted(repository, base, new.left_out, variables)
