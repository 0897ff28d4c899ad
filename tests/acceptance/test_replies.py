import pytest

from pilothouse import Scope
from pilothouse.demo.model import conversation
from tests.kit.gateway import eventually
from tests.kit.steps import on_both_hosts, refused, rows

ON_NODES_TOO = True


async def state_of(client, thread_id, reply_id, state):
    async def found():
        replies = await client.list_replies(thread_id)
        return next((r for r in replies if (r.id, r.state) == (reply_id, state)), None)

    return await eventually(found)


async def busy(other, thread_id):
    """A Codex looks at its queue when its turn ends, and otherwise only every ten seconds."""
    await other.call("thread/resume", threadId=thread_id, excludeTurns=True)
    await other.hear("item/agentMessage/delta", await other.begin(thread_id, "!hold Busy"))


@on_both_hosts
async def test_the_holder_runs_a_reply_once_and_stays_the_only_writer(
    gateway, client, source, other, tap, model
):
    assert not (await rows(client))[0].can_reply
    with refused("NOT_OPEN", "Continue"):
        await client.reply_to_thread(source.id, "Too soon")
    await busy(other, source.id)
    assert (await client.get_thread(source.id)).can_reply
    for scopes in ([Scope.WRITE], [Scope.APPROVALS]):
        with refused("MISSING_SCOPE"):
            await (await gateway.connect(scopes=scopes)).reply_to_thread(source.id, "Not mine")

    regretted = await client.reply_to_thread(source.id, "Regretted")
    for _ in range(2):
        await client.reply_to_thread(source.id, "From the phone", idempotency_key="once")
    await client.withdraw_reply(source.id, regretted)
    assert [r.state for r in await client.list_replies(source.id)] == ["withdrawn", "waiting"]
    model.release.set()

    taken = await state_of(client, source.id, "once", "taken")
    await eventually(lambda: len(model.requests) == 2)
    assert [text for role, text in conversation(model.requests[-1]) if role == "user"][1:] == [
        "!hold Busy",
        "From the phone",
    ]
    assert taken.turn_id == (await client.read_thread(source.id)).turns[0].id
    with refused("ALREADY_TAKEN"):
        await client.withdraw_reply(source.id, "once")
    assert not {"thread/resume", "turn/start"} & set(tap.methods())
    assert {"reply", "withdraw"} <= {entry.action for entry in (await client.list_audit()).entries}


async def test_a_reply_never_waits_for_a_later_resume(gateway, client, source, open_codex, model):
    await rows(client)
    for ending in ("its holder", "a stop", "a kill"):
        await busy(holder := await open_codex(), source.id)
        reply_id = await client.reply_to_thread(source.id, f"Before {ending}")
        if ending != "its holder":
            await gateway.stop(kill=ending == "a kill")
        queued = (await holder.call("thread/queue/list", threadId=source.id))["data"]
        assert bool(queued) == (ending != "a stop")
        await holder.close()
        if ending != "its holder":
            client = await gateway.start()

        assert (
            await state_of(client, source.id, reply_id, "returned")
        ).message == f"Before {ending}"

    later = await open_codex()
    assert (await later.call("thread/queue/list", threadId=source.id))["data"] == []
    assert len(model.requests) == 3


@pytest.mark.parametrize("place", ["local"])  # A node shares nothing of such a server.
async def test_a_session_on_a_shared_server_takes_a_reply(gateway, shared, source, model):
    other, client = await shared(), await gateway.start()
    await other.call("thread/resume", threadId=source.id, excludeTurns=True)

    reply_id = await client.reply_to_thread(source.id, "From the phone")

    await other.hear("turn/completed")
    await state_of(client, source.id, reply_id, "taken")
    assert conversation(model.requests[-1])[-1] == ("user", "From the phone")
