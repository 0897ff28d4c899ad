"""A user's repository, and running Git in it so that it runs no other program."""

import asyncio
import os
import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, Self

from pilothouse.errors import Reason, RefusedError
from pilothouse.git import command
from pilothouse.git.command import GitError, Result
from pilothouse.protocol import projects
from pilothouse.protocol.catalog import Project
from pilothouse.text import one_line

# A turn may have written the configuration, the hooks, or the scripts that those name.
_NO_PROGRAMS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "submodule.recurse": "false",
    "diff.ignoreSubmodules": "dirty",  # To look inside one is to run Git with its configuration.
    "status.submoduleSummary": "false",
    "log.showSignature": "false",
    "commit.gpgSign": "false",
    "merge.verifySignatures": "false",
    "merge.default": "text",
    "merge.renormalize": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
}
_NO_CONNECTIONS = {
    "GIT_ALLOW_PROTOCOL": "none",  # A partial clone would run the command that it has for SSH.
    "GIT_OPTIONAL_LOCKS": "0",  # Else a mere look would write the user's index.
    "GIT_LITERAL_PATHSPECS": "1",
}
_DRIVER = re.compile(
    r"(filter|merge|diff|hook|branch)\.(.*)"
    r"\.(clean|smudge|process|driver|textconv|command|mergeoptions)"
)
_INERT_DRIVERS = {
    "filter": {"clean": "", "smudge": "", "process": "", "required": "false"},
    "merge": {"driver": "false"},  # Its files then conflict.
    "diff": {"textconv": "cat", "command": "false"},
    "hook": {"enabled": "false"},
    "branch": {"mergeoptions": ""},  # They may name a strategy, which is a program.
}
STANDARD_LFS = re.compile(r"git-lfs (filter-process( --skip)?|(clean|smudge( --skip)?) -- %f)")
LFS_PROGRAM = re.compile(r"lfs\.(extension\..*|customtransfer\..*|(.*\.)?standalonetransferagent)")
# A turn can name a server in `.lfsconfig`. A file that was never fetched stays a pointer.
_LFS_OFFLINE = {"lfs.url": "file:///dev/null", "lfs.skipDownloadErrors": "true"}


@dataclass(frozen=True)
class Repository:
    root: Path
    """The top of the worktree."""
    prefix: str
    """The folder that it was found from, below `root`. It is empty, or ends with a slash."""
    git_dir: Path
    common_dir: Path
    """What all its worktrees share."""
    object_format: str
    scratch_index: Path | None = None

    @property
    def folder(self) -> Path:
        return self.root / self.prefix

    async def ask(self, *arguments: str | bytes, stdin: bytes = b"", check: bool = True) -> Result:
        """Run a command that reads no file of the worktree, and so needs none of the drivers."""
        return await _ask(self.root, *arguments, stdin=stdin, check=check)

    async def git(
        self,
        *arguments: str | bytes,
        stdin: bytes | BinaryIO = b"",
        check: bool = True,
        variables: Mapping[str, str] = {},
        most_bytes: int | None = None,
    ) -> Result:
        """Run any command, with every driver turned off, and every filter but that of Git LFS.

        One that compares the worktree also needs `--ignore-submodules=dirty`, since `.gitmodules`
        outranks our setting.
        """
        inert = {
            f"{kind}.{name}.{key}": value
            for kind, name in _turned_off(await self.configuration())
            for key, value in _INERT_DRIVERS[kind].items()
        }
        settings = _NO_PROGRAMS | _LFS_OFFLINE | inert
        if self.scratch_index:
            settings["core.splitIndex"] = "false"  # Its other half would be put beside the user's.
            variables = {**variables, "GIT_INDEX_FILE": str(self.scratch_index)}
        return await command.run(
            self.root,
            arguments,
            settings=settings,
            variables={**_NO_CONNECTIONS, **variables},
            stdin=stdin,
            check=check,
            most_bytes=most_bytes,
        )

    @asynccontextmanager
    async def with_scratch_index(self, *, copied: bool) -> AsyncIterator[Self]:
        """Give one whose `git` uses an empty index, or a copy of the user's."""
        with tempfile.TemporaryDirectory(prefix="pilothouse-") as scratch:
            if copied:
                with suppress(FileNotFoundError):  # Its time tells Git which entries to trust.
                    await asyncio.to_thread(shutil.copy2, self.git_dir / "index", scratch)
            yield replace(self, scratch_index=Path(scratch, "index"))

    async def needing_filters(self, tree: str, paths: Sequence[bytes]) -> list[bytes]:
        """Give those of a tree's files that `git` would write wrongly, for want of their filter."""
        drivers = _turned_off(await self.configuration())
        if not (names := {os.fsencode(name) for kind, name in drivers if kind == "filter"}):
            return []
        async with self.with_scratch_index(copied=False) as scratch:
            await scratch.git("read-tree", tree)
            asked = "check-attr", "--cached", "-z", "--stdin", "filter"
            found = (await scratch.git(*asked, stdin=command.joined(paths))).fields
        return [path for path, name in zip(found[::3], found[2::3], strict=True) if name in names]

    async def branch(self) -> str | None:
        """Give the short name of the one that is checked out."""
        found = await self.ask("symbolic-ref", "-q", "HEAD", check=False)
        return found.text.removeprefix("refs/heads/") or None

    async def configuration(self) -> dict[str, str]:
        """Give the user's own, with each key's last value."""
        listed = await command.run(self.root, ["config", "-z", "--list"], settings={}, variables={})
        return {
            key: value for key, _, value in (os.fsdecode(f).partition("\n") for f in listed.fields)
        }

    async def ignores_its_folder(self) -> bool:
        asked = "check-ignore", "-q", "--", f"./{self.prefix}"
        return not (
            await command.run(self.root, asked, settings=_NO_PROGRAMS, variables={}, check=False)
        ).status

    async def commit_of(self, revision: str) -> str | None:
        commit = f"{revision}^{{commit}}"
        found = await self.ask(
            "rev-parse", "-q", "--verify", "--end-of-options", commit, check=False
        )
        if found.status and found.err:  # It is quiet only about a name that it does not know.
            raise _unusable(found)
        return found.text or None

    async def project(self) -> Project:
        """Know it by its remote, else by its first commit, else by its main folder."""
        remote = await self.ask("remote", "get-url", "origin", check=False)
        if project := projects.of_remote(remote.text):
            return project
        folder = str(self.common_dir).removesuffix(".git").rstrip(os.sep)
        first = await self.ask(
            "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--", check=False
        )
        return projects.of_history(first.text, folder) if first.text else projects.of_folder(folder)


