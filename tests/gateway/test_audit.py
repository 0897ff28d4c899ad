"""What the audit log and a chat keep of the operator's answers."""

from pilothouse import ApprovalRequest, Question
from pilothouse.protocol.audit import subject_of
from tests.kit.steps import ending, hold, next_of, refused, said, say
from tests.kit.wire import enrol


async def test_the_log_tells_who_allowed_what_and_where_after_all_of_them_are_gone(
    gateway, client, new_node, source
):
    node = new_node()
    thread = node.store("Rotate the logs", name="Log rotation")
    await node.join(gateway, client, control=True)
    key = await client.continue_thread(thread.id, host_id=node.host_id)
    tokens = [(await enrol(gateway, client, name="Phone"))[1]["deviceToken"] for _ in range(2)]
    one, other = [await gateway.connect(token) for token in tokens]
    first, second = await client.list_devices()

    await say(one, key, "!approve echo again", "allow-always")
    await say(other, key, "!approve echo again")
    await client.rename_device(second.id, "Tablet")
    await say(other, key, "/codex permissions read-only")
    await say(other, key, "!write notes.txt", "deny")
    await client.archive_thread(source.id, confirm_no_other_runner=True)
    await client.unarchive_thread(source.id)
    await client.rename_chat(key, "Later")
    await client.revoke_device(first.id)
    await client.revoke_node("Server")

    entries = (await client.list_audit()).entries[::-1]
    answers = [entry for entry in entries if entry.action == "approval"]
    assert [(e.summary, e.actor, e.device_id, e.host_label, e.title) for e in answers] == [
        ("Allowed always in this chat", "Phone", first.id, "Server", "Log rotation"),
        ('Allowed again, by an earlier "always"', "Phone", first.id, "Server", "Log rotation"),
        ("Denied", "Tablet", second.id, "Server", "Log rotation"),
    ]
    assert all("echo again" in entry.subject for entry in answers[:2])
    assert answers[2].subject == f"add {node.folder}/notes.txt"
    assert [(e.actor, e.device_id) for e in entries if e.summary.startswith("Joined as")] == [
        ("Phone", first.id),
        ("Phone 2", second.id),
    ]
    assert [e.title for e in entries if "archive" in e.action] == ["Rename the parser"] * 2
    printed = (await gateway.cli("audit", "--host", "server")).out
    assert f'By Phone (device {first.id}), on Server, in "Log rotation"' in printed
    assert ("echo again" in printed, "Revoked a machine" in printed) == (True, True)
    all_but_admin = ["operator.write", "operator.approvals", "operator.pairing"]
    with refused("MISSING_SCOPE"):
        await (await gateway.connect(scopes=all_but_admin)).list_audit()
    assert "echo again" not in gateway.output


async def test_a_chat_keeps_its_questions_and_each_answer_that_cannot_be_a_secret(
    gateway, client, key, tap
):
    colour = {"id": "colour", "question": "Which colour?"}
    pin = {"id": "pin", "question": "Your PIN?", "isSecret": True}
    fields = {"key": {"type": "string"}, "save": {"type": "boolean"}}
    form = {"serverName": "shop", "message": "Log in", "requestedSchema": {"properties": fields}}
    asked = [
        ("item/tool/requestUserInput", {"questions": [colour, pin]}),
        ("mcpServer/elicitation/request", form),
        ("item/tool/requestUserInput", {"questions": [colour]}),
    ]
    answers = [{"colour": ["Teal"], "pin": ["swordfish"]}, {"key": ["swordfish"], "save": ["Yes"]}]
    with client.updates(key) as updates:
        await hold(client, key, updates)
        about = {"threadId": (await client.get_chat(key)).thread_id}
        for number, (method, params) in enumerate(asked):
            tap.inject({"id": f"asked-{number}", "method": method, "params": about | params})
            question = await next_of(updates, Question)
            if answers:
                await client.call(
                    "question.resolve", {"id": question.id, "answers": answers.pop(0)}
                )
        await client.abort(key)
        await ending(updates)

    kept = [text.splitlines()[1:] for text in await said(client, key, "system") if "\n" in text]
    assert kept == [
        ["Which colour?", "→ Teal", "Your PIN?", "→ (not kept)"],
        ["shop: Log in", "key", "→ (not kept)", "save", "→ Yes"],
        ["Which colour?"],
    ]
    assert (await client.list_audit()).entries[2].subject == "Which colour?\nYour PIN?"
    stored = [path.read_bytes() for path in gateway.state.glob("pilothouse.db*")]
    assert not any(b"swordfish" in content for content in stored)


def test_of_a_terminals_patch_the_log_keeps_the_files_and_not_their_contents():
    patch = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n+KEY = 1\n*** End Patch"
    request = ApprovalRequest("Apply this patch?", "", [], "patch", command=patch)

    assert subject_of(request) == "Update File: a.py\nMove to: b.py"
