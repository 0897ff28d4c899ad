"""What a destination does with a parcel, and above all with a bad one."""

import asyncio
import json
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import AsyncMock
from uuid import UUID

import pytest

from pilothouse import disk
from pilothouse.agents.codex.driver.moving import CodexHistories
from pilothouse.agents.codex.rollouts import copies, files, history
from pilothouse.errors import Reason, RefusedError
from pilothouse.git import repository, transfer
from pilothouse.moves.relay import Pace
from pilothouse.protocol.catalog import MovedFrom
from pilothouse.protocol.ids import new_copy_id
from pilothouse.protocol.methods import moves as m
from pilothouse.protocol.methods.operations import InterruptAll
from pilothouse.protocol.moves import LARGEST_CHUNK, Departure, Parcel, StoredHistory
from pilothouse.runner.moves.parcels import part_of
from tests.kit.repository import Repo
from tests.kit.steps import exhaustive, refused

pytestmark = pytest.mark.process

ID = "a" * 32
META = {"timestamp": "", "type": "session_meta", "payload": {"history_base": {"thread_id": "x"}}}
LINES = json.dumps(META).encode() + b'\n{"type": "event_msg"}\n{"torn'


class Move:
    """A parcel as another machine would send it, to a made-up agent with Codex's files."""

    def __init__(self, host, folder):
        self.host, self.folder, self.home = host, folder, folder / "home"
        self.source = Repo(folder / "source", {"a": "1"})
        self.source.git("clone", ".", "../clone")
        self.clone = Repo(folder / "clone")
        self.home.mkdir()

        async def connect():
            return SimpleNamespace(home=self.home, version="0.173.0")

        host.agent.folder = self.home
        host.agent.histories = CodexHistories(connect, lambda _: asyncio.sleep(0))
        stored = host.agent.thread
        host.agent.thread = lambda _: stored("source")

    async def pack(self, lines=LINES, secrets=()):
        shutil.rmtree(parts := self.folder / "parts", ignore_errors=True)
        parts.mkdir()
        here = await repository.require(self.source.path)
        code, _ = await transfer.describe(here, [])
        (parts / "history").write_bytes(files.zstd.compress(lines))
        tip = await transfer.pack(here, code.commits[0], [], secrets, parts / "code")
        departure = Departure(
            **dict.fromkeys(["thread_id", "home_id", "title", "cwd"], "x"),
            **dict.fromkeys(["prompt_title", "last_turn_id", "before_turn_id"]),
            history=StoredHistory("scripted", None, "0.173.9", len(lines)),
            is_full=True,
            omissions=[],
            code=code,
        )
        sizes = {name: await part_of(parts / name) for name in ("history", "code")}
        self.parcel = Parcel(departure, sizes, tip)
        return departure

    async def send(self):
        await self.host.perform(m.ExpectParcel(ID, self.parcel, str(self.clone.path)))
        for name in self.parcel.parts:
            content = (self.folder / "parts" / name).read_bytes()
            await self.host.perform(m.WriteParcel(ID, name, 0, content))

    async def unpack(self):
        terms = m.Terms(str(self.clone.path))
        return await self.host.perform(m.UnpackMove(ID, self.parcel, terms, MovedFrom("h", "Desk")))

    def made(self):
        places = self.host.state.parcels, self.host.state.worktrees
        return [
            *(each for place in places for each in place.glob("*")),
            *self.home.glob("sessions/*/*/*/*"),
            *self.host.bindings.all(),
            *self.clone.git(
                "for-each-ref", "--format=%(refname)", "refs/heads/pilothouse-*"
            ).split(),
        ]


@pytest.fixture
def move(host, tmp_path):
    return Move(host, tmp_path / "move")


async def test_a_parcel_that_is_not_as_announced_leaves_nothing(move, host):
    async def refusal(words, reason="MOVE_FAILED"):
        with refused(reason, words):
            await move.unpack()
        assert move.made() == []

    await move.pack()
    await move.send()
    with refused("MOVE_FAILED", "longer than was announced"):
        await host.perform(m.WriteParcel(ID, "history", 1 << 40, b"x"))
    await host.perform(m.WriteParcel(ID, "history", 3, b"x"))
    await refusal("checksum is wrong")
    await refusal("cut short")

    (await move.pack(LINES + b" " * 10_000_000)).history.bytes = len(LINES)
    await move.send()
    await refusal("its size is not the one")

    await move.pack(b'{"type": "event_msg"}\n')
    await move.send()
    await refusal("does not start as a session")

    await move.pack()
    move.parcel.tip = "1" * 40
    await move.send()
    await refusal("did not arrive", "GIT_FAILED")

    move.source.sh(
        """tree=$(git ls-tree @ | sed 's/a$/config/' | git mktree)
        tree=$(printf '40000 tree %s\\t.git\\n' $tree | git mktree)
        git update-ref HEAD $(git commit-tree -p @ -m Odd $tree)"""
    )
    await move.pack()
    await move.send()
    await refusal("invalid path", "WORKTREE_FAILED")


