"""How much the tools give a model."""

import msgspec

from pilothouse.demo.home import Exchange
from pilothouse.protocol.shape import KIB, MIB
from pilothouse.text import CLIPPED
from tests.kit.steps import refused
from trials.limits.stated import STATED
from trials.limits.test_threads import image, serving, steps

TURNS, TOTAL_BYTES, TEXT_BYTES = STATED["A tool's read"], MIB, 16 * KIB


def reading(gateway):
    gateway.configure(supervision={"allowRawTranscripts": True})
    return serving(gateway)


async def read(client, thread):
    arguments = {"thread_id": thread.id, "include_turns": True}
    view = (await client.invoke_tool("codex_session_read", arguments))["response"]["thread"]
    return [item for turn in view["turns"] for item in turn["items"]], view["truncated"]


def prompts(items):
    return [item["content"][0]["text"] for item in items if item["type"] == "userMessage"]


async def test_the_turns_of_a_read(gateway, store):
    threads = {count: store(*steps(count)) for count in (TURNS, TURNS + 1, TURNS * 100)}
    async with reading(gateway) as client:
        for count, thread in threads.items():
            items, truncated = await read(client, thread)
            assert (prompts(items), truncated) == (steps(count)[-TURNS:], count > TURNS)


async def test_the_bytes_of_a_read(gateway, store):
    share = TOTAL_BYTES // TURNS // KIB  # In images of 1 KiB, for each turn.
    fitting, *over = (
        store(*(Exchange(step, "Seen", [image(KIB)] * count) for step in steps(TURNS)))
        for count in (share - 3, share + 1, share * 15)
    )
    async with reading(gateway) as client:
        items, truncated = await read(client, fitting)
        assert (prompts(items), truncated) == (steps(TURNS), False)
        assert len(msgspec.json.encode(items)) > 0.95 * TOTAL_BYTES
        for thread in over:
            items, truncated = await read(client, thread)
            assert TOTAL_BYTES / 2 < len(msgspec.json.encode(items)) <= TOTAL_BYTES
            assert (prompts(items), truncated) == (steps(TURNS)[-len(prompts(items)) :], True)


async def test_a_text_in_a_read(gateway, store):
    sizes = (TEXT_BYTES, TEXT_BYTES + 2, TEXT_BYTES * 500)
    thread = store(*(Exchange("Dump it", "é" * (size // 2)) for size in sizes))
    async with reading(gateway) as client:
        items, _ = await read(client, thread)
        fitting, *over = (item["text"] for item in items[1::2])
        assert fitting == "é" * (TEXT_BYTES // 2)
        assert over == ["é" * ((TEXT_BYTES - len(CLIPPED.encode())) // 2) + CLIPPED] * 2


async def test_stored_threads_in_a_list(gateway, store):
    limit = STATED["Stored sessions in a tool's list"]
    newest_first = [store().id for _ in range(limit * 2)][::-1]

    async def list_stored(most):
        arguments = {"include_stored": True, "max_stored_sessions": most}
        answer = await client.invoke_tool("codex_sessions_list", arguments)
        return [session["threadId"] for session in answer["sessions"]]

    async with serving(gateway) as client:
        assert await list_stored(limit) == newest_first[:limit]
        for most in (limit + 1, limit * 1000):
            with refused("BAD_PARAMS", f"<= {limit}\\b"):
                await list_stored(most)
