import asyncio
import json
import resource
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilothouse.channels.telegram import cards, limits
from pilothouse.protocol.requests import Approval, ApprovalRequest
from pilothouse.store.gateway import outbox
from tests.kit.gateway import eventually, no_room
from tests.kit.steps import PIXEL, hold, said, say
from tests.kit.telegram import TOKEN, buttons, in_topic

ADA, BOB, STRANGER, GROUP = 7, 8, 9, -100


async def attach(telegram, user, key, chat=None):
    telegram.say(user, f"/attach@PilotBot {key}", chat=chat)
    await telegram.next(chat or user, "Attached to")


async def test_a_conversation(telegram, gateway, client, key, model):
    telegram.say(STRANGER, f"/attach {key}")
    telegram.say(ADA, "/start@OtherBot")
    for text, answer in [("/start", "/chats"), ("Hi", "No chat is"), ("/attach zz", "no such")]:
        telegram.say(ADA, text)
        await telegram.next(ADA, answer)
    telegram.say(ADA, "/chats")
    choice = await telegram.next(ADA, "which chat")
    await telegram.press(ADA, choice, *buttons(choice))
    await telegram.next(ADA, "Attached to")

    first = telegram.say(ADA, "<b>*Hi*</b>")
    await telegram.next(ADA, "You said: <b>*Hi*</b>")
    telegram.say(ADA, "Look", photo=PIXEL)
    await telegram.next(ADA, "You said: Look")
    assert "input_image" in json.dumps(model.requests[-1]["input"])
    await say(client, key, "/codex status")  # Its answer is for the page alone.
    telegram.say(ADA, "/model@PilotBot other")
    await telegram.next(ADA, "model")
    assert (await client.get_chat(key)).model != "other"
    telegram.say(ADA, "/codex permissions yolo")
    await telegram.next(ADA, "operator.admin")
    telegram.say(ADA, "!fail")
    await telegram.next(ADA, "The turn failed: The script said to fail.")

    telegram.limit_next = True
    await say(client, key, "😀" * 3000)
    parts = [await telegram.next(ADA), await telegram.next(ADA)]
    assert "".join(part["text"] for part in parts) == "You said: " + "😀" * 3000

    with client.updates(key) as updates:
        await hold(client, key, updates)
    telegram.say(ADA, "Too soon")
    await telegram.next(ADA, "/codex steer")
    await client.abort(key)
    await telegram.next(ADA, "stopped")

    await eventually(lambda: not telegram.updates)
    telegram.push(first)
    telegram.say(ADA, "/detach")
    await telegram.next(ADA, "Detached")
    assert (await said(client, key, "user")).count("<b>*Hi*</b>") == 1
    assert telegram.sent_to(STRANGER) == []
    assert "Ignoring ['@ada']" in gateway.output


