import asyncio

import pytest

from pilothouse.agents.requests import Permission
from pilothouse.protocol.journal import AwayChanged, ChatChanged, GrantUsed, RequestOpened
from pilothouse.protocol.methods import OPERATIONS
from pilothouse.protocol.methods import operations as op
from pilothouse.runner.background import MOST_HELD
from pilothouse.store.host.binding import Ceiling
from tests.kit.steps import refused


async def paused(host):
    await host.next(ChatChanged, lambda event: event.facts.queue_paused)


def test_every_operation_has_a_handler_but_those_that_an_agent_brings(host):
    assert set(OPERATIONS.values()) - host.runner._handlers.keys() == {op.CheckHook, op.InvokeTool}


async def test_a_key_runs_once_and_a_chat_runs_one_turn_at_a_time(host, agent, key):
    turn = await host.turn(key, "First")
    assert await host.send(key, "First") == "in_flight"
    with refused("RUN_IN_PROGRESS"):
        await host.send(key, "Second")
    assert [await host.send(key, text, queue=True) for text in "abca"] == ["queued"] * 4
    await host.perform(op.EditQueued("b", chat_key=key))
    await host.perform(op.EditQueued("c", "Edited", chat_key=key))

    ran = []
    for _ in range(2):
        turn.end()
        ran.append((turn := await agent.turns.get()).prompt.text)

    assert ran == ["a", "Edited"]
    assert await host.send(key, "b") == "in_flight"


@pytest.mark.parametrize("ending", ["aborted", "error", "restart"])
async def test_a_queue_waits_after_a_turn_that_did_not_finish(host, agent, key, ending):
    turn = await host.turn(key, "First")
    await host.send(key, "Next", queue=True)

    await host.start() if ending == "restart" else turn.end(ending)

    await paused(host)
    assert (await host.queued(key), agent.held) == (["Next"], {})
    await host.perform(op.ResumeQueue(chat_key=key))
    assert (await agent.turns.get()).prompt.text == "Next"


async def test_a_steer_waits_in_the_queue_until_the_turn_takes_it(host, key):
    turn = await host.turn(key, "First")
    for text in ("Taken", "Left", "Left"):
        await host.perform(op.Steer(text, key=text, chat_key=key))
    with refused("RUN_IN_PROGRESS"):
        await host.perform(op.EditQueued("Left", chat_key=key))

    turn.take("Taken")
    turn.end()

    await paused(host)
    assert await host.queued(key) == ["Left"]
    with refused("NO_ACTIVE_RUN"):
        await host.perform(op.Steer("Late", chat_key=key))


@pytest.mark.parametrize("has_acted", [False, True])
async def test_a_fallback_is_tried_only_while_nothing_was_done(host, agent, project, has_acted):
    host.configure('{agents: {defaults: {model: {primary: "p/one", fallbacks: ["two"]}}}}')
    turn = await host.turn(await host.perform(op.Create(str(project))), "Hello")
    assert turn.model == "one"

    turn.has_acted = has_acted
    turn.end("error")

    if not has_acted:
        await agent.turns.get()
        assert (turn.model, turn.prompt.text) == ("two", "")
        turn.end()
    assert (await host.next()).state == ("error" if has_acted else "final")


async def test_a_request_gets_one_reply_and_a_grant_lasts_until_the_chat_is_narrowed(host, key):
    asked, replies = Permission("command", "Run?", {"yes": 1}, {"no": 1}, "ls", "ls"), []
    listener = (await host.turn(key, "First")).listener

    withdraw = listener.ask(asked, replies.append)
    decide = op.Decide(
        "allow-always", request_id=(await host.next(RequestOpened)).request.id, by="me"
    )
    await host.perform(decide)
    with refused("NOT_FOUND"):
        await host.perform(decide)
    withdraw()
    listener.ask(asked, replies.append)
    assert (await host.next(GrantUsed)).subject == "ls"
    await host.perform(op.Adjust("me", sandbox="read-only", chat_key=key))
    listener.ask(asked, replies.append)()

    assert replies == [asked.allowed, asked.allowed, asked.denied]


async def test_a_turn_gets_what_both_configurations_allow_unless_an_admin_widens_it(
    host, agent, key
):
    async def policy():
        (turn := await host.turn(key, f"Turn {len(seen)}")).end()
        await host.next()
        seen.append((turn.policy.sandbox, turn.policy.approval))
        assert str(host.state.database) in turn.policy.hidden

    seen = []
    await policy()
    agent.limits = Ceiling(read_only=True, asks_always=True)
    await policy()
    with refused("MISSING_SCOPE"):
        await host.perform(op.Adjust("me", sandbox="workspace-write", chat_key=key))
    await host.perform(op.Adjust("me", sandbox="workspace-write", may_widen=True, chat_key=key))
    await policy()
    await host.perform(op.Adjust("me", plan=True, chat_key=key))
    await policy()

    assert seen == [
        ("workspace-write", "on-request"),
        ("read-only", "untrusted"),
        ("workspace-write", "untrusted"),
        ("read-only", "untrusted"),
    ]


async def test_to_stop_everything_stops_a_run_that_is_still_being_prepared(host, agent, key):
    began, may_go_on = asyncio.Event(), asyncio.Event()
    agent.before["begin"] = lambda: began.set() or may_go_on.wait()
    sending = asyncio.create_task(host.send(key, "First"))
    await began.wait()
    stopping = asyncio.create_task(host.perform(op.InterruptAll()))
    await host.next(AwayChanged)
    await host.runner.last_seq()  # It has got as far as it can.

    may_go_on.set()

    await asyncio.gather(sending, stopping)
    assert (await host.next()).state == "aborted"


async def test_past_the_most_held_threads_a_send_is_refused_and_nothing_ends(host, agent):
    *keys, late = [await host.branch(fresh=True) for _ in range(MOST_HELD + 1)]
    runs = [await host.turn(key, "Work") for key in keys]

    with refused("TOO_MANY_LOADED"):
        await host.send(late, "One more")

    assert list(agent.held) == keys
    runs[0].end()
    await host.next()
    assert await host.send(late, "One more") == "started"
