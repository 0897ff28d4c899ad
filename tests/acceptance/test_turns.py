import asyncio
import base64
import json

import pytest

from pilothouse import Approval, Image, ItemUpdate, RunUpdate
from pilothouse.demo.model import conversation
from tests.kit.gateway import eventually
from tests.kit.steps import PIXEL, ending, hold, next_of, on_both_hosts, refused, said, say


async def test_a_reply_streams_in_order_and_is_kept(gateway, client, key, project):
    updates = [update async for update in client.converse(key, "!long 100000")]

    deltas = [u.delta_text for u in updates if isinstance(u, RunUpdate) and u.state == "delta"]
    assert len(deltas) > 1
    assert "".join(deltas) == updates[-1].message.text == "word " * 20000
    assert [u.seq for u in updates] == sorted(u.seq for u in updates)
    client = await gateway.restart()
    assert (await said(client, key))[-1] == "word " * 20000
    chat = await client.get_chat(key)
    assert (chat.model, chat.model_locked, chat.cwd) == ("scripted-1", True, str(project))
    assert (chat.sandbox, chat.approval_policy) == ("workspace-write", "on-request")
    assert chat.tokens.total == 120


async def test_reasoning_commands_and_diffs_are_kept_apart_from_the_conversation(
    client, key, project
):
    for prompt in ("!think", "!run echo $((6 * 7))", "!write notes.txt"):
        await say(client, key, prompt)

    work = {
        m.item["type"]: m.text for m in (await client.history(key)).messages if m.role == "tool"
    }

    assert work["reasoning"] == "Weighing it up."
    assert work["commandExecution"].endswith("\n42\n")
    assert work["fileChange"] == f"add {project}/notes.txt\n+Hello from the script.\n"
    assert (project / "notes.txt").exists()


async def test_a_plan_streams_as_one_message_that_each_update_replaces(client, key, tap):
    with client.updates(key) as updates:
        await hold(client, key, updates)
        thread_id = (await client.get_chat(key)).thread_id
        for status in ("pending", "completed"):
            plan = [{"step": "Test it", "status": status}]
            params = {"threadId": thread_id, "turnId": "turn", "plan": plan}
            tap.inject({"method": "turn/plan/updated", "params": params})
            await next_of(updates, ItemUpdate)

    assert await said(client, key, "tool") == ["- [x] Test it"]


async def test_codexs_warnings_are_shown_once(client, key):
    for text in ("One", "Two"):
        await say(client, key, text)

    notices = await said(client, key, "system")

    assert sum("Model metadata for `scripted-1` not found" in text for text in notices) == 1


async def test_a_repeated_key_starts_no_second_turn(gateway, client, key, model):
    with client.updates(key) as updates:
        sends = await asyncio.gather(*(client.send(key, "Once", run_id="k1") for _ in range(5)))
        await ending(updates)
    client = await gateway.restart()

    assert sorted(sent.status for sent in sends) == ["in_flight"] * 4 + ["started"]
    repeat = await client.send(key, "Once", run_id="k1")
    assert (repeat.run_id, repeat.status, repeat.finished) == ("k1", "in_flight", True)
    assert (await said(client, key, "user")).count("Once") == len(model.requests) == 1


async def test_a_client_that_joins_in_mid_turn_sees_all_of_it_once(gateway, client, key, model):
    with client.updates(key) as updates:
        sent = await hold(client, key, updates, "The first half, in several parts.")
    latecomer = await gateway.connect()

    with latecomer.updates(key) as updates:
        history = await latecomer.history(key)
        model.release.set()
        delta = await next_of(updates, RunUpdate, state="delta")

    assert (history.run_id, history.messages[-1].streaming) == (sent.run_id, True)
    assert delta.seq > history.seq
    whole = history.messages[-1].text + delta.delta_text
    assert whole == "The first half, in several parts. Released."


