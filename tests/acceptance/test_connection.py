import asyncio
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from pilothouse import Approval, ConnectionFailedError
from pilothouse.agents.codex.appserver.binary import bundled
from tests.kit.codex import CODEX
from tests.kit.gateway import all_ended, eventually
from tests.kit.steps import ending, hold, listed, next_of, refused, rows, say


def script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


async def host_error(client):
    (host,) = await client.list_threads()
    return host.error


async def recovered(client):
    async def answers():
        return await host_error(client) is None

    await eventually(answers)


async def test_a_whole_turn_works_over_a_unix_socket(gateway, shared, source):
    client = await gateway.start()

    key = await client.continue_thread(source.id)

    assert (await say(client, key, "Hello")).message.text == "You said: Hello"
    assert gateway.descendants() == []


async def test_a_websocket_needs_its_token_and_never_shows_it(gateway, listen, source, tmp_path):
    (token_file := tmp_path / "token").write_text("the-servers-token")
    auth = ("--ws-auth", "capability-token", "--ws-token-file", str(token_file))
    server = await listen("ws://127.0.0.1:0", *auth)
    while not (url := re.search(r"ws://[\d.]+:\d+", (await server.stderr.readline()).decode())):
        assert not server.stderr.at_eof()
    gateway.configure(
        appServer={"transport": "websocket", "url": url[0], "authToken": "a-wrong-one"}
    )

    error = await host_error(await gateway.start())
    assert "authToken" in error.message
    assert "a-wrong-one" not in gateway.output + error.message

    headers = {"Authorization": "Bearer the-servers-token"}
    gateway.configure(appServer={"authToken": None, "headers": headers})
    client = await gateway.restart()
    assert (await say(client, await client.continue_thread(source.id), "Hello")).state == "final"


async def test_on_a_shared_server_other_clients_threads_and_approvals_stay_theirs(
    gateway, shared, project, source, tmp_path
):
    client = await gateway.start()
    await client.list_threads()  # We connect first, so Codex marks every thread with our name.
    other = await shared()
    thread_id = await other.open(project)
    await other.turn(thread_id, "Finished")
    key = await client.continue_thread(thread_id)
    await other.begin(thread_id, f"!approve touch {tmp_path}/proof")
    request = await other.hear("item/commandExecution/requestApproval")

    async def waiting_row():
        return next((row for row in await rows(client) if row.active_flags), None)

    row = await eventually(waiting_row)
    assert (row.thread_id, row.status, row.can_archive) == (thread_id, "active", False)
    assert await client.continue_thread(thread_id) == key
    with refused("THREAD_ACTIVE"):
        await client.continue_thread(thread_id, fresh=True)
    with refused("THREAD_ACTIVE"):
        await client.archive_thread(thread_id, confirm_no_other_runner=True)
    await client.read_thread(thread_id)
    assert await client.list_approvals() == []

    since = len(other.heard)
    await other.respond(request, {"decision": "accept"})
    await other.hear("turn/completed", since)
    assert (tmp_path / "proof").exists()

    await other.turn(thread_id, "!fail")
    with refused("THREAD_ERROR"):
        await client.continue_thread(thread_id, fresh=True)
    with refused("THREAD_ERROR"):
        await client.archive_thread(thread_id, confirm_no_other_runner=True)


async def test_on_a_shared_server_we_never_join_anothers_turn_on_our_thread(
    gateway, shared, source
):
    client, other = await gateway.start(), await shared()
    key = await client.continue_thread(source.id)
    await say(client, key, "Hello")
    thread_id = (await client.get_chat(key)).thread_id
    await other.hear("thread/closed", threadId=thread_id)
    await other.call("thread/resume", threadId=thread_id, excludeTurns=True)
    await other.hear("item/agentMessage/delta", await other.begin(thread_id, "!hold Mine"))

    with refused("OPEN_ELSEWHERE"):
        await client.send(key, "Would steer it")


