import pytest

from pilothouse import Approval, Image
from pilothouse.demo.model import conversation
from tests.kit.steps import PIXEL, next_of, refused, said, say


async def answer(client, key, command, reason=None):
    update = await say(client, key, command)
    assert (update.state, update.reason) == ("final", reason), update.message.text
    return update.message.text


async def test_only_what_is_no_command_reaches_the_model(client, ordinary, agent_model, source):
    before = await client.get_chat(ordinary)
    refusals = {
        "/rest": ("UNKNOWN_COMMAND", "Did you mean /reset?"),
        "\u200b/model=gpt-5.5": ("UNKNOWN_COMMAND", "/codex help"),
        "/codex permissions status never": ("BAD_PARAMS", "by itself"),
        "/codex bind --cwd C:\\No#ne": ("CWD_MISSING", "C:\\No#ne"),
        "/status": ("UNKNOWN_COMMAND", "/codex status"),
        "/codex continue 1": ("UNKNOWN_COMMAND", "/codex help"),
        "/codex archive": ("UNKNOWN_COMMAND", "/codex help"),
        "/codex fast please": ("BAD_PARAMS", "Usage: /codex fast [on|off|status]"),
        "/codex sessions": ("BAD_PARAMS", "Usage: /codex sessions --machine MACHINE"),
        "/codex sessions --machine mars": ("NOT_FOUND", "gateway:local"),
        "/codex bind --cwd '/half": ("BAD_PARAMS", "Usage: /codex bind"),
        "/codex bind --cwd /no/such": ("CWD_MISSING", "/no/such"),
        "/new thread": ("BAD_PARAMS", "Usage: /new"),
        "/model nonesuch": ("UNKNOWN_MODEL", "agent-default"),
        "/codex steer left": ("NO_ACTIVE_RUN", "no running turn"),
        "/codex compact": ("NOT_FOUND", "nothing to compact"),
        f"/codex resume {source.id}": ("NOT_FOUND", "no such session"),
        f"/codex resume {source.id} --host node:1 --bind here": ("HOST_READ_ONLY", "control"),
    }
    for command, (reason, words) in refusals.items():
        assert words in await answer(client, ordinary, command, reason), command
    pictured = client.converse(ordinary, "/new", images=[Image("image/png", PIXEL)])
    assert [update.reason async for update in pictured] == ["BAD_PARAMS"]
    with refused("BAD_PARAMS", "command"):
        await client.steer(ordinary, "/reset")

    helped = await answer(client, ordinary, "\ufeff /Codex  HELP\r\n")
    assert all(command.help in helped for command in await client.list_slash_commands())
    assert source.id in await answer(client, ordinary, "/codex sessions --host local")
    assert "a separate login" in await answer(client, ordinary, "/codex status")
    assert await client.get_chat(ordinary) == before
    assert ((await client.history(ordinary)).messages, agent_model.requests) == ([], [])

    for message in ("/etc/hosts is wrong", "/tmp is full", "/README.md too", "// so is this"):
        assert (await say(client, ordinary, message)).message.text == f"You said: {message}"


@pytest.mark.parametrize("place", ["remote"])
async def test_a_path_is_looked_for_on_the_machine_of_its_chat(gateway, source, tmp_path):
    (tmp_path / "disk").mkdir()
    (tmp_path / "disk" / "sitecustomize.py").write_text(
        "import os.path; os.path.lexists = lambda path: path == '/scratchpad'"
    )
    gateway.env["PYTHONPATH"] = str(tmp_path / "disk")  # The node's disk differs from ours.
    client = await gateway.start()
    key = await client.continue_thread(source.id)

    assert (await say(client, key, "/scratchpad is full")).message.role == "assistant"
    await answer(client, key, "/usr is full", "UNKNOWN_COMMAND")


