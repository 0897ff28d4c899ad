"""Driving the real Codex terminal client from the command line."""

import asyncio
import os
import signal

import pytest

from tests.hook.steps import install_hook
from tests.kit.codex_terminal import codex_terminal
from tests.kit.gateway import eventually
from tests.kit.steps import listed
from tests.kit.terminal import in_terminal


@pytest.mark.exhaustive
async def test_a_reply_makes_a_terminal_ask_and_its_answer_comes_back(gateway, home, project):
    await install_hook(gateway)
    client, made = await gateway.start(), project.parent / "made"
    await client.set_away(True)

    async with codex_terminal(home, project, "Hello") as terminal:
        (thread,) = await eventually(lambda: listed(client))
        order = f"Please !approve touch {made} && echo Made it"
        replying = asyncio.create_task(gateway.cli("codex", "reply", thread[-8:], order))
        await eventually(lambda: client.list_replies(thread))
        needed = await gateway.cli("wait", thread[-8:], "--json")
        assert (needed.status, needed.json["state"], made.exists()) == (6, "needsYou", False)
        short_id = needed.json["requests"][0]["id"][-8:]
        assert f"{short_id} · terminal session {thread[-8:]}" in (await gateway.cli("inbox")).out
        assert (await gateway.cli("approve", short_id)).status == 0

        replied = await replying
        assert (replied.status, replied.out) == (0, "Done. The tool said: Made it\n")
        steps = [replied.err.index(words) for words in ("Waiting", "Taken.", f"approve {short_id}")]
        assert (steps[0], made.exists()) == (min(steps), True)
        assert (await gateway.cli("wait", thread)).status == 0
        await terminal.shows("The tool said: Made it")
        await terminal.leave()

    closed = await gateway.cli("codex", "reply", thread, "Anyone?")
    assert (closed.status, f"codex continue {thread[-8:]}" in closed.err) == (4, True)


@pytest.mark.exhaustive
async def test_a_reply_that_waits_is_withdrawn_or_given_back(gateway, home, project, model):
    client = await gateway.start()

    async with codex_terminal(home, project, "Hello") as terminal:
        (thread,) = await eventually(lambda: listed(client))
        await terminal.say("!hold So far")
        await eventually(lambda: listed(client, running=True))
        async with in_terminal(gateway, "codex", "reply", thread, "Unsent one") as replying:
            await replying.expect("in the middle of a turn")
            replying.type("\x03")
            await replying.expect("Withdrawn")
            assert await replying.process.wait() == 130
        left = await gateway.cli("codex", "reply", thread, "Unsent two", "--no-wait", "--json")
        assert left.json["state"] == "waiting"
        assert "waiting: Unsent two" in (await gateway.cli("codex", "show", thread)).err
        assert (await gateway.cli("codex", "withdraw", thread)).out == "Unsent two\n"
        assert (await gateway.cli("codex", "withdraw", thread)).status == 3

        async with in_terminal(gateway, "codex", "reply", thread, "Unsent three") as replying:
            await replying.expect("Ctrl-C withdraws")
            os.killpg(terminal.process.pid, signal.SIGKILL)
            await replying.expect("Unsent three")
            await replying.expect("codex continue")
            assert await replying.process.wait() == 1

    assert (await gateway.cli("wait", thread, "--json")).json["state"] == "stopped"
    assert "Unsent" not in str(model.requests)
