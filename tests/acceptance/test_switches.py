import pytest

from tests.kit.gateway import all_ended
from tests.kit.steps import listed, refused, rows, said, say


async def test_with_the_catalog_off_chats_still_run(gateway, client, key, source):
    await gateway.reconfigure(sessionCatalog={"enabled": False})

    for action in (client.list_threads(), client.read_thread(source.id)):
        with refused("CATALOG_DISABLED"):
            await action
    assert (await say(client, key, "Hello")).state == "final"


async def test_with_supervision_off_the_catalog_still_works(gateway, store):
    branched, plain = store(), store()
    client = await gateway.start()
    key = await client.continue_thread(branched.id)

    await gateway.reconfigure(supervision={"enabled": False})

    assert (await rows(client))[0].blocked == {"continue": "SUPERVISION_DISABLED"}
    for action in (client.continue_thread(plain.id), client.send(key, "Hello")):
        with refused("SUPERVISION_DISABLED", "pilothouse setup"):
            await action
    assert (await client.read_thread(plain.id)).items
    await client.archive_thread(plain.id, confirm_no_other_runner=True)


@pytest.mark.parametrize(
    "plugins",
    [
        {"entries": {"codex": {"enabled": False}}},
        {"deny": ["Codex"]},
        {"allow": ["x"]},
        {"enabled": False},
    ],
)
@pytest.mark.exhaustive("plugins1", "plugins2", "plugins3")
async def test_with_the_plugin_off_a_chat_can_only_be_read(plugins, gateway, client, key):
    codex = gateway.codex()

    await gateway.reconfigure({"plugins": plugins})

    await all_ended([codex])
    client = await gateway.restart()
    for action in (client.list_threads(), client.send(key, "Hello")):
        with refused("PLUGIN_DISABLED"):
            await action
    assert await said(client, key)
    assert gateway.descendants() == []
    on = {"enabled": True, "allow": [], "deny": [], "entries": {"codex": {"enabled": True}}}
    await gateway.reconfigure({"plugins": on})
    assert (await say(client, key, "Hello")).state == "final"


async def test_a_broken_edit_keeps_the_last_good_configuration(gateway, client, source):
    gateway.config_file.write_text("{plugins: {deny: ['codex']")

    await gateway.printed("Keeping the last good configuration")

    assert await listed(client) == [source.id]
    assert "line 1" in (await client.call("health"))["warnings"][0]
    await gateway.reconfigure(sessionCatalog={"promptTitles": False})
    assert (await client.call("health"))["warnings"] == []
    assert (await rows(client))[0].name is None


async def test_an_openclaw_file_never_makes_us_less_careful(gateway, source, tap):
    gateway.configure({"browser": {}, "cron": {}}, appServer={"mode": "yolo"})
    client = await gateway.start()
    key = await client.continue_thread(source.id)

    await say(client, key, "Hello")

    (turn,) = tap.sent("turn/start")
    assert turn["permissions"] == "pilothouse-workspace-write"
    assert turn["approvalPolicy"] == "on-request"
    assert gateway.output.count("Ignoring keys") == 1
    await gateway.reconfigure({"tools": {"exec": {"mode": "deny"}}})
    with refused("POLICY_BLOCKED", r"tools\.exec\.mode"):
        await client.send(key, "Hello")


async def test_an_explicit_sandbox_is_honoured_and_shown(gateway, client, key, tmp_path, home):
    before = home.config.read_bytes()
    await gateway.reconfigure(
        appServer={"sandbox": "danger-full-access", "approvalPolicy": "never"}
    )

    await say(client, key, f"!run touch {tmp_path}/outside")

    chat = await client.get_chat(key)
    assert (chat.sandbox, chat.approval_policy) == ("danger-full-access", "never")
    assert (tmp_path / "outside").exists()
    assert home.config.read_bytes() == before


async def test_a_turn_can_neither_reach_the_gateway_nor_edit_its_configuration(
    gateway, client, key, source, tmp_path
):
    before = gateway.config_file.read_bytes()
    port = gateway.url.rpartition(":")[2]
    overwrite = f"!run echo {{}} > {gateway.config_file}"

    reach = await say(client, key, f"!run bash -c ': > /dev/tcp/127.0.0.1/{port}'; echo status=$?")
    await say(client, key, overwrite)
    around_the_state = await client.continue_thread(source.id, cwd=tmp_path, fresh=True)
    await say(client, around_the_state, overwrite)

    assert "status=1" in reach.message.text
    assert gateway.config_file.read_bytes() == before
    assert (await client.get_chat(around_the_state)).sandbox == "read-only"
    assert "runs read-only" in (await said(client, around_the_state, "system"))[0]


async def test_no_folder_that_holds_a_way_to_widen_the_sandbox_is_writable(
    gateway, source, home, project
):
    (link := project / "settings.json5").symlink_to(gateway.config_file)
    folders = {project: False, home.path: False, home.path / "rules": False}
    folders[home.path / "worktrees" / "topic"] = True
    gateway.url = (await gateway.launch("gateway", "--config", link, ready=r"on (http\S+)"))[1]
    client = await gateway.connect()

    for folder, writable in folders.items():
        folder.mkdir(parents=True, exist_ok=True)
        key = await client.continue_thread(source.id, cwd=folder, fresh=True)
        assert ((await client.get_chat(key)).sandbox != "read-only") == writable, folder