async def test_approvals_and_questions(telegram, gateway, client, key, model, tap, tmp_path):
    proof = tmp_path / "proof"
    await attach(telegram, BOB, key, chat=GROUP)
    telegram.say(STRANGER, "Hello", chat=GROUP)
    telegram.say(BOB, f"!approve touch {proof} # \u202e{'x' * 5000}end", chat=GROUP)
    shown = [await telegram.next(GROUP, "\\u202e")]
    while not buttons(shown[-1]):
        shown.append(await telegram.next(GROUP))
    assert "x" * 5000 + "end" in "".join(message["text"] for message in shown)
    card, stale = shown[-1], dict(shown[-1])
    ignored = telegram.tap(STRANGER, card, buttons(card)["Allow once"])
    assert await telegram.press(ADA, card, "Deny") == "Denied."
    await telegram.next(GROUP, "not allowed")
    assert list(buttons(card)) == ["Denied by Telegram user 7"]
    assert "no longer waits" in await telegram.press(ADA, stale, "Allow once")
    assert ignored not in telegram.toasts
    assert not proof.exists()

    await gateway.reconfigure({"channels": {"telegram": {"allowFrom": [ADA]}}})
    await client.send(key, "!ask")
    await eventually(client.list_questions)
    await attach(telegram, ADA, key)
    await telegram.press(ADA, await telegram.next(ADA, "Which one?"), "Spaces")
    await telegram.next(ADA, "Spaces")

    with client.updates(key) as updates:
        await hold(client, key, updates)
    about = {"threadId": (await client.get_chat(key)).thread_id}
    fields = {
        "count": {"type": "integer"},
        "sides": {"type": "array", "items": {"enum": ["Rice", "Beans", "Corn"]}},
        "gift": {"type": "boolean"},
    }
    form = {"serverName": "shop", "message": "Order", "requestedSchema": {"properties": fields}}
    asking = asyncio.create_task(tap.ask("mcpServer/elicitation/request", about | form))
    count, sides, gift = [await telegram.next(ADA, f"({n} of 3)") for n in (1, 2, 3)]
    await telegram.press(ADA, gift, "Skip")
    telegram.say(ADA, None, reply_to=count, photo=PIXEL)
    await telegram.next(ADA, "cannot hold a photo")
    for text, field, answer in [
        ("few", count, "Still to answer: 2."),
        ("1, 3", sides, "whole number"),
        ("4", count, "Answered."),
    ]:
        telegram.say(ADA, text, reply_to=field)
        await telegram.next(ADA, answer)
    assert (await asking)["result"]["content"] == {"count": 4, "sides": ["Rice", "Corn"]}

    secret = {"questions": [{"id": "pin", "question": "PIN?", "isSecret": True}]}
    asking = asyncio.create_task(tap.ask("item/tool/requestUserInput", about | secret))
    card = await telegram.next(ADA, f"/chats/{key}")
    telegram.say(ADA, "1234", reply_to=card)
    await telegram.next(ADA, "not taken from Telegram")
    await telegram.press(ADA, card, "Decline")
    assert (await asking)["result"] == {"answers": {}}
    assert telegram.sent_to(GROUP)[-1]["text"] == "That was not allowed, so I left it."


@pytest.mark.exhaustive
async def test_nothing_is_lost_or_doubled_by_faults_and_restarts(telegram, gateway, client, key):
    await attach(telegram, ADA, key)
    await attach(telegram, BOB, key)
    telegram.down = True
    await say(client, key, "One")
    await gateway.printed("Telegram cannot be reached")
    await gateway.stop(kill=True)

    telegram.down, telegram.blocked = False, {BOB}
    gateway.configure({"channels": {"telegram": {"botToken": "4242:a-wrong-secret"}}})
    client = await gateway.start()
    await gateway.printed("Check channels.telegram.botToken")
    await say(client, key, "Two")
    telegram.say(ADA, "Three")
    await gateway.reconfigure({"channels": {"telegram": {"botToken": TOKEN}}})
    for words in ("One", "Two", "Three"):
        await telegram.next(ADA, f"You said: {words}")
    await gateway.stop()

    telegram.blocked = set()
    telegram.say(ADA, "Four")
    gateway.configure({"channels": {"telegram": {"enabled": False}}})
    since, client = len(gateway.output), await gateway.start()
    await say(client, key, "Not for Telegram")
    assert "Telegram" not in gateway.output[since:]
    await gateway.reconfigure({"channels": {"telegram": {"enabled": True}}})
    await telegram.next(ADA, "You said: Four")
    for words in ("One", "Two", "Three", "Four"):
        await telegram.next(BOB, f"You said: {words}")


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="Only Linux limits a running process.")
async def test_a_full_disk_is_told_of_and_holds_up_no_deny(telegram, gateway, client, key):
    await attach(telegram, ADA, key)
    await client.send(key, "!approve true")
    card = await telegram.next(ADA, "true")
    with no_room(gateway):
        telegram.say(ADA, "/detach")
        await telegram.next(ADA, "Make room")
        telegram.say(ADA, "/help")
        await telegram.next(ADA, "/chats")
        assert await telegram.press(ADA, card, "Deny") == "Denied."


