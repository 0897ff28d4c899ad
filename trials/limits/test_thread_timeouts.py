"""How long a slow Codex is waited for. The replies are its own, and the tap holds them back."""

import asyncio
import time

from tests.kit.codex import CODEX
from tests.kit.gateway import eventually
from tests.kit.steps import refused
from trials.limits.stated import STATED
from trials.limits.test_threads import serving, steps

MARGIN_SECONDS = 3


async def either_side_of(limit, tap, method, call):
    """Make two calls side by side. One's reply comes just in time, and the other's never does."""
    began = time.monotonic()
    never, unanswered = tap.stall(method), asyncio.create_task(call())
    await never.reached.wait()
    late, answered = tap.stall(method), asyncio.create_task(call())
    asyncio.get_running_loop().call_later(limit - MARGIN_SECONDS, late.release.set)
    await asyncio.wait([unanswered])
    assert limit <= time.monotonic() - began < limit + MARGIN_SECONDS
    assert late.reached.is_set()
    return answered, unanswered


async def test_an_answer_from_codex(gateway, source, tap):
    limit = STATED["Codex's answer"]
    async with serving(gateway, seconds=limit + 10) as client:
        answered, unanswered = await either_side_of(
            limit, tap, "thread/read", lambda: client.read_thread(source.id)
        )
        with refused("APP_SERVER_UNAVAILABLE", f"{limit} s"):
            await unanswered
        assert (await answered).items == (await client.read_thread(source.id)).items


async def test_finding_a_match(gateway, store, tap):
    history = steps(STATED["A transcript page"] * 2)
    thread = store(*history)
    async with serving(gateway) as client:
        answered, unanswered = await either_side_of(
            STATED["Finding a match in a transcript"],
            tap,
            "thread/turns/list",
            lambda: client.read_thread(thread.id, match=history[0]),
        )
        found, newest = await answered, await unanswered
        assert (found.match_id, found.items[0].text) == (found.items[0].id, f"Done: {history[0]}")
        assert (newest.match_id, newest.items[0].text) == (None, f"Done: {history[-1]}")


async def test_an_endpoints_answer_to_a_list(gateway, source, tap):
    second = {"id": "second", "command": CODEX}
    gateway.configure(supervision={"endpoints": [{"id": "local"}, second]})
    async with serving(gateway, seconds=40) as client:

        async def list_sessions():
            answer = await client.invoke_tool("codex_sessions_list", {"include_stored": True})
            failed = {error["endpointId"]: error["reason"] for error in answer["errors"]}
            return [session["endpointId"] for session in answer["sessions"]], failed

        async def both_answer():
            return await list_sessions() == (["local", "second"], {})

        await eventually(both_answer)
        answered, unanswered = await either_side_of(
            STATED["An endpoint's answer to a tool's list"],
            tap,
            "thread/loaded/list",
            list_sessions,
        )
        assert await answered == (["local", "second"], {})
        assert await unanswered == (["second"], {"local": "APP_SERVER_UNAVAILABLE"})
