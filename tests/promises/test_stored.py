import json

import pytest

from pilothouse.store.migrations import MIGRATIONS
from tests.kit.steps import say
from tests.promises.stored import FORMATS, TELEGRAM_USER, answers, common, lasting, machines


@pytest.mark.process
@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
async def test_a_state_folder_of_each_format_opens_whole(version, tmp_path, model):
    kept = FORMATS / str(version)
    assert kept.exists(), "Keep a folder of the new format: python -m tests.promises.stored"
    remembered = json.loads((kept / "remembered.json").read_text())

    async with machines(tmp_path, model.url, kept) as opened:
        gateway = opened.gateway
        client = await gateway.start()

        stored = lasting(remembered["answers"])
        assert common(stored, await answers(client)) == stored
        answered = [e for e in (await client.list_audit()).entries if e.action == "approval"]
        assert [(e.summary, e.title, bool(e.host_label)) for e in answered] == [
            ("Allowed always in this chat", "Thread 0", True)
        ]
        assert gateway.token == (kept / "gateway/token").read_text().strip()
        phone = await gateway.connect(remembered["deviceToken"])
        await say(phone, remembered["unused"], "Still there?")
        await opened.telegram.next(TELEGRAM_USER, "You said: Still there?")
        await opened.node.run("--url", gateway.url, "--allow-control")
        (node,) = await client.list_nodes()
        assert (node.host_id, node.connected, node.control) == (remembered["nodeId"], True, True)
        (far,) = [c for c in (await client.list_chats()).sessions if c.host_id == node.host_id]
        assert await client.call("chat.queue.list", {"sessionKey": far.key}) == {"queued": []}
    assert "Traceback" not in gateway.output + opened.node.output
