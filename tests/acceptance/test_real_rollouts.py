"""Threads that real people's Codex wrote. They are not part of this repository."""

import shutil
from pathlib import Path

import pytest

from tests.kit.steps import listed, say

ROLLOUTS = sorted((Path(__file__).parents[3] / "shared" / "rollouts").glob("rollout-*.jsonl"))


@pytest.mark.parametrize("original", ROLLOUTS, ids=lambda path: path.stem[-36:-28])
async def test_a_real_thread_lists_reads_branches_and_takes_a_turn(
    original, gateway, home, project
):
    folder = home.path.joinpath("sessions", *original.name[8:18].split("-"))
    folder.mkdir(parents=True)
    rollout = Path(shutil.copyfile(original, folder / original.name))
    thread_id = original.stem[-36:]
    client = await gateway.start()

    assert await listed(client) == [thread_id]
    assert "userMessage" in [item.type for item in (await client.read_thread(thread_id)).items]
    key = await client.continue_thread(thread_id, cwd=project, provider="scripted")
    assert (await say(client, key, "Go on")).message.text == "You said: Go on"
    assert rollout.read_bytes() == original.read_bytes()
