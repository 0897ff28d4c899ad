"""How much is tried side by side, and how much travels to another machine."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from pilothouse import WaySetting
from pilothouse.protocol.shape import KIB, MIB
from pilothouse.text import CLIPPED
from tests.cli.test_tries import all_in, worktrees
from tests.fleet.test_moves import copies, repo, server
from tests.kit.rollouts import record
from tests.kit.steps import refused, said
from trials.limits.caps import capped
from trials.limits.stated import STATED

__all__ = ["repo", "server"]

pytestmark = pytest.mark.timeout(400)

HISTORY = "The history of [a move](machines.md#continue-on-another-machine), and its packed commits"


async def test_the_ways_of_a_prompt_and_their_texts(repo, gateway, client, source):
    most, limit = STATED["Ways of one prompt"], STATED["The prompt and each reply in a comparison"]
    async with capped(gateway, seconds=120):
        for count in (most + 1, most * 1000):
            with refused("BAD_PARAMS", f"<= {most}\\b"):
                await client.start_tries("Hello", [WaySetting()] * count, thread=source.id)
        assert worktrees(repo) == 0
        for size in (limit - KIB, STATED["A message"]):
            prompt = "x" * size
            tried = await client.start_tries(prompt, [WaySetting()] * most, thread=source.id)
            tried = await all_in(client, tried, "finished")
            texts = [tried.prompt, *(way.reply for way in tried.ways)]
            assert [limit - KIB <= len(text.encode()) <= limit for text in texts] == [True] * 6
            assert {text.endswith(CLIPPED) for text in texts} == {size > limit}
            whole = (await said(client, tried.ways[-1].session_key))[-2:]
            assert whole == [prompt, f"You said: {prompt}"]
            await client.keep_way(tried.id, None)
    assert worktrees(repo) == 0


def add_commits(repo, count):
    commit = "commit refs/heads/main\ncommitter T <t@example.invalid> 1 +0000\ndata 0\n"
    stream = f"{commit}from {repo.git('rev-parse', 'HEAD')}\n{commit * (count - 1)}"
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=repo.path, input=stream.encode(), check=True
    )


async def test_the_commits_and_files_of_a_move(repo, gateway, client, server, source):
    counted, largest = STATED["Commits that a preview counts"], STATED["An uncommitted file"]
    to = {"to_host_id": server.host_id, "cwd": str(server.clone.path)}
    repo.write({"fits": os.urandom(largest), "over": b"", "far": b""})
    os.truncate(repo.path / "over", largest + 1)
    os.truncate(repo.path / "far", largest * 5000)
    async with capped(gateway, server, seconds=120):
        add_commits(repo, counted - 1)
        preview = await client.preview_move(**to, thread_id=source.id)
        assert preview.travels[1] == f"{counted - 1} commits that Server lacks"
        assert f"over {largest // MIB} MiB: far, over." in " ".join(preview.stays)
        add_commits(repo, counted * 200)
        preview = await client.preview_move(**to, thread_id=source.id)
        assert preview.travels[1] == f"At least {counted} commits that Server lacks"
        there = Path((await client.get_chat(await client.continue_thread(source.id, **to))).cwd)
    assert repo.git("-C", there, "rev-parse", "HEAD") == repo.git("rev-parse", "HEAD")
    assert repo.git("-C", there, "status", "--short") == "?? fits"
    assert (there / "fits").read_bytes() == (repo.path / "fits").read_bytes()


async def test_the_history_of_a_move(repo, gateway, client, server, source):
    """One at the limit would take Codex too long, so what fits is only larger than the cap."""
    limit, cap = STATED[HISTORY], 200
    to = {"to_host_id": server.host_id, "cwd": str(server.clone.path)}
    with source.rollout.open("a") as file:
        for _ in range(cap + 50):
            print(json.dumps(record("from_the_future", text=os.urandom(MIB // 2).hex())), file=file)
    async with capped(gateway, server, seconds=180, mib=cap):
        key = await client.continue_thread(source.id, **to)
        assert await said(client, key) == ["Rename the parser", "Done: Rename the parser"]
    arrived = copies(server.home)
    assert sum(file.stat().st_size for file in arrived) > cap * MIB

    os.truncate(source.rollout, limit + 1)
    async with capped(gateway, seconds=60):
        with refused("MOVE_FAILED", "4 GiB.*its own machine"):
            await client.continue_thread(source.id, **to)
    assert copies(server.home) == arrived
