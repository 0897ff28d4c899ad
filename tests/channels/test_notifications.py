import re

from tests.kit.steps import refused, say


async def test_an_approval_is_announced_through_ntfy_and_answered_through_telegram(
    ntfy, telegram, gateway, store, tmp_path
):
    source = store("Confidential first prompt")
    await ntfy.start()
    client = await gateway.start()
    key = await client.continue_thread(source.id)
    assert "Confidential" in (await client.get_chat(key)).display_name
    telegram.say(7, f"/attach {key}")
    await telegram.next(7, "Attached")

    await client.send(key, f"!approve touch {tmp_path}/confidential")
    await ntfy.received(1)
    await telegram.press(7, await telegram.next(7, "touch"), "Allow once")
    await telegram.next(7, "Done.")
    await say(client, key, "/codex status")
    await say(client, key, "!fail")

    assert (tmp_path / "confidential").exists()
    told = await ntfy.received(3)
    assert [each["title"] for each in told] == ["Approval needed", "Turn finished", "Turn failed"]
    assert all(each["message"].endswith(f"/chats/{key}") for each in told)
    assert all("\nhttp://" in each["message"] for each in told)
    assert "confidential" not in str(told).lower()


async def test_a_watch_and_a_waiting_notification_outlast_a_restart(
    ntfy, gateway, client, key, other, model, project
):
    await say(client, key, "Hello")  # The server is down.
    await gateway.printed("took no notification")
    thread = await other.open(project)
    await other.turn(thread, "Confidential first prompt")
    with refused("NO_ACTIVE_RUN"):
        await client.watch_thread(thread)
    since = await other.begin(thread, "!hold Confidential")
    await other.hear("item/agentMessage/delta", since)
    await client.watch_thread(thread)
    await client.watch_thread(thread)
    await gateway.stop(kill=True)

    await ntfy.start()
    gateway.configure({"notifications": {"urls": [ntfy.url("corrected")]}})
    client = await gateway.start()
    await client.list_threads()
    assert [each["title"] for each in await ntfy.received(1, "corrected")] == ["Turn finished"]
    model.release.set()
    await ntfy.received(2, "corrected")
    await say(await gateway.restart(), key, "!fail")

    _, finished, failed = await ntfy.received(3, "corrected")
    assert (finished["title"], failed["title"]) == ("Session finished", "Turn failed")
    assert project.name in finished["message"]
    assert finished["message"].endswith(f"/{thread}")
    assert "Confidential" not in str(finished)
    assert "corrected" not in gateway.output


async def test_a_missing_extra_gives_the_install_command(telegram, gateway, source, tmp_path):
    (tmp_path / "hiding").mkdir()
    hide = "import sys; sys.modules.update(apprise=None, telegram=None)"
    (tmp_path / "hiding" / "sitecustomize.py").write_text(hide)
    gateway.env["PYTHONPATH"] = str(tmp_path / "hiding")
    gateway.configure({"notifications": {"urls": [telegram.url.replace("http", "json")]}})

    client = await gateway.start()
    assert (await say(client, await client.continue_thread(source.id), "Hi")).state == "final"
    report = (await gateway.cli("doctor", "--json")).json["checks"]

    failures = [f["message"] for f in report if (f["check"], f["status"]) == ("extras", "fail")]
    for extra in ("telegram", "notifications"):
        words = f"The {extra} extra is missing.*pip install 'pilothouse.notifications,telegram.'"
        assert re.search(words, gateway.output)
        assert re.search(words, " ".join(failures))

    (tmp_path / "hiding" / "sitecustomize.py").write_text(f"{hide}; sys.modules['pip'] = None")
    gateway.configure({"channels": {"telegram": {"enabled": False}}})
    report = (await gateway.cli("doctor", "--json")).json["checks"]
    (failure,) = [f["message"] for f in report if (f["check"], f["status"]) == ("extras", "fail")]
    assert "uv tool install 'pilothouse[notifications] @ git+URL'" in failure