async def test_a_second_send_is_refused_and_steering_is_explicit(client, key, model, tap):
    with refused("NO_ACTIVE_RUN"):
        await client.steer(key, "Too early")
    with client.updates(key) as updates:
        await hold(client, key, updates)

        with refused("RUN_IN_PROGRESS"):
            await client.send(key, "Refused")
        await client.steer(key, "Turn left", images=[Image("image/png", PIXEL)])
        model.release.set()
        assert (await ending(updates)).message.text == "You said: Turn left"

    assert len(tap.sent("turn/start")) == 1
    assert (await said(client, key, "user"))[1:] == ["!hold So far", "Turn left"]
    assert "input_image" in json.dumps(model.requests[-1])
    assert (await client.list_queued(key), (await client.get_chat(key)).queued) == ([], 0)


@on_both_hosts
@pytest.mark.exhaustive("remote")
async def test_a_steer_that_the_turn_never_took_returns_to_the_paused_queue(client, key, model):
    with client.updates(key) as updates:
        await client.send(key, "!approve true")
        await next_of(updates, Approval)
        await client.steer(key, "Look at this", images=[Image("image/png", PIXEL)])
        (waiting,) = await client.list_queued(key)
        assert waiting.steering
        with refused("RUN_IN_PROGRESS"):
            await client.remove_queued(key, waiting.run_id)

        await client.abort(key)
        await eventually(lambda: _is_paused(client, key))
        (returned,) = await client.list_queued(key)
        assert (returned.message, returned.images, returned.steering) == ("Look at this", 1, False)
        assert "Look at this" not in await said(client, key)

        await client.resume_queue(key)
        await next_of(updates, RunUpdate, state="final")

    assert conversation(model.requests[-1]).count(("user", "Look at this")) == 1
    assert "input_image" in json.dumps(model.requests[-1])


async def _is_paused(client, key):
    return (await client.get_chat(key)).queue_paused


async def test_an_abort_keeps_what_was_streamed_and_frees_the_chat(client, key):
    assert not await client.abort(key)
    with client.updates(key) as updates:
        await hold(client, key, updates)
        other_run = await client.call("chat.abort", {"sessionKey": key, "runId": "another"})

        assert (other_run["aborted"], await client.abort(key)) == (False, True)
        assert (await ending(updates)).state == "aborted"

    assert (await said(client, key))[-1] == "So far"
    assert not any(message.streaming for message in (await client.history(key)).messages)
    assert (await say(client, key, "Next")).state == "final"


@pytest.mark.parametrize("step", ["thread/fork", "turn/start"])
async def test_an_abort_before_the_turn_is_under_way_still_stops_it(step, client, key, tap):
    stall = tap.stall(step)
    with client.updates(key) as updates:
        await client.send(key, "!hold Never")
        await stall.reached.wait()
        aborting = asyncio.create_task(client.abort(key))
        await client.list_chats()
        stall.release.set()

        assert await aborting
        assert (await ending(updates)).state == "aborted"

    if step == "thread/fork":
        (prompt,) = [m for m in (await client.history(key)).messages if m.text == "!hold Never"]
        assert prompt.void == "unsent"


async def test_a_failed_turn_says_why_and_the_chat_goes_on(client, key):
    failed = await say(client, key, "!fail")

    assert (failed.state, failed.reason) == ("error", "TURN_FAILED")
    assert "The script said to fail" in (await said(client, key, "system"))[-1]
    assert (await say(client, key, "Again")).state == "final"


async def test_an_image_reaches_the_model_and_is_kept(client, key, model):
    async for _ in client.converse(key, "What is this?", images=[Image("image/png", PIXEL)]):
        pass

    assert '"input_image"' in json.dumps(model.requests[0]["input"])
    (part,) = [p for m in (await client.history(key)).messages for p in m.content if p.image_id]
    kept = await client.call("chat.image", {"sessionKey": key, "imageId": part.image_id})
    assert base64.b64decode(kept["content"]) == PIXEL
    false = {"mimeType": "image/png", "content": base64.b64encode(b"<svg/>").decode()}
    for attachments, words in ([false], "Attachment 1 is not a PNG"), ([kept] * 21, "20 images"):
        sending = {"sessionKey": key, "idempotencyKey": "a", "message": "Look"}
        with refused("BAD_PARAMS", words):
            await client.call("chat.send", sending | {"attachments": attachments})
    with refused("BAD_PARAMS", "empty"):
        await client.send(key, " \n")


