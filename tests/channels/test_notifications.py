import asyncio
import re
import tomllib
from pathlib import Path

import pytest

from pilothouse.channels import extras
from pilothouse.channels.notifier import Notifier
from pilothouse.channels.outbox import Outbox
from pilothouse.config import load
from pilothouse.config.live import LiveConfig
from pilothouse.protocol.chat import Notification
from pilothouse.store.database import open_database
from tests.kit.steps import on_both_hosts, refused, say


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


@pytest.mark.exhaustive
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


@pytest.mark.exhaustive
async def test_a_target_that_fails_neither_doubles_nor_holds_up_the_others(ntfy, gateway, source):
    async def titles(topic):
        return [each["title"] for each in await ntfy.received(2, topic)]

    await ntfy.start(refusing=["late", "never"])
    urls = f"{ntfy.url('good/late/never')}, {ntfy.url('apart')}"
    gateway.configure({"notifications": {"urls": [urls]}})
    client = await gateway.start()
    key = await client.continue_thread(source.id)
    await say(client, key, "Hello")
    await say(client, key, "!fail")
    both = ["Turn finished", "Turn failed"]
    assert await titles("good") == await titles("apart") == both
    await gateway.printed("A target of the ntfy:// URL")
    await gateway.stop()

    await ntfy.stop()  # It forgets what it had.
    await ntfy.start(refusing=["never"])
    client = await gateway.start()
    assert await titles("late") == both
    await say(client, key, "Hello")
    await say(client, key, "!fail")
    assert await titles("good") == await titles("apart") == both


@on_both_hosts
@pytest.mark.exhaustive("remote")
async def test_a_watched_turn_is_announced_as_it_ended(
    ntfy, gateway, client, other, model, project
):
    await ntfy.start()
    await gateway.front.reconfigure({"notifications": {"urls": [ntfy.url("watch")]}})
    for count, ending in enumerate(["stopped in mid-turn", "failed"], start=1):
        thread = await other.open(project)
        since = await other.begin(thread, "!hold Working")
        turn = (await other.hear("item/agentMessage/delta", since))["params"]["turnId"]
        await client.watch_thread(thread, host_id=gateway.host_id)
        if ending == "failed":
            steer = [{"type": "text", "text": "!fail"}]
            await other.call("turn/steer", threadId=thread, expectedTurnId=turn, input=steer)
            model.release.set()
        else:
            await other.call("turn/interrupt", threadId=thread, turnId=turn)
        assert (await ntfy.received(count, "watch"))[-1]["title"] == f"Session {ending}"


async def test_a_page_hears_only_of_what_was_committed(tmp_path):
    heard = asyncio.Queue()

    def post(title, sql):
        notifier.post(sql, Notification(title, title, "", "/"))
        if title == "Undone":
            raise LookupError

    async with open_database(tmp_path / "db") as database:
        config = LiveConfig(load.interpret(tmp_path / "config", ""))
        notifier = Notifier(
            config,
            database,
            Outbox(database),
            lambda _, told: heard.put_nowait(told),
            "",
            str,
            lambda *_: None,
        )
        delivering = asyncio.create_task(notifier.keep_delivering())
        with pytest.raises(LookupError):
            await database.run(lambda sql: post("Undone", sql))
        await database.run(lambda sql: post("Done", sql))
        first = await heard.get()
        delivering.cancel()
        await asyncio.wait([delivering])

    assert first.title == "Done"


def test_a_library_that_is_too_old_counts_as_missing(tmp_path, monkeypatch):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert project["optional-dependencies"] == {
        extra: [f"{library.distribution}>={library.oldest}" for library in libraries]
        for extra, libraries in extras.LIBRARIES.items()
    }
    (old := tmp_path / "python_telegram_bot-22.3.dist-info").mkdir()
    (old / "METADATA").write_text("Name: python-telegram-bot\nVersion: 22.3\n")
    monkeypatch.syspath_prepend(tmp_path)
    config = load.interpret(tmp_path / "config", '{channels: {telegram: {botToken: "1:a"}}}')

    (advice,) = extras.missing(config)

    assert "needs python-telegram-bot 22.4 or later, and has 22.3. Run" in advice


@pytest.mark.exhaustive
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
    assert "uv tool install 'pilothouse[notifications] @ file://" in failure


def test_a_module_of_another_distribution_is_not_the_extra(monkeypatch):
    monkeypatch.setitem(
        extras.LIBRARIES, "telegram", [extras.Library("json", "not-installed", "1")]
    )
    assert not extras.is_installed("telegram")
