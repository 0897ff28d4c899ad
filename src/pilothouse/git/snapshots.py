"""Snapshots of one folder, in a repository of our own.

It has its own index and configuration, and no attributes apply. So a snapshot has each file's
exact bytes, touches nothing of the user's, and runs nothing that a turn could have written. It
borrows the user's objects, and so stores only what their repository lacks.
"""

import asyncio
import os
import tempfile
import time
import zlib
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pilothouse.git import command, diffs
from pilothouse.git.command import GitError, Result, joined
from pilothouse.git.diffs import Edits, Version
from pilothouse.git.repository import Repository
from pilothouse.git.survey import survey
from pilothouse.protocol.changes import LARGEST_FILE, Omission

_NO_ATTRIBUTES = "* -text -filter -ident !eol !diff !working-tree-encoding\n"
_SETTINGS = {
    "core.bare": "false",
    "core.hooksPath": os.devnull,
    "core.splitIndex": "true",  # A small change then rewrites a small file.
    "splitIndex.sharedIndexExpire": "now",
    "index.version": "4",
    "core.looseCompression": "1",
}
_ALONE = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_SNAPSHOTS_A_PACK = 40
_FILES_LIKE_A_SNAPSHOT = 100
_PACK_EVERY_SECONDS = 7 * 86400  # The user's Git keeps an unused object for twice as long.


class Snapshot(NamedTuple):
    tree: str
    left_out: dict[bytes, Omission]