async def test_history_pages_back_from_the_newest(client, key):
    await say(client, key, "Hello")
    everything = (await client.history(key)).messages

    newest = await client.history(key, limit=2)
    rest = await client.history(key, offset=newest.next_offset)

    assert (newest.has_more, rest.has_more) == (True, False)
    assert rest.messages + newest.messages == everything


async def test_an_idle_chat_frees_its_thread_for_the_users_terminal(client, key, other, tap, model):
    await say(client, key, "Hello")
    thread_id = (await client.get_chat(key)).thread_id
    await tap.notified("thread/closed", threadId=thread_id)

    await other.call("thread/resume", threadId=thread_id, excludeTurns=True, model="native-choice")
    await other.turn(thread_id, "From the terminal")
    with refused("OPEN_ELSEWHERE"):
        await client.send(key, "Meanwhile")
    assert "Meanwhile" not in await said(client, key)

    await other.let_go(thread_id)
    await say(client, key, "Back again")
    assert ("user", "From the terminal") in conversation(model.requests[-1])
    assert model.requests[-1]["model"] == (await client.get_chat(key)).model == "native-choice"


async def test_sub_agents_are_let_go_of_too(client, key, tap):
    await say(client, key, "!spawn Help out")

    def all_closed():
        heard = [(m.get("method"), m.get("params", {}).get("threadId")) for m in tap.from_codex]
        worked = {thread for method, thread in heard if method == "turn/started"}
        return len(worked) == 2 and all(("thread/closed", thread) in heard for thread in worked)

    assert await tap.until(all_closed)


@pytest.mark.parametrize("kill", [True, False], ids=["killed", "stopped"])
@pytest.mark.exhaustive("stopped")
async def test_a_restart_in_mid_turn_leaves_the_words_and_no_run(kill, gateway, client, key):
    with client.updates(key) as updates:
        await hold(client, key, updates)

    client = await gateway.restart(kill)

    history = await client.history(key)
    assert history.run_id is None
    assert [message.text for message in history.messages[-2:]] == [
        "So far",
        "This turn was interrupted, because Pilothouse stopped.",
    ]
    assert (await say(client, key, "Next")).state == "final"


async def test_a_home_with_no_login_is_told_at_once(gateway, home, source, tap):
    home.config.write_text(home.config.read_text() + "requires_openai_auth = true\n")
    client = await gateway.start()
    key = await client.continue_thread(source.id)

    with refused("LOGIN_REQUIRED", "codex login"):
        await client.send(key, "Hello")

    assert "thread/fork" not in tap.methods()


async def test_an_abort_stops_sub_agents_that_outlasted_their_run(client, key, tap):
    final = await say(client, key, "!spawn !hold In the background")
    await tap.notified("item/agentMessage/delta", delta="In the backgroun")
    assert (await say(client, key, "/review")).reason == "RUN_IN_PROGRESS"

    stopped = await client.call("chat.abort", {"sessionKey": key})

    assert stopped["runIds"] == [final.run_id]
    await tap.notified("thread/closed", threadId=(await client.get_chat(key)).thread_id)


async def test_replies_that_never_come_lose_no_turn_and_keep_no_lock(gateway, source, tap):
    gateway.configure(appServer={"requestTimeoutMs": 2000})
    client = await gateway.start()
    key = await client.continue_thread(source.id)
    tap.stall("turn/start")
    assert (await say(client, key, "Hello")).state == "final"
    await tap.notified("thread/closed", threadId=(await client.get_chat(key)).thread_id)
    tap.from_codex.clear()

    tap.stall("thread/resume")
    with refused("APP_SERVER_UNAVAILABLE"):
        await client.send(key, "Again")

    await tap.notified("thread/closed")