async def find(cwd: str | Path) -> Repository | None:
    if found := await locate(cwd):  # An older Git ignores the settings that turn programs off.
        await command.require_version(2, 32, "That")
    return found


async def locate(cwd: str | Path) -> Repository | None:
    """Any Git will do, for a caller that only looks up commits and remotes."""
    if not await asyncio.to_thread(_may_be_in_one, folder := Path(cwd)):
        return None
    places = "--show-toplevel", "--absolute-git-dir", "--git-common-dir"
    found = await _ask(folder, "rev-parse", "--show-object-format", *places, check=False)
    if b"not a git repository (or any" in found.err:
        return None
    if found.status:
        raise _unusable(found)
    object_format, *paths = found.text.split("\n")
    if len(paths) != len(places):
        raise GitError(f"The path of {cwd!r} has a line break. Rename that folder.")
    root, git_dir, common_dir = await asyncio.to_thread(
        lambda: [(folder / p).resolve() for p in paths]
    )
    if not (folder := await asyncio.to_thread(folder.resolve)).is_relative_to(root):
        raise GitError(
            f"The repository of {cwd} says that its files are in {root}. Check `core.worktree`."
        )
    prefix = "".join(f"{part}/" for part in folder.relative_to(root).parts)
    return Repository(root, prefix, git_dir, common_dir, object_format)


async def require(cwd: str | Path, reason: Reason = Reason.NOT_A_REPOSITORY) -> Repository:
    if repository := await find(cwd):
        return repository
    raise _in_none(cwd, reason)


async def require_reviewable(cwd: str, revision: str | None) -> None:
    """Codex would spend a turn on finding out."""
    if not (repository := await locate(cwd)):
        raise _in_none(cwd, Reason.BAD_PARAMS)
    if revision and not await repository.commit_of(revision):
        words = f"Git knows no branch or commit {one_line(revision)[:80]!r} here. Check its name."
        raise RefusedError(Reason.BAD_PARAMS, words)


async def _ask(folder: Path, *arguments: str | bytes, stdin: bytes = b"", check: bool) -> Result:
    return await command.run(
        folder,
        arguments,
        settings=_NO_PROGRAMS,
        variables=_NO_CONNECTIONS,
        stdin=stdin,
        check=check,
    )


def _turned_off(configuration: Mapping[str, str]) -> set[tuple[str, str]]:
    """Give the kind and the name of each driver that may not run."""
    drivers = list(filter(None, map(_DRIVER.fullmatch, configuration)))
    lfs = [configuration[each[0]] for each in drivers if each.group(1, 2) == ("filter", "lfs")]
    is_lfs_safe = (
        all(map(STANDARD_LFS.fullmatch, lfs))
        and not any(map(LFS_PROGRAM.fullmatch, configuration))
        and shutil.which("git-lfs")
    )
    return {(each[1], each[2]) for each in drivers} - (
        {("filter", "lfs")} if is_lfs_safe else set()
    )


def _may_be_in_one(folder: Path) -> bool:
    """It is much cheaper than to start Git. Codex's sandbox may leave an empty `.git` behind."""
    folder = folder.resolve()
    entries = (each / ".git" for each in (folder, *folder.parents))
    return any(os.path.isfile(each) or os.path.lexists(each / "HEAD") for each in entries)  # noqa: PTH113


def _in_none(cwd: str | Path, reason: Reason) -> RefusedError:
    return RefusedError(reason, f"That needs a Git repository, and {cwd} is not in one.")


def _unusable(result: Result) -> GitError:
    return GitError(f"Git refuses to work in this repository: {result.cause}")
