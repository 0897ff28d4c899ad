"""What a folder has that its last commit lacks, staged or not, with new files."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from pilothouse.git import diffs
from pilothouse.git.command import Result, joined
from pilothouse.git.diffs import Counted
from pilothouse.git.paths import lying_in
from pilothouse.git.repository import Repository
from pilothouse.git.survey import survey
from pilothouse.protocol.changes import LARGEST_FILE, Omission


@dataclass(frozen=True)
class Uncommitted:
    repository: Repository
    base: str
    left_out: dict[bytes, Omission]
    secrets: Sequence[Path]

    async def files(self) -> list[Counted]:
        found = await self._diff(*diffs.COUNTED, "--", self.repository.prefix or ".")
        is_secret = lying_in(self.secrets, self.repository.root)  # Git may track one.
        files = diffs.counted_in(found.fields)
        return [file for file in files if not any(map(is_secret, file.paths))]

    async def patch(self, file: Counted) -> bytes:
        return (await self._diff(*diffs.PATCH, "--submodule=short", "--", *file.paths)).out

    async def _diff(self, *arguments: str | bytes) -> Result:
        as_binary = f"core.bigFileThreshold={LARGEST_FILE}"  # A patch is held in memory.
        asked = "-c", as_binary, "diff", self.base, "--no-relative", *arguments
        return await self.repository.git(*asked)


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
    async with repository.with_scratch_index(copied=True) as scratch:
        if new.to_read:
            # `git add --intent-to-add` would match each file against every name. An entry that
            # has no times makes Git read the file all the same.
            empty = hashlib.new(repository.object_format, b"blob 0\0").hexdigest().encode()
            entries = joined([b"100644 %s\t%s" % (empty, path) for path in new.to_read])
            await scratch.git("update-index", "-z", "--index-info", stdin=entries, check=False)
        yield Uncommitted(scratch, base, new.left_out, secrets)