async def test_a_server_that_is_not_there_is_never_replaced_by_a_child(gateway, home):
    gateway.configure(appServer={"transport": "unix"})

    error = await host_error(await gateway.start())

    assert "cannot be reached" in error.message
    assert gateway.descendants() == []
    assert not (home.path / "app-server-control").exists()


async def test_a_missing_codex_or_home_names_the_fix(gateway, tmp_path):
    gateway.configure(appServer={"command": str(tmp_path / "nowhere")})
    assert "appServer.command" in (await host_error(await gateway.start())).message

    gateway.env["CODEX_HOME"] = str(tmp_path / "no-home")
    assert "Run `codex` once" in (await host_error(await gateway.restart())).message


async def test_an_old_codex_is_refused_with_both_versions(gateway, tap, tmp_path):
    tap.edit("initialize", lambda result: result.update(userAgent="pilothouse/0.153.4 (Linux)"))
    assert re.search(r"0\.153\.4.*0\.167\.0", (await host_error(await gateway.start())).message)

    ancient = script(tmp_path / "ancient", '[ "$1" = --version ] && echo codex-cli 0.40.0')
    gateway.configure(appServer={"command": ancient})
    assert re.search(r"0\.40\.0.*0\.167\.0", (await host_error(await gateway.restart())).message)


@pytest.mark.parametrize(("version", "used"), [("0.167.0", True), ("0.166.9", False)])
async def test_the_codex_on_the_path_is_used_if_it_is_supported(version, used, gateway, tmp_path):
    body = f'[ "$1" = --version ] && exec echo {version}\nON_PATH=1 exec {CODEX} "$@"'
    script(tmp_path / "bin" / "codex", body)
    gateway.env["PATH"] = f"{tmp_path / 'bin'}:{gateway.env['PATH']}"
    gateway.configure(appServer={"command": None})

    await listed(await gateway.start())

    assert ("ON_PATH" in gateway.codex().environ()) == used
    assert gateway.codex().exe() == os.path.realpath(CODEX if used else bundled())


async def test_the_child_gets_its_settings_and_none_of_our_secrets(gateway):
    token = "a-token-from-the-environment"
    gateway.env |= {"MINE": token, "QUOTED": f"Bearer {token}", "DROP": "1", "KEEP": "1"}
    gateway.env["PILOTHOUSE_TOKEN"] = "another"
    arguments = ["app-server", "-c", 'model="from-arguments"']
    gateway.configure(
        {"gateway": {"auth": {"token": "${MINE}"}}},
        appServer={"args": arguments, "clearEnv": [" DROP ", ""], "homeScope": "agent"},
    )

    await listed(await gateway.start())

    seen = gateway.codex().environ()
    assert not {"MINE", "QUOTED", "DROP", "PILOTHOUSE_TOKEN"} & seen.keys()
    assert (seen["KEEP"], seen["CODEX_HOME"]) == ("1", f"{gateway.state}/agents/main/codex-home")
    assert gateway.codex().cmdline()[1:] == arguments


async def test_a_dead_child_fails_its_callers_and_is_restarted(gateway, client, key, source, tap):
    with client.updates(key) as updates:
        await hold(client, key, updates)
        stall = tap.stall("thread/turns/list")
        reading = asyncio.create_task(client.read_thread(source.id))
        await stall.reached.wait()

        gateway.codex().kill()

        with refused("APP_SERVER_UNAVAILABLE"):
            await reading
        assert (await ending(updates)).reason == "APP_SERVER_UNAVAILABLE"
    await recovered(client)
    assert (await say(client, key, "Again")).state == "final"


@pytest.mark.exhaustive
async def test_a_child_that_stops_answering_is_replaced(gateway, source):
    gateway.configure(appServer={"requestTimeoutMs": 2000})
    client = await gateway.start()
    key = await client.continue_thread(source.id)
    hung = gateway.codex()
    hung.suspend()

    assert (await client.history(key)).messages
    with pytest.raises(ConnectionFailedError):  # Even a caller who gives up first finds it out.
        await (await gateway.connect(timeout=0.5)).read_thread(source.id)

    await all_ended([hung])
    await recovered(client)
    assert await listed(client) == [source.id]