@pytest.mark.exhaustive
async def test_what_comes_in_parts_is_one_message(telegram, gateway, client, key, model):
    await attach(telegram, ADA, key)
    lines, full, rest = "line\n" * 500 + "line", "x" * 4096, "y, and the end"
    polls = telegram.polls
    telegram.say(ADA, lines)
    await eventually(lambda: telegram.polls > polls)  # The gateway has the first part alone.
    telegram.say(ADA, full)
    telegram.say(STRANGER, "In between")
    telegram.say(ADA, rest)
    for piece in ("You said: line", full, rest):
        await telegram.next(ADA, piece)

    for caption in ("Compare", None, None):
        telegram.say(ADA, caption, photo=PIXEL, media_group_id="1")
    await telegram.next(ADA, "You said: Compare")
    assert json.dumps(model.requests[-1]["input"]).count('"input_image"') == 3

    film = {"file_id": "f", "file_unique_id": "f", "width": 1, "height": 1, "duration": 1}
    telegram.say(ADA, "With a film", photo=PIXEL, media_group_id="2")
    telegram.say(ADA, None, video=film, media_group_id="2")
    telegram.say(ADA, f"/help {full[:3000]}")
    telegram.say(ADA, "/chats")
    telegram.say(ADA, f"/help {full[:3000]}")
    telegram.say(ADA, "A minute later", date=61)
    for answer in ("not sent", "/detach", "which chat", "/detach", "You said: A minute later"):
        await telegram.next(ADA, answer)
    assert (await said(client, key, "user"))[1:] == [
        f"{lines}\n{full}{rest}",
        "Compare",
        "A minute later",
    ]


async def test_a_group_becomes_a_supergroup_and_then_a_forum(
    telegram, gateway, client, key, source
):
    first, second, other_group = -1001, -1002, -200
    await attach(telegram, ADA, key, chat=GROUP)
    await attach(telegram, ADA, key, chat=other_group)
    await client.send(key, "!approve true")
    for group in (GROUP, other_group):
        await telegram.next(group, "true")
    # What is on its way at the moment of the change is sent again.
    with closing(sqlite3.connect(gateway.state / "pilothouse.db")) as sql:
        await eventually(lambda: not outbox.destinations(sql, prefix="telegram:"))

    telegram.supergroups = {GROUP: first, other_group: second}  # Only the first is announced.
    telegram.say(STRANGER, None, chat=GROUP, migrate_to_chat_id=first)
    telegram.say(STRANGER, None, chat=first, migrate_from_chat_id=GROUP)
    await telegram.press(ADA, await telegram.next(first, "true"), "Deny")
    for group in (first, second):
        await telegram.next(group, "not allowed")
    telegram.say(ADA, "Still here", chat=second, message_thread_id=5)  # A reply, in no topic.
    for group in (first, second):
        assert "message_thread_id" not in await telegram.next(group, "You said: Still here")

    fresh = await client.continue_thread(source.id, fresh=True)
    telegram.say(ADA, f"/attach {fresh}", chat=first, **in_topic(9))
    await telegram.next(first, "Attached to")
    telegram.say(ADA, "/codex status", chat=first, **in_topic(9))
    await telegram.next(first)
    telegram.say(ADA, "!approve true", chat=first, **in_topic(9))
    await telegram.press(ADA, card := await telegram.next(first, "true"), "Deny")
    await telegram.next(first, "not allowed")
    assert list(buttons(card)) == ["Denied by Telegram user 7"]
    assert [each.get("message_thread_id") for each in telegram.sent_to(first)[3:]] == [9] * 4
    assert (await said(client, key, "user"))[-1] == "Still here"


@given(st.lists(st.tuples(st.sampled_from("a \n😀é"), st.integers(1, 5000)), max_size=6))
def test_pieces_fit_and_lose_nothing_but_blanks(runs):
    text = "".join(character * count for character, count in runs)
    pieces = list(limits.pieces(text))
    assert all(piece.strip() and len(piece.encode("utf-16-le")) <= 8192 for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(text.split())


def test_a_very_long_reply_is_cut_and_points_to_the_page():
    reply = SimpleNamespace(text="x" * 1_000_000)
    ending = SimpleNamespace(state="final", message=reply, opened_key=None)
    *shown, last = cards.of_ending(ending, "https://page/chats/key")
    assert (len(shown), last.text.endswith("https://page/chats/key")) == (24, True)


def test_an_approval_too_long_to_show_can_only_be_denied():
    request = ApprovalRequest(
        "Run?", "x" * 200_000, ["allow-once", "deny"], "key", "run", "command"
    )
    (card,) = cards.of_request(Approval("id" * 100, request, 0), "Parser", "https://page/chats/key")
    assert "https://page/chats/key" in card.text
    assert [(b.label, len(b.data) <= 64) for b in card.buttons] == [("Deny", True)]
