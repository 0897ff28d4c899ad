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
SAMPLES = 15
TURNS = 1000
_FILES_A_TURN = 3


async def measure(rig: Rig) -> AsyncIterator[Figure]:
    scratch, chance = rig.gateway.state.parent, random.Random(1)
    texts = _texts(chance)
    names = [f"part-{n // 2500}/unit-{n // 50}/file-{n}.py" for n in range(FILES)]
    repo = Repo(scratch / "large")
    repo.write({name: next(texts) for name in names})
    repo.sh("git add . && git commit -qm Begin && git gc -q")
    await asyncio.sleep(2)  # Git reads a file again for as long as it is as new as the index.
    repo.git("status")

    async def edit() -> None:
        repo.write({name: next(texts) for name in chance.sample(names, _FILES_A_TURN)})

    async def git(*arguments: str) -> None:
        await asyncio.to_thread(repo.git, *arguments)

    store = SnapshotStore(scratch / "snapshots", await repository.require(repo.path))

    async def snapshot() -> None:
        found = await repository.require(repo.path)  # Each one looks for its repository first.
        assert found == store.repository
        await store.take([], afresh=True)

    yield Figure(f"The first snapshot of {FILES:,} files", await seconds(snapshot), "s")
    name = "A snapshot, against `git status`"
    yield await compare(
        name, snapshot, lambda: git("status"), samples=SAMPLES, goal=2, before_each=edit
    )

    repo.git("commit", "-qam", "So far")
    async with _chat(scratch / "host", repo) as chat:

        async def turn() -> int:
            added = {name: next(texts) for name in chance.sample(names, _FILES_A_TURN)}
            await chat.turn(added)
            return sum(map(len, added.values()))

        async def listed() -> None:
            assert (await chat.host.perform(ListChanges(chat_key=chat.key))).files

        name, stat = (
            "The list of changes, against `git diff --stat`",
            partial(git, "diff", "--stat"),
        )
        yield await compare(name, listed, stat, samples=SAMPLES, goal=1.5, before_each=turn)
        before = chat.disk()
        changed = sum([await turn() for _ in range(TURNS)])
        name = f"The disk for {TURNS:,} turns, against the bytes that they added"
        yield share(name, (chat.disk() - before) / KIB, changed / KIB, "KiB", goal=2)


@dataclass
class _Chat:
    """It is on a real runner with a made-up agent, since only the snapshots are measured."""

    host: Host
    key: str
    repo: Repo

    async def turn(self, added: dict[str, bytes]) -> None:
        run = await self.host.turn(self.key, uuid.uuid4().hex)
        for name, text in added.items():
            with (self.repo.path / name).open("ab") as file:
                file.write(text)
        run.end()
        await self.host.next()

    def disk(self) -> int:
        """Count the blocks of the snapshots, and the database's records of them."""
        state = self.host.state
        with closing(sqlite3.connect(state.database)) as sql:
            (recorded,) = sql.execute("SELECT sum(length(body)) FROM edits").fetchone()
        return recorded + sum(512 * each.lstat().st_blocks for each in state.snapshots.rglob("*"))


@asynccontextmanager
async def _chat(folder: Path, repo: Repo) -> AsyncIterator[_Chat]:
    (state := StateFolder(folder)).create()
    async with open_database(state.database) as database:
        await (host := Host(state, database, Agent("default", folder / "home"))).start()
        try:
            yield _Chat(host, await host.perform(Create(str(repo.path))), repo)
        finally:
            await host.tasks.close()


def _texts(chance: random.Random) -> Iterator[bytes]:
    """Give pieces of real code, of about 1 KiB."""
    code = b"".join(f.read_bytes() for f in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))
    for number in itertools.count():
        start = chance.randrange(len(code) - KIB)
        yield code[start : start + KIB] + f"\n# {number}\n".encode()
