"""Snapshots and the list of changes beside Git alone, and the disk that snapshots take."""

import asyncio
import itertools
import random
import sqlite3
import sysconfig
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.figures import Figure, compare, seconds, share
from benchmarks.rig import Rig
from pilothouse.git import repository
from pilothouse.git.snapshots import SnapshotStore
from pilothouse.protocol.methods.changes import ListChanges
from pilothouse.protocol.methods.operations import Create
from pilothouse.protocol.shape import KIB
from pilothouse.state import StateFolder
from pilothouse.store.database import open_database
from tests.kit.agent import Agent
from tests.kit.host import Host
from tests.kit.repository import Repo

FILES = 50_000
FEWER_FILES = 2000
SAMPLES = 15
TURNS = 1000
_FILES_A_TURN = 3


async def measure(rig: Rig) -> AsyncIterator[Figure]:
    scratch = rig.gateway.state.parent
    large = await _Project.of(scratch / "large", FILES)
    store = SnapshotStore(scratch / "snapshots", await repository.require(large.repo.path))

    async def snapshot() -> None:
        assert await repository.require(large.repo.path) == store.repository  # As in a turn.
        await store.take([], afresh=True)

    yield Figure(f"The first snapshot of {FILES:,} files", await seconds(snapshot), "s")
    name, status = "A snapshot, against `git status`", partial(large.git, "status")
    yield await compare(name, snapshot, status, samples=SAMPLES, goal=2, before_each=large.edit)
    await large.git("commit", "-qam", "So far")
    async with _chat(scratch / "large-host", large) as chat:
        name, stat = (
            "The list of changes, against `git diff --stat`",
            partial(large.git, "diff", "--stat"),
        )
        yield await compare(
            name, chat.list_changes, stat, samples=SAMPLES, goal=1.5, before_each=chat.turn
        )
    async with _chat(
        scratch / "small-host", await _Project.of(scratch / "small", FEWER_FILES)
    ) as chat:
        added = sum([await chat.turn() for _ in range(TURNS)])
        name = f"The disk for {TURNS:,} turns on {FEWER_FILES:,} files, against what they added"
        yield share(name, await chat.disk() / KIB, added / KIB, "KiB", goal=2)


class _Project:
    def __init__(self, folder: Path, files: int) -> None:
        self.repo, self._chance = Repo(folder), random.Random(files)
        self._names = [f"part-{n // 2500}/unit-{n // 50}/file-{n}.py" for n in range(files)]
        self._texts = _texts(self._chance)

    @classmethod
    async def of(cls, folder: Path, files: int) -> "_Project":
        project = cls(folder, files)
        project.repo.write(dict(zip(project._names, project._texts, strict=False)))
        project.repo.sh("git add . && git commit -qm Begin && git gc -q")
        await asyncio.sleep(2)  # Git reads a file again for as long as it is as new as the index.
        await project.git("status")
        return project

    async def git(self, *arguments: str) -> None:
        await asyncio.to_thread(self.repo.git, *arguments)

    async def edit(self) -> int:
        """Add to a few files, and give the number of bytes."""
        added = 0
        for name in self._chance.sample(self._names, _FILES_A_TURN):
            with (self.repo.path / name).open("ab") as file:
                added += file.write(next(self._texts))
        return added


@dataclass
class _Chat:
    """It is on a real runner with a made-up agent, since only the snapshots are measured."""

    host: Host
    key: str
    project: _Project

    async def turn(self) -> int:
        run = await self.host.turn(self.key, uuid.uuid4().hex)
        added = await self.project.edit()
        run.end()
        await self.host.next()
        return added

    async def list_changes(self) -> None:
        assert (await self.host.perform(ListChanges(chat_key=self.key))).files

    async def disk(self) -> int:
        """Count the blocks of the snapshots, and the database's records of them."""
        await self.list_changes()  # That waits for any packing.
        state = self.host.state
        with closing(sqlite3.connect(state.database)) as sql:
            (recorded,) = sql.execute("SELECT sum(length(body)) FROM edits").fetchone()
        return recorded + sum(512 * each.lstat().st_blocks for each in state.snapshots.rglob("*"))


@asynccontextmanager
async def _chat(folder: Path, project: _Project) -> AsyncIterator[_Chat]:
    (state := StateFolder(folder)).create()
    async with open_database(state.database) as database:
        await (host := Host(state, database, Agent("default", folder / "home"))).start()
        try:
            yield _Chat(host, await host.perform(Create(str(project.repo.path))), project)
        finally:
            await host.tasks.close()


def _texts(chance: random.Random) -> Iterator[bytes]:
    """Give pieces of real code, of about 1 KiB."""
    code = b"".join(f.read_bytes() for f in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))
    for number in itertools.count():
        start = chance.randrange(len(code) - KIB)
        yield code[start : start + KIB] + f"\n# {number}\n".encode()