async def test_a_chat_moves_only_to_a_thread_that_is_free(
    client, ordinary, agent_home, agent_model, open_codex, project
):
    await say(client, ordinary, "Mine")
    mine = (await client.get_chat(ordinary)).thread_id
    other = await open_codex(home=agent_home)
    free, archived = await other.converse(project, "Free"), await other.converse(project, "Gone")
    await other.call("thread/archive", threadId=archived)
    await other.turn(held := await other.open(project), "Held")
    second = await client.create_chat()
    before = await client.get_chat(second)

    await answer(client, second, f"/codex resume {held}", "OPEN_ELSEWHERE")
    await answer(client, second, f"/codex bind {mine}", "BINDING_ACTIVE")
    assert "is archived" in await answer(client, second, f"/codex resume {archived}", "NOT_FOUND")
    assert await client.get_chat(second) == before

    assert f"{mine} " in await answer(client, second, "/codex threads mine")
    await answer(client, second, f"/codex resume {free[-8:].upper()}")
    await say(client, second, "More")
    assert await said(client, second) == ["Free", "You said: Free", "More", "You said: More"]
    assert conversation(agent_model.requests[-1])[0] == ("user", "Free")

    assert f"/codex resume {mine}" in await answer(client, ordinary, "/codex detach")
    await say(client, ordinary, "Alone")
    assert conversation(agent_model.requests[-1]) == [("user", "Alone")]
    assert (await said(client, ordinary))[0] == "Mine"
    await client.send(ordinary, "/new thread", run_id="once")  # A refusal does not spend its id.
    assert (await client.send(ordinary, "/new", run_id="once")).status == "started"
    await answer(client, ordinary, f"/codex resume {mine}")
    assert (await client.send(ordinary, "/new", run_id="once")).status == "in_flight"
    assert await said(client, ordinary) == ["Mine", "You said: Mine"]


async def test_only_an_admin_widens_a_chat_and_it_stays_in_view(
    gateway, client, key, source, tmp_path, project
):
    writer = await gateway.connect(scopes=["operator.write"])
    neighbour = await client.continue_thread(source.id, fresh=True)
    guarded = await client.continue_thread(source.id, fresh=True, cwd=tmp_path)

    for wider in ("yolo", "never", "read-only never", "danger-full-access untrusted"):
        await answer(writer, key, f"/codex permissions {wider}", "MISSING_SCOPE")
    await answer(writer, key, "/codex permissions Read-Only")
    await say(client, key, f"!run touch {project}/narrow")
    await answer(writer, key, "/codex permissions default", "MISSING_SCOPE")
    await answer(client, guarded, "/codex permissions yolo", "POLICY_BLOCKED")
    await answer(client, key, "/codex permissions yolo")
    client = await gateway.restart()
    await say(client, key, f"!run touch {tmp_path}/wide")

    assert [(project / "narrow").exists(), (tmp_path / "wide").exists()] == [False, True]
    chats = {
        chat.key: (chat.sandbox, chat.widened) for chat in (await client.list_chats()).sessions
    }
    assert chats == {
        key: ("danger-full-access", True),
        neighbour: ("workspace-write", False),
        guarded: ("read-only", False),
    }
    assert "wider" in await answer(client, key, "/codex permissions")
    assert any("danger-full-access" in text for text in await said(client, key, "system"))


async def test_a_writer_gets_no_wider_policy_by_a_detour(gateway, source, tmp_path, project):
    gateway.configure(appServer={"sandbox": "danger-full-access", "approvalPolicy": "never"})
    client = await gateway.start()
    writer = await gateway.connect(scopes=["operator.write"])
    pinned, narrowed = [await client.create_chat(cwd=project) for _ in range(2)]

    await answer(writer, pinned, "/codex permissions yolo")
    await answer(client, narrowed, "/codex permissions read-only")
    await answer(writer, narrowed, f"/codex bind --cwd {tmp_path}")
    await answer(writer, narrowed, "/codex permissions default", "MISSING_SCOPE")
    await gateway.reconfigure(appServer={"sandbox": "read-only", "approvalPolicy": "on-request"})
    await answer(client, pinned, "/codex permissions untrusted")

    chat = await client.get_chat(pinned)
    assert (chat.sandbox, chat.approval_policy, chat.widened) == ("read-only", "untrusted", False)


async def test_commands_act_on_turns(client, ordinary, agent_model, tap):
    await answer(client, ordinary, f"/model {(await client.list_models()).models[1].id}")
    await answer(client, ordinary, "/codex fast on")
    await say(client, ordinary, "Quickly")
    await answer(client, ordinary, "/codex fast off")
    with client.updates(ordinary) as updates:
        await client.send(ordinary, "!approve true")
        await next_of(updates, Approval)
        await answer(client, ordinary, '/codex steer it\'s  "so"\nand so')
        await answer(client, ordinary, "/codex compact", "RUN_IN_PROGRESS")
        assert await answer(client, ordinary, "/codex stop") == "Stopped."
    assert "Compacted" in await answer(client, ordinary, "/codex compact")

    assert [request.get("service_tier") for request in agent_model.requests[:2]] == [
        "priority",
        None,
    ]
    assert tap.sent("turn/steer")[0]["input"][0]["text"] == 'it\'s  "so"\nand so'
    assert "contextCompaction" in str((await client.history(ordinary)).messages)
