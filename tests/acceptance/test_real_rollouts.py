"""Threads that real people's Codex wrote. `TEST_ROLLOUTS` names a folder of them."""

import os
import re
import shutil
from pathlib import Path

import pytest

from tests.kit.rollouts import agreed
from tests.kit.steps import listed, say

FOLDER = os.environ.get("TEST_ROLLOUTS")
ROLLOUTS = sorted(Path(FOLDER).glob("rollout-*.jsonl")) if FOLDER else []


def copy_into(home, original):
    folder = home.path.joinpath("sessions", *original.name[8:18].split("-"))
    folder.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copyfile(original, folder / original.name))


@pytest.mark.parametrize("original", ROLLOUTS, ids=lambda path: path.stem[-36:-28])
async def test_a_real_thread_lists_reads_branches_and_takes_a_turn(
    original, gateway, home, project
):
    rollout = copy_into(home, original)
    thread_id = original.stem[-36:]
    client = await gateway.start()

    assert await listed(client) == [thread_id]
    assert "userMessage" in [item.type for item in (await client.read_thread(thread_id)).items]
    key = await client.continue_thread(thread_id, cwd=project, provider="scripted")
    assert (await say(client, key, "Go on")).message.text == "You said: Go on"
    assert rollout.read_bytes() == original.read_bytes()


@pytest.mark.skipif(not ROLLOUTS, reason="TEST_ROLLOUTS names none.")
async def test_the_reader_agrees_with_codex_and_has_every_call(home, open_codex):
    for original in ROLLOUTS:
        copy_into(home, original)
    codex = await open_codex()
    await codex.call("thread/list")
    for original in ROLLOUTS:
        await codex.call(
            "thread/fork", threadId=original.stem[-36:], ephemeral=True, excludeTurns=True
        )

    kept = await agreed(codex, home.path)

    for original in ROLLOUTS:
        text, found = original.read_text(), kept[original.stem[-36:]]
        if '"history_mode":"paginated"' not in text:
            calls = re.findall(r'_call_output","call_id":"(\w+)"', text)
            assert set(calls) <= {each.item_id for each in found.texts}
        totals = re.findall(r'"total_token_usage":{"input_tokens":(\d+)', text)
        assert sum(each.input for each in found.tokens) == int(totals[-1])
