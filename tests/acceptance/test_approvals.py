import asyncio
import json
import sys
from pathlib import Path

import pytest

from pilothouse import Approval, Question, Settled
from tests.kit.steps import ending, hold, next_of, refused, said, say


@pytest.mark.parametrize(("decision", "runs"), [("allow-once", True), ("deny", False)])
async def test_a_command_runs_only_if_allowed(decision, runs, client, key, tmp_path, project):
    proof = tmp_path / "proof"
    with client.updates(key) as updates:
        sent = await client.send(key, f"!approve touch {proof}")
        approval = await next_of(updates, Approval)
        request = approval.request
        assert f"touch {proof}" in request.command
        assert request.command in request.description
        assert (request.cwd, request.run_id) == (str(project), sent.run_id)
        assert not proof.exists()

        await client.decide(approval.id, decision)

        assert (await ending(updates)).state == "final"
    assert proof.exists() == runs


async def test_each_codex_numbers_its_own_requests(ordinary, client, key, tmp_path):
    asked = {}
    with client.updates() as updates:
        for number, chat in enumerate((key, ordinary)):
            await client.send(chat, f"!approve touch {tmp_path}/proof{number}")
            asked[chat] = await next_of(updates, Approval)

        await client.decide(asked[ordinary].id, "deny")
        assert (await ending(updates)).session_key == ordinary

    assert await client.list_approvals() == [asked[key]]


async def test_a_file_change_comes_with_its_diff(client, key, tmp_path):
    outside = tmp_path / "outside.txt"
    with client.updates(key) as updates:
        await client.send(key, f"!write {outside}")
        approval = await next_of(updates, Approval)
        await client.decide(approval.id, "allow-once")
        await ending(updates)

    (change,) = approval.request.changes
    assert (change.path, change.diff) == (str(outside), "+Hello from the script.\n")
    assert outside.exists()


async def test_allow_always_lasts_for_that_command_in_that_chat(
    gateway, client, key, source, project
):
    command = "!approve echo ran >> log"
    await say(client, key, command, "allow-always")

    client = await gateway.restart()
    await say(client, key, command)
    assert (project / "log").read_text() == "ran\nran\n"

    await say(client, key, f"{command}; echo more >> log", "deny")
    await say(client, await client.continue_thread(source.id, fresh=True), command, "deny")
    assert (project / "log").read_text() == "ran\nran\n"


async def test_the_first_answer_wins_and_everyone_hears_of_it(gateway, client, key, tmp_path):
    with client.updates(key) as updates:
        await client.send(key, f"!approve touch {tmp_path}/proof")
        approval = await next_of(updates, Approval)
        latecomer = await gateway.connect(scopes=["operator.approvals"])
        assert await latecomer.list_approvals() == [approval]

        answers = await asyncio.gather(
            latecomer.decide(approval.id, "deny"),
            latecomer.decide(approval.id, "allow-once"),
            return_exceptions=True,
        )

        assert (answers[0], answers[1].reason) == (None, "NOT_FOUND")
        assert (await next_of(updates, Settled)).decision == "deny"
        await ending(updates)
    assert await client.list_approvals() == []
    assert not (tmp_path / "proof").exists()


@pytest.mark.parametrize("end", ["abort", "codex dies", "gateway dies"])
async def test_a_request_is_withdrawn_when_its_turn_ends(end, gateway, client, key, tmp_path):
    with client.updates(key) as updates:
        await client.send(key, f"!approve touch {tmp_path}/proof")
        approval = await next_of(updates, Approval)
        if end == "gateway dies":
            client = await gateway.restart(kill=True)
        else:
            await client.abort(key) if end == "abort" else gateway.codex().kill()
            assert (await next_of(updates, Settled)).decision == "withdrawn"

    assert await client.list_approvals() == []
    with refused("NOT_FOUND", "no longer waits"):
        await client.decide(approval.id, "allow-once")
    assert not (tmp_path / "proof").exists()


async def test_a_sub_agents_approval_reaches_the_operator_after_its_parent_ended(
    client, key, tmp_path, tap
):
    with client.updates(key) as updates:
        await client.send(key, f"!spawn !approve touch {tmp_path}/proof")
        await ending(updates)
        approvals = await client.list_approvals() or [await next_of(updates, Approval)]

    await client.decide(approvals[0].id, "allow-once")

    (request,) = [m for m in tap.from_codex if m.get("method", "").endswith("requestApproval")]
    await tap.notified("thread/closed", threadId=request["params"]["threadId"])
    assert (tmp_path / "proof").exists()


async def test_a_question_is_answered_and_the_chat_shows_both(gateway, client, key, model):
    with client.updates(key) as updates:
        await client.send(key, "!ask")
        question = await next_of(updates, Question)
        assert await client.list_questions() == [question]
        with refused("BAD_PARAMS", "indent"):
            await client.answer(question.id, {"wrong": ["Tabs"]})

        await client.answer(question.id, {"indent": ["Three spaces"]})
        await ending(updates)

    assert "Three spaces" in json.dumps(model.requests[-1]["input"])
    assert (await said(client, key, "system"))[-1].endswith("Which one?\n→ Three spaces")


async def test_a_real_mcp_servers_elicitation_is_answered(gateway, home, source):
    server = Path(__file__).parents[1] / "kit" / "eliciting_server.py"
    home.configure(
        settings=f'mcp_servers.shop = {{command = "{sys.executable}", args = ["{server}"], '
        "required = true}"
    )
    client = await gateway.start()
    key = await client.continue_thread(source.id)

    async for update in client.converse(key, "!tool order {}"):
        if isinstance(update, Approval):
            await client.decide(update.id, "allow-once")
        elif isinstance(update, Question):
            assert update.request.title == "shop: How many?"
            with refused("BAD_PARAMS", "whole number"):
                await client.answer(update.id, {"count": ["few"]})
            await client.answer(update.id, {"count": ["3"], "gift": ["yes"]})

    assert "count=3 gift=True" in update.message.text


async def test_permissions_are_granted_for_the_turn_and_unknown_requests_are_refused(
    client, key, tap
):
    with client.updates(key) as updates:
        await hold(client, key, updates)
        about = {"threadId": (await client.get_chat(key)).thread_id}
        wanted = {"network": {"enabled": True}}

        asking = tap.ask("item/permissions/requestApproval", about | {"permissions": wanted})
        reply = asyncio.create_task(asking)
        approval = await next_of(updates, Approval)
        await client.decide(approval.id, "allow-once")

    assert "network" in approval.request.description
    assert (await reply)["result"] == {"permissions": wanted, "scope": "turn"}
    assert "error" in await tap.ask("item/teleport/requestApproval", about)
    assert "error" in await tap.ask("item/tool/requestUserInput", about | {"questions": 7})
    assert "error" in await tap.ask("attestation/generate", {})
    assert await client.list_approvals() == []
