"""How much of a thread is read, sent and exported at once."""

import json

import msgspec
import pytest

from pilothouse.demo.home import Exchange
from pilothouse.protocol.shape import KIB, MIB
from pilothouse.text import CLIPPED
from tests.kit.codex import CODEX
from tests.kit.steps import pages, refused, texts
from trials.limits.stated import STATED
from trials.limits.test_threads import image, serving, steps


@pytest.fixture
def untapped(gateway):
    """The tap would parse and keep every giant message."""
    gateway.configure(appServer={"command": CODEX})
    return gateway


async def test_a_text_or_image_in_a_page(untapped, store):
    limit = STATED["A text or image in a page"]
    threads = {
        size: store(Exchange("Look", "é" * (size // 2), [image(size)]))
        for size in (limit, limit + 2, limit * 100)
    }
    async with serving(untapped) as client:
        for size, thread in threads.items():
            reply, prompt = (await client.read_thread(thread.id)).items
            for shown in (reply.text, reply.raw["text"], prompt.raw["content"][1]["url"]):
                assert len(shown.encode()) <= limit
                assert shown.endswith(CLIPPED) == (size > limit)
            assert reply.truncated == prompt.truncated == (size > limit)

            (reply,) = (await client.read_thread(thread.id, item_id=reply.id)).items
            (prompt,) = (await client.read_thread(thread.id, item_id=prompt.id)).items
            assert reply.text == "é" * (size // 2)
            assert prompt.raw["content"][1]["url"] == image(size)


async def test_an_item_after_clipping(untapped, store):
    each = STATED["A text or image in a page"] - KIB
    most = STATED["An item in a page, after clipping"] // each
    fitting, *over = (
        store(Exchange("Look", "Seen", [image(each)] * count))
        for count in (most - 1, most + 1, most * 10)
    )
    async with serving(untapped) as client:
        prompt = (await pages(client, fitting.id))[-1].items[-1]
        assert (len(prompt.raw["content"][1:]), prompt.truncated) == (most - 1, False)
        for thread in over:
            _, prompt = (await client.read_thread(thread.id)).items
            assert prompt.raw == {
                "type": "userMessage",
                "id": prompt.id,
                "clipped": CLIPPED.strip(),
            }
            assert prompt.truncated


async def test_the_nesting_of_an_item(gateway, source, tap):
    limit = STATED["Nesting of a frame"]
    async with serving(gateway) as client:
        for levels in (limit, limit + 1, limit * 4):
            # Codex itself parses no more than 128 levels.
            inner = json.loads("[" * (levels - 1) + "]" * (levels - 1))
            raw = {"type": "mcpToolCall", "id": "deep", "arguments": inner}
            tap.edit("thread/turns/list", lambda page, r=raw: page["data"][0].update(items=[r]))
            (item,) = (await client.read_thread(source.id)).items
            outline = {"type": "mcpToolCall", "id": "deep", "clipped": CLIPPED.strip()}
            assert (item.raw, item.truncated) == (
                (outline, True) if levels > limit else (raw, False)
            )


async def test_the_turns_of_a_page(untapped, store):
    limit = STATED["A transcript page"]
    threads = {count: store(*steps(count)) for count in (limit, limit + 1, limit * 25)}
    async with serving(untapped) as client:
        for count, thread in threads.items():
            found = await pages(client, thread.id, limit=200)
            assert [len(page.turns) for page in found] == [
                min(left, limit) for left in range(count, 0, -limit)
            ]
            assert texts(found)[::-2] == steps(count)


async def test_the_bytes_of_a_page(untapped, store):
    turns = STATED["A transcript page"]
    share = MIB // turns // 2  # A reply is in a page twice, as `text` and in `raw`.
    fitting, over = (
        store(*(Exchange(step, "x" * size) for step in steps(count)))
        for count, size in ((turns, share - 2 * KIB), (turns * 5, share * 2))
    )
    async with serving(untapped) as client:
        (page,) = await pages(client, fitting.id, limit=200)
        assert 0.9 * MIB < len(msgspec.json.encode(page)) <= MIB

        found = await pages(client, over.id, limit=200)
        assert 0.9 * MIB < max(len(msgspec.json.encode(page)) for page in found) <= MIB
        assert max(len(page.turns) for page in found) < turns
        assert texts(found)[::-2] == steps(turns * 5)


async def test_a_whole_item(untapped, store):
    limit = STATED["A whole item"]
    fitting, *over = (
        store(Exchange("Look", "Seen", [image(size)]))
        for size in (limit - 64 * KIB, limit, limit * 2)
    )

    async def whole_prompt(thread):
        _, prompt = (await client.read_thread(thread.id)).items
        return (await client.read_thread(thread.id, item_id=prompt.id)).items[0]

    async with serving(untapped, seconds=60) as client:  # Nearly all of it is Codex's time.
        assert (await whole_prompt(fitting)).raw["content"][1]["url"] == image(limit - 64 * KIB)
        for thread in over:
            with refused("PAGE_TOO_LARGE", f"{limit // MIB} MiB"):
                await whole_prompt(thread)


@pytest.mark.parametrize(("as_format", "copies"), [("markdown", 1), ("json", 2)])
async def test_an_item_in_an_export(as_format, copies, untapped, store):
    limit = STATED["An item in an export"]
    threads = {
        size: store(Exchange("Dump it", "x" * (size // copies)), "Go on")
        for size in (limit - KIB, limit + KIB, limit * 3 // 2)
    }
    async with serving(untapped) as client:
        for size, thread in threads.items():
            parts = client.export_thread(thread.id, as_format=as_format)
            text = "".join([part.text async for part in parts])
            assert (len(text) > size, CLIPPED.strip() in text) == (size < limit, size > limit)
            assert "Done: Go on" in text


@pytest.mark.parametrize(
    ("shares", "turns_by_page"),
    [([0.49, 0.5], [2]), ([0.5, 0.51], [1, 1]), ([1.01], None), ([2], None)],
    ids=["just below", "two turns above", "one turn above", "far above"],
)
async def test_one_message_from_codex(shares, turns_by_page, untapped, store, source):
    limit = STATED["One message from Codex"]
    thread = store(*(Exchange("Look", "Seen", [image(int(limit * share))]) for share in shares))
    async with serving(untapped, seconds=60) as client:  # Nearly all of it is Codex's time.
        codex = untapped.codex()
        if turns_by_page:
            assert [len(page.turns) for page in await pages(client, thread.id)] == turns_by_page
        else:
            with refused("PAGE_TOO_LARGE"):
                await client.read_thread(thread.id)
        assert (await client.read_thread(source.id)).items
        assert untapped.codex() == codex