class SnapshotStore:
    """Whoever takes, restores or packs holds `lock`."""

    def __init__(self, path: Path, repository: Repository) -> None:
        self.path = path
        self.repository = repository
        self.lock = asyncio.Lock()
        self.version = object()
        """It is another after each packing, which removes the trees that `trees_of` made."""
        self._packed = path / "packed"
        self._tree: str | None = None
        self._unpacked = 0
        self._users_index: tuple[int, int] | None = None
        self._tracked_but_ignored: set[bytes] = set()
        self._left_out: list[bytes] = []
        """Those of them that were left out, which no other list would bring up again."""
        self._excluding: dict[str, str] = {}
        self._may_have_ignored = True

    @property
    def needs_packing(self) -> bool:
        return self._unpacked >= _SNAPSHOTS_A_PACK

    @property
    def may_lack_objects(self) -> bool:
        """Say whether the user's Git has had the time to prune some that we borrow."""
        return (
            self._packed.exists()
            and time.time() - self._packed.stat().st_mtime > _PACK_EVERY_SECONDS
        )

    async def take(self, secrets: Sequence[Path], *, afresh: bool) -> Snapshot:
        """`afresh` drops the files that are now ignored, which must not look like a deletion."""
        if self._tree is None:
            await self._open()
        try:
            return await self._take(secrets, afresh)
        except GitError:  # A file may have changed while it was read.
            self._tree = self._users_index = None
            return await self._take(secrets, afresh)

    async def versions(self, snapshot: Snapshot) -> dict[bytes, Version]:
        listed = await self.git("ls-tree", "-r", "-z", snapshot.tree)
        entries = (field.partition(b"\t") for field in listed.fields)
        return {path: Version(*facts.decode().split()[::2]) for facts, _, path in entries}

    async def edits(self, before: Snapshot, after: Snapshot) -> Edits:
        if before.tree == after.tree:
            return {}
        found = await self.git("diff-tree", "-r", "-z", "--no-renames", before.tree, after.tree)
        unknown = before.left_out.keys() | after.left_out.keys()
        return {p: edit for p, edit in diffs.edits_in(found.fields).items() if p not in unknown}

    def uncovered(self, edits: Edits, since_ms: int) -> list[bytes]:
        """Give the files that only seem new: they are older, and have lost their ignore rule."""
        if not any(path.endswith(b".gitignore") for path in edits):
            return []
        moved = {edit.old for edit in edits.values()}  # With its folder, a file keeps its times.
        new = (path for path, edit in edits.items() if not edit.old and edit.new not in moved)
        return [
            path for path in new if _is_older(self.repository.root / os.fsdecode(path), since_ms)
        ]

    async def trees_of(self, edits: Edits) -> list[str]:
        """Give a tree of the files before some edits, and one of them after."""
        sides = ({path: edit[side] for path, edit in edits.items()} for side in (0, 1))
        return await asyncio.gather(*map(self._tree_of, sides))

    async def _tree_of(self, files: Mapping[bytes, Version | None]) -> str:
        entries = [f"{v.mode} {v.blob}\t".encode() + path for path, v in files.items() if v]
        with tempfile.TemporaryDirectory(dir=self.path) as scratch:
            own = Path(scratch, "index")
            await self.git(
                "update-index", "--replace", "-z", "--index-info", stdin=joined(entries), index=own
            )
            return (await self.git("write-tree", index=own)).text

    async def write_files(self, edits: Edits) -> None:
        """Git first checks that each file is as expected, and it never writes through a link."""
        trees, self._tree = await self.trees_of(edits), None
        await self.git("read-tree", "-m", "-u", *trees)
        self.repository.folder.mkdir(parents=True, exist_ok=True)  # Git removes it if it is empty.

    async def ignored(self, paths: Sequence[bytes]) -> set[bytes]:
        """Give those that today's rules ignore, and that the user's Git does not track."""
        asked = joined([b"./" + path for path in paths])  # Else a colon would start magic.
        found = await self.git(
            "check-ignore", "--no-index", "-z", "--stdin", stdin=asked, check=False
        )
        return {path[2:] for path in found.fields} - self._tracked_but_ignored

    async def pack(self, blobs: Mapping[str, bytes], trees: Collection[str]) -> None:
        """Keep only the index, some trees, and our own copy of some blobs, each with its path."""
        objects = self.path / "objects"
        old, target = (
            set(objects.glob("*/*")) - set(objects.glob("info/*")),
            str(objects / "pack/pack"),
        )
        asked = "".join(f"{blob}\n" for blob in blobs).encode()
        found = await self.git("cat-file", "--batch-check=%(objectname)", stdin=asked)
        # A path only tells Git which blobs are alike.
        listed = (
            f"{blob} {zlib.crc32(blobs[blob])}\n"
            for blob in found.text.split("\n")
            if blob in blobs
        )
        packs = [
            await self.git(
                "pack-objects", "-q", "--delta-base-offset", target, stdin="".join(listed).encode()
            )
        ]
        roots = "".join(f"{tree}\n" for tree in trees).encode()
        not_again = (f"--keep-pack=pack-{name}.pack" for name in packs[0].text.split())
        current = "pack-objects", "-q", "--revs", "--local", *not_again, target
        try:
            packs.append(await self.git(*current, "--indexed-objects", stdin=roots))
        except GitError:  # An object that we borrowed is gone, so all files must be read again.
            (self.path / "index").unlink(missing_ok=True)
            self._tree = self._users_index = None
        else:
            kept = {f"pack-{name}" for pack in packs for name in pack.text.split()}
            await asyncio.to_thread(_remove, [file for file in old if file.stem not in kept])
        self._unpacked, self.version = 0, object()
        self._packed.touch()

    async def git(
        self,
        *arguments: str | bytes,
        stdin: bytes = b"",
        index: Path | None = None,
        check: bool = True,
    ) -> Result:
        root, settings = self.repository.root, _SETTINGS | self._excluding
        variables = _ALONE | {"GIT_DIR": str(self.path), "GIT_WORK_TREE": str(root)}
        if index:
            variables["GIT_INDEX_FILE"], settings["core.splitIndex"] = str(index), "false"
        return await command.run(
            root,
            arguments if arguments[0] == "check-ignore" else ["--literal-pathspecs", *arguments],
            settings=settings,
            variables=variables,
            stdin=stdin,
            check=check,
        )

    async def _open(self) -> None:
        if not self._packed.exists():
            kind = f"--object-format={self.repository.object_format}"
            making = "init", "-q", "--bare", "--template=", kind, str(self.path)
            await command.run(self.path.parent, making, settings={}, variables=_ALONE)
            (self.path / "info").mkdir(exist_ok=True)
            (self.path / "info/attributes").write_text(_NO_ATTRIBUTES, encoding="utf-8")
            self._packed.touch()
        borrowed = os.fsencode(self.repository.common_dir / "objects")
        (self.path / "objects/info/alternates").write_bytes(borrowed + b"\n")
        (self.path / "index.lock").unlink(missing_ok=True)  # A kill may have left it.

    async def _take(self, secrets: Sequence[Path], afresh: bool) -> Snapshot:
        forced, within = await self._follow_users_rules(), ("--", self.repository.prefix or ".")
        listing = "ls-files", "-z", "--exclude-standard"
        known, others = await asyncio.gather(
            self.git("diff-files", "-z", "--name-only", *within),
            self.git(*listing, "--others", *within),
        )
        paths = dict.fromkeys([*known.fields, *others.fields, *forced, *self._left_out])
        found = await asyncio.to_thread(survey, self.repository.root, paths, secrets)
        self._left_out = [path for path in found.left_out if path in self._tracked_but_ignored]
        self._may_have_ignored |= any(path.endswith(b".gitignore") for path in found.to_read)
        dropped = list(set(found.to_drop).intersection(known.fields))
        if dropped:
            await self.git("update-index", "--force-remove", "-z", "--stdin", stdin=joined(dropped))
        if found.to_read:
            reading = "update-index", "--add", "--remove", "--replace", "-z", "--stdin"
            await self.git(*reading, stdin=joined(found.to_read))
        if afresh and self._may_have_ignored:
            ignored = set((await self.git(*listing, "--cached", "--ignored")).fields)
            if dropped := list(ignored - self._tracked_but_ignored):
                await self.git(
                    "update-index", "--force-remove", "-z", "--stdin", stdin=joined(dropped)
                )
            self._may_have_ignored, self._tree = False, None
        if dropped or found.to_read or self._tree is None:
            tree = (await self.git("write-tree", "--missing-ok")).text
            self._unpacked += (tree != self._tree) + len(found.to_read) // _FILES_LIKE_A_SNAPSHOT
            self._tree = tree
        return Snapshot(self._tree, found.left_out)

    async def _follow_users_rules(self) -> Collection[bytes]:
        """Ignore what their Git does. Give the files that it tracks anyway, if those changed."""
        users = self.repository
        own_rules = await asyncio.to_thread(_content, users.common_dir / "info/exclude")
        if own_rules != _content(copy := self.path / "info/exclude"):
            copy.write_bytes(own_rules)
            self._may_have_ignored, self._users_index = True, None
        if (stamp := _stamp(users.git_dir / "index")) == self._users_index:
            return ()
        listing = (
            "ls-files",
            "-z",
            "--cached",
            "--ignored",
            "--exclude-standard",
            "--",
            users.prefix or ".",
        )
        tracked, setting = await asyncio.gather(
            users.ask(*listing),
            users.ask("config", "--type=path", "core.excludesFile", check=False),
        )
        self._excluding = {"core.excludesFile": setting.text} if setting.text else {}
        self._users_index, self._tracked_but_ignored = stamp, set(tracked.fields)
        return self._tracked_but_ignored


def _stamp(file: Path) -> tuple[int, int]:
    with suppress(OSError):
        return (facts := file.stat()).st_mtime_ns, facts.st_size
    return 0, 0


def _is_older(file: Path, than_ms: int) -> bool:
    with suppress(OSError):
        return file.lstat().st_ctime_ns // 1_000_000 <= than_ms
    return False


def _content(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() and file.stat().st_size < LARGEST_FILE else b""


def _remove(files: Sequence[Path]) -> None:
    for file in files:
        file.unlink()
    for folder in {file.parent for file in files if file.parent.name != "pack"}:
        with suppress(OSError):
            folder.rmdir()
