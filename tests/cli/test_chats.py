from tests.kit.steps import said, say
from tests.kit.terminal import in_terminal


async def test_a_script_manages_chats_and_gives_commands(
    gateway, agent_home, client, key, project, monkeypatch
):
    monkeypatch.chdir(project.parent)
    made = (await gateway.cli("chats", "new", "--cwd", "project/../project")).out.strip()
    other = (await gateway.cli("chats", "new", "--json")).json["key"]
    assert (await client.get_chat(made)).cwd == str(project)
    assert (await client.get_chat(other)).cwd == (await client.list_models()).default_cwd

    await say(client, made, "Hello")
    assert "You said: Hello" in (await gateway.cli("codex", "show", made[-8:])).out
    compacted = await gateway.cli("chat", made, "/codex compact")
    assert (compacted.status, compacted.out.count("Compacted.")) == (0, 1)
    assert "Compacted." not in compacted.err
    assert "stored in Pilothouse" in compacted.err
    refused = await gateway.cli("chat", key, "/new")
    assert (refused.status, refused.out) == (4, "")
    assert "· stored in Codex" in refused.err
    assert "cannot use /new" in refused.err

    await gateway.cli("chats", "rename", made[-8:], "Tidy\x1b[2J", "up")
    await gateway.cli("chats", "archive", made[-8:])
    visible = (await gateway.cli("chats", "list", "--json")).json["sessions"]
    assert {chat["key"] for chat in visible} == {key, other}
    _, row = (await gateway.cli("chats", "list", "--archived", "--search", "TIDY")).out.splitlines()
    assert (row[:8], row[-13:], "\x1b" in row) == (made[-8:], "up [archived]", False)
    await gateway.cli("chats", "unarchive", made)
    for undo, is_archived in (((), True), (("--undo",), False)):
        await gateway.cli("chats", "hide", key, *undo)
        assert (await client.get_chat(key)).hidden == is_archived
    assert (await gateway.cli("chats", "delete", other)).status == 0
    await say(client, key, "Now it has a session in Codex")
    unused = (await gateway.cli("chats", "new", "--home", "user")).out.strip()
    assert (await gateway.cli("chats", "delete", unused)).status == 0
    kept = await gateway.cli("chats", "delete", key, "--json")
    assert (kept.status, kept.json["error"]["reason"]) == (4, "MODEL_LOCKED")
    assert {chat.key for chat in (await client.list_chats()).sessions} == {key, made}


async def test_a_terminal_starts_a_chat_and_completes_its_commands(
    gateway, agent_home, client, source, project, model, monkeypatch
):
    monkeypatch.chdir(project.parent)
    second = (await client.list_models()).models[1].id
    async with in_terminal(gateway, "chat") as terminal:
        await terminal.expect("[user]")
        terminal.type("2\r")
        await terminal.expect("Folder [")
        terminal.type("nowhere\r")
        await terminal.expect(f"2. {second}")
        await terminal.expect("[scripted-1]")
        terminal.type("2\r")
        await terminal.expect("There is no folder")
        await terminal.expect("Folder [")
        terminal.type("proj\t")
        await terminal.expect("ect")
        terminal.type("\r")
        await terminal.expect("Ctrl-D leaves")
        terminal.type("/etc/hosts is wrong\r")
        await terminal.expect("You said: /etc/hosts")
        (chat,) = (await client.list_chats()).sessions
        assert (chat.cwd, model.requests[-1]["model"]) == (str(project), second)

        await terminal.expect(">")
        await say(client, chat.key, "/codex permissions yolo")
        await terminal.expect("danger-full-access, approvals never]")
        terminal.type("/codex perm")
        await terminal.expect("Show or set the sandbox")
        terminal.type(f"\x15/codex resume {source.id} --host gateway:local --bind here\r")
        await terminal.expect("stored in Codex")
        await terminal.expect("Ctrl-D leaves")
        terminal.type("/res")
        await terminal.expect("(not in this chat)")
        terminal.type("\x15/quit\r")
        assert await terminal.process.wait() == 0
    assert "permissions are widened" in (await gateway.cli("chat", chat.key)).err

    async with in_terminal(gateway, "chats", "delete", chat.key) as terminal:
        await terminal.expect("[y/N]")
        terminal.type("\r")
        assert await terminal.process.wait() == 1
    assert await said(client, chat.key, "user") == ["/etc/hosts is wrong"]


async def test_a_new_chat_with_no_login_gives_the_command_at_once(gateway, agent_home):
    with agent_home.config.open("a") as config:
        config.write("requires_openai_auth = true\n")
    client = await gateway.start()

    outcome = await gateway.cli("chat", stdin="Hello\n")

    assert outcome.status == 4
    assert outcome.err.endswith(f"Run: {(await client.list_models()).login_command}\n")
    assert not (await client.list_chats()).sessions
