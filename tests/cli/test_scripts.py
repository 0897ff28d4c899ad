"""What a script needs: events as lines, the inbox, waiting, and exit statuses."""

import asyncio
import json

from pilothouse import Approval, Question
from tests.kit.steps import hold, next_of


async def test_a_script_follows_a_chat_and_answers_it_from_elsewhere(
    gateway, client, key, model, project
):
    made, unmade = project.parent / "made", project.parent / "unmade"
    messages = f"!approve touch {made}\n!approve touch {unmade}\n!ask\n!ask\n"
    with client.updates(key) as updates:
        talking = asyncio.create_task(gateway.cli("chat", key, "--json", stdin=messages))
        first = await next_of(updates, Approval)
        needed = await gateway.cli("wait", key[-8:])
        assert (needed.status, f"touch {made}" in needed.out) == (6, True)
        assert (await gateway.cli("approve", first.id[-8:], "--always")).status == 0
        assert (await gateway.cli("approve", first.id)).status == 3
        await next_of(updates, Approval)
        (second,) = (await gateway.cli("inbox", "--json")).json["requests"]
        await gateway.cli("deny", second["id"][:8])
        question = await next_of(updates, Question)
        assert "2. Spaces" in (await gateway.cli("inbox")).out
        assert (await gateway.cli("approve", question.id)).status == 4
        await gateway.cli("answer", question.id, "2")
        await gateway.cli("deny", (await next_of(updates, Question)).id)
        talked = await talking

    events = [json.loads(line) for line in talked.out.splitlines()]
    of_kind = [(each["event"].rpartition(".")[2], each["payload"]) for each in events]
    assert (talked.status, talked.err, events[0]["payload"]["cwd"]) == (0, "", str(project))
    decisions = [payload["decision"] for kind, payload in of_kind if kind == "resolved"]
    assert decisions == ["allow-always", "deny", "answered", "declined"]
    finals = [payload for _, payload in of_kind if payload.get("state") == "final"]
    sent = [payload["runId"] for kind, payload in of_kind if kind == "sent"]
    assert [final["runId"] for final in finals] == sent
    assert "Spaces" in finals[2]["message"]["content"][0]["text"]
    assert (made.exists(), unmade.exists()) == (True, False)

    with client.updates(key) as updates:
        await hold(client, key, updates)
    await client.send(key, "!fail", queue=True)
    waiting = asyncio.create_task(gateway.cli("wait", key, "--json"))
    assert (await gateway.cli("wait", key, "--timeout", "0s")).status == 124
    model.release.set()
    waited = await waiting
    assert (waited.status, waited.json["state"]) == (1, "failed")
    assert (await gateway.cli("wait", key, "--timeout", "500")).status == 2


async def test_a_byte_order_mark_is_no_part_of_a_piped_prompt(gateway, client):
    tried = await gateway.cli("try", "--ways", "2", "-", stdin="\ufeff\r\n")
    assert (tried.status, "The prompt is empty" in tried.err) == (2, True)