async def test_overload_is_retried_and_noise_is_skipped(client, source, tap):
    refusals = [{"error": {"code": -32001, "message": "Server overloaded; retry later."}}] * 3
    await client.list_threads()
    tap.answer("thread/read", lambda params: refusals and refusals.pop())
    tap.inject("a banner from a wrapper script")
    tap.inject({"id": 999_999, "result": {}})

    assert (await client.read_thread(source.id)).items
    assert refusals == []


@pytest.mark.parametrize("hung", [False, True], ids=["healthy", "hung"])
async def test_no_child_outlives_a_killed_gateway_even_behind_a_wrapper(hung, gateway, tmp_path):
    wrapper = script(tmp_path / "wrapper", f'sleep 60 &\n{CODEX} "$@"\nsleep 60')
    gateway.configure(appServer={"command": wrapper})
    await listed(await gateway.start())
    children = gateway.descendants()
    if hung:
        gateway.codex().suspend()

    gateway.process.kill()

    assert len(children) >= 3
    await all_ended(children)


@pytest.mark.exhaustive
async def test_a_message_waits_for_the_child_of_a_killed_gateway_to_end(gateway, client, key):
    await say(client, key, "Hello")
    await client.send(key, "!hold On")
    gateway.codex().suspend()
    gateway.process.kill()
    await gateway.process.wait()

    assert (await say(await gateway.start(), key, "Again")).state == "final"


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has this sandbox.")
@pytest.mark.parametrize("victim", ["codex", "gateway"])
async def test_a_sandbox_that_missed_the_end_of_its_codex_is_ended(victim, gateway, client):
    await listed(client)
    codex = gateway.codex()

    def start(*arguments, env):
        return psutil.Popen(["sh", "-c", "read _", *arguments], env=env, stdin=subprocess.PIPE)

    with (
        start(env=codex.environ()) as daemon,
        start("--die-with-parent", env=codex.environ() | {"PATH": os.environ["PATH"]}) as anothers,
        start("--die-with-parent", env={"PATH": codex.environ()["PATH"]}) as sandbox,
        start("--sandbox-policy-cwd", env=codex.environ()) as inner_stage,
    ):
        children = gateway.descendants()
        (codex if victim == "codex" else gateway.process).kill()

        await all_ended([sandbox, inner_stage, *children])
        assert (daemon.poll(), anothers.poll()) == (None, None)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.exhaustive("15")
async def test_a_child_that_is_still_indexing_is_never_signalled(how, gateway, tmp_path):
    os.mkfifo(gate := tmp_path / "gate")
    slow = script(tmp_path / "slow", f"read line < {gate}\ncat > /dev/null\ntouch {tmp_path}/done")
    gateway.configure(appServer={"command": slow, "requestTimeoutMs": 100})
    client = await gateway.start()

    error = await host_error(client)
    assert (error.code, "indexing" in error.message) == ("APP_SERVER_STARTING", True)
    (child,) = gateway.descendants()
    try:
        os.killpg(gateway.process.pid, how)  # As a terminal does.
        await gateway.process.wait()
        await asyncio.to_thread(gate.write_text, "go\n") if child.is_running() else None
        await all_ended([child])
    finally:
        with suppress(psutil.NoSuchProcess):
            child.kill()

    assert (tmp_path / "done").exists()


async def test_turning_supervision_off_stops_a_turn_and_its_approval(
    gateway, client, key, tmp_path
):
    with client.updates(key) as updates:
        await client.send(key, f"!approve touch {tmp_path}/proof")
        await next_of(updates, Approval)

        await gateway.reconfigure(supervision={"enabled": False})

        assert (await ending(updates)).state == "aborted"
    assert await client.list_approvals() == []
    assert not (tmp_path / "proof").exists()