async def test_what_cannot_arrive_is_refused_before_anything_is_written(move, host, monkeypatch):
    departure = await move.pack()
    plan = m.PlanMove(departure, m.Terms(str(move.clone.path)))
    assert (await host.perform(plan)).known_commits == departure.code.commits
    departure.history.version = "0.174.0"
    with refused("CODEX_TOO_OLD", "needs Codex 0.174.0, and the Codex here is 0.173.0"):
        await host.perform(plan)
    departure.history.version, departure.history.bytes = "0.1.0", 1 << 30
    monkeypatch.setattr(disk.shutil, "disk_usage", lambda _: SimpleNamespace(free=2 << 30))
    with refused("DISK_TOO_FULL", "2,112 MiB"):
        await host.perform(plan)
    with refused("DISK_TOO_FULL"):
        await move.send()
    departure.history.bytes = 5 << 30
    with refused("MOVE_FAILED", "4 GiB"):
        await move.send()
    assert move.made() == []


@pytest.mark.parametrize("prefix", ["link/", *exhaustive("../", "/etc/")])
async def test_a_kill_leaves_nothing_and_no_name_leads_out_of_the_worktree(move, host, prefix):
    move.source.sh("ln -s /etc link")
    (await move.pack()).code.prefix = prefix
    await move.send()
    host.agent.ceiling, usual = lambda cwd: reached.set() or asyncio.Future(), host.agent.ceiling
    reached, unpacking = asyncio.Event(), asyncio.create_task(move.unpack())
    await reached.wait()
    await host.start()
    await asyncio.gather(unpacking, return_exceptions=True)
    assert len(move.made()) == 4
    await asyncio.gather(*host.runner.settle_moves())
    assert move.made() == []

    host.agent.ceiling = usual
    await move.send()
    cwd = (await move.unpack()).cwd
    assert [cwd] == [str(each) for each in host.state.worktrees.iterdir()]
    (copy,) = move.home.glob("sessions/*/*/*/*.jsonl")
    meta, event = map(json.loads, copy.read_text().splitlines())
    assert (meta["payload"]["cwd"], event) == (cwd, {"type": "event_msg"})
    assert "history_base" not in meta["payload"]


async def test_a_move_that_fails_with_its_agent_is_cleared_away_when_that_is_back(move, host):
    down = RefusedError(Reason.APP_SERVER_UNAVAILABLE, "It is down.")
    host.agent.ceiling = AsyncMock(side_effect=down)
    host.agent.histories = replace(
        host.agent.histories, delete_thread=AsyncMock(side_effect=[down, None])
    )
    await move.pack()
    await move.send()
    with refused("APP_SERVER_UNAVAILABLE"):
        await move.unpack()
    assert move.made() == []

    await move.send()
    await host.perform(InterruptAll())
    assert move.made() == []


async def test_a_login_does_not_travel_even_if_it_is_staged(move):
    move.source.sh("mkdir home; echo 1 >home/auth.json; echo 2 >a; git add .")
    await move.pack(secrets=[move.source.path / "home/auth.json"])
    await move.send()
    assert Repo(Path((await move.unpack()).cwd)).git("status", "--short") == "M  a"
    assert move.source.git("status", "--short") == "M  a\nA  home/auth.json"


def test_tokens_from_a_machine_whose_clock_is_ahead_are_not_counted_again():
    def take(at, kind, **payload):
        line = {"timestamp": f"1970-01-01T00:00:{at}Z", "type": kind, "payload": payload}
        return lines.take(json.dumps(line).encode() + b"\n")

    def id_at(second):
        return str(UUID(f"{1000 * second:012x}7{'0' * 19}"))

    def is_counted(began, written):
        take(written, "event_msg", type="task_started", turn_id=id_at(began))
        usage = {f"{kind}_token_usage": {"input_tokens": began} for kind in ("total", "last")}
        return bool(take(written, "event_msg", type="token_count", info=usage))

    lines = history.History(id_at(20))
    take(20, "session_meta", id=id_at(20), forked_from_id=new_copy_id())
    assert [is_counted(10, 20), is_counted(50, 20), is_counted(21, 21)] == [False, False, True]


def test_a_thread_whose_base_is_missing_does_not_leave(tmp_path):
    base = {"thread_id": "gone", "end_byte_offset": 1}
    line = {"type": "session_meta", "payload": {"id": "a", "history_base": base}}
    (rollout := tmp_path / "rollout.jsonl").write_text(json.dumps(line) + "\n")
    with pytest.raises(FileNotFoundError, match="goes on from"):
        copies.stretches(str(tmp_path), str(rollout))


@pytest.mark.parametrize("bytes_a_second", [1e5, 1e6, 1e7, 1e9])
@pytest.mark.parametrize("latency", [0.001, 0.2])
def test_chunks_fill_a_link_and_hardly_queue_on_it(bytes_a_second, latency):
    pace = Pace()
    for _ in range(50):
        pace.took(pace.size, latency + (queueing := 4 * pace.size / bytes_a_second))
    assert queueing < 0.2
    assert queueing > 0.05 or pace.size == LARGEST_CHUNK
