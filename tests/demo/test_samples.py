import base64
import json
import time
import zlib

import pytest

from pilothouse.demo import samples
from pilothouse.demo.home import Exchange
from pilothouse.demo.model import conversation
from pilothouse.demo.work import Command, Patch, Plan, Thought
from tests.kit.codex import CODEX
from tests.kit.steps import rows, say

KINDS = {Command: "commandExecution", Patch: "fileChange", Plan: "plan", Thought: "reasoning"}


@pytest.fixture
async def client(gateway, home, tmp_path):
    await samples.populate(home, tmp_path / "projects", samples.threads(), CODEX)
    return await gateway.start()


async def listed_samples(client):
    return zip(await rows(client), samples.threads(), strict=True)


async def raw_items(client, thread_id):
    return [item.raw for item in reversed((await client.read_thread(thread_id)).items)]


def kinds(exchange):
    work = [KINDS[type(step)] for step in exchange.work]
    return ["userMessage", *work, *(["agentMessage"] if exchange.reply else [])]


async def test_every_sample_lists_and_reads_as_written(client, tmp_path):
    before = await rows(client)

    for row, sample in await listed_samples(client):
        assert row.cwd == str(tmp_path / "projects" / sample["project"])
        assert (row.source, row.git_branch) == (sample["source"], sample["branch"])
        assert row.name == sample.get("name", sample["turn"][0]["prompt"])
        assert time.time() - row.updated_at == pytest.approx(sample["hours_ago"] * 3600, abs=120)
        exchanges = samples.exchanges(sample)
        page = await client.read_thread(row.thread_id)
        assert [item.raw["type"] for item in reversed(page.items)] == [
            kind for exchange in exchanges for kind in kinds(exchange)
        ]
        assert [turn.status for turn in reversed(page.turns)] == [e.ending for e in exchanges]
        assert all(turn.completed_at for turn in page.turns)

    assert await rows(client) == before
    for by, fewest in (("day", 10), ("project", 5), ("model", 2)):
        assert len((await client.report_tokens(by)).groups) >= fewest


@pytest.mark.exhaustive
async def test_every_sample_can_be_continued_unread(client, model):
    for row, sample in await listed_samples(client):
        final = await say(client, await client.continue_thread(row.thread_id), "Go on")

        assert final.message.text == "You said: Go on"
        assert sample["turn"][0]["prompt"] in str(conversation(model.requests[-1]))


def test_the_attached_chart_is_a_png():
    turns = (turn for sample in samples.threads() for turn in samples.exchanges(sample))
    (url,) = [image for turn in turns for image in turn.images]

    png = base64.b64decode(url.removeprefix("data:image/png;base64,"))
    width, height = int.from_bytes(png[16:20]), int.from_bytes(png[20:24])
    assert png.startswith(b"\x89PNG")
    assert len(zlib.decompress(png.partition(b"IDAT")[2])) == (1 + width) * height


async def test_work_keeps_its_details(gateway, store, project):
    diff = "@@ -1 +1 @@\n-old\n+new\n"
    work = [
        Thought("Look first"),
        Plan("- [x] Look"),
        Command("make", "No rule\n", exit_code=2, milliseconds=1500),
        Patch("a.txt", diff),
        Patch("b.txt", "fresh\n", new=True),
    ]
    thread = store(Exchange("Build it", "It fails", work=work))

    _, thought, plan, command, *patches, _ = await raw_items(await gateway.start(), thread.id)

    assert (thought["summary"], plan["text"]) == (["Look first"], "- [x] Look")
    assert (command["status"], command["exitCode"]) == ("failed", 2)
    assert (command["aggregatedOutput"], command["durationMs"]) == ("No rule\n", 1500)
    assert [(c["path"], c["kind"]["type"], c["diff"]) for p in patches for c in p["changes"]] == [
        (str(project / "a.txt"), "update", diff),
        (str(project / "b.txt"), "add", "fresh\n"),
    ]


def test_a_thread_without_work_is_in_the_legacy_format(source):
    records = [json.loads(line) for line in source.rollout.read_text().splitlines()]

    assert "history_mode" not in records[0]["payload"]
    assert not any("ordinal" in record for record in records)
