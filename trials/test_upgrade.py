"""The last release is installed and used, and then upgraded in place to the last commit.

pip needs a package index. No service manager runs here, so the trial starts what each unit names.
"""

import asyncio
import re
import shlex
import socket
import time
from pathlib import Path

import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client
from playwright.async_api import expect

from pilothouse.config.load import load
from pilothouse.demo.home import ScratchHome
from tests.cli.test_service import MANAGER
from tests.hook.steps import install_hook
from tests.hook.test_terminals import at_desk
from tests.kit.node import until_connected
from tests.kit.page import PHONE, button, replies, send
from tests.kit.repository import Repo
from tests.kit.steps import PIXEL, ending, hold, said, say
from tests.page.conftest import browser, running_browser
from trials.upgrade import commands
from trials.upgrade.release import Installation, examples

__all__ = ["browser", "running_browser"]

pytestmark = pytest.mark.timeout(1800)


def settle_in(machine, installation, folder):
    """Have it use the installation, the Codex that came with that, and a stand-in for systemctl."""
    (programs := folder / "programs").mkdir(exist_ok=True)
    (programs / "systemctl").write_text(MANAGER)
    (programs / "systemctl").chmod(0o755)
    machine.program = installation.program
    machine.env["PATH"] = f"{programs}:/usr/bin:/bin"
    del machine.config["plugins"]["entries"]["codex"]["config"]["appServer"]
    machine.configure()


async def start_service(machine, ready):
    (file,) = Path(machine.env["HOME"]).glob(".config/systemd/user/*.service")
    command, *settings = re.findall(
        r"^(?:ExecStart|Environment)=(.*)", file.read_text(), re.MULTILINE
    )
    usual = machine.program, machine.env
    machine.program, *arguments = shlex.split(command)
    machine.env = {name: machine.env[name] for name in ("HOME", "LANG")}
    machine.env |= dict(shlex.split(setting)[0].split("=", 1) for setting in settings)
    found = await machine.launch(*arguments, ready=ready)
    machine.program, machine.env = usual
    return found


async def start_gateway(gateway):
    gateway.url = (await start_service(gateway, r"Listening on (\S+)"))[1]
    return await gateway.connect()


async def succeeds(machine, *arguments):
    outcome = await machine.cli(*arguments)
    assert outcome.status == 0, outcome
    return outcome.out.strip()


async def follow_the_docs(gateway, node, python, store, project, folder):
    """Run the released docs' commands and programs, and give the names that they print."""
    folder.mkdir()
    (folder / "pixel.png").write_bytes(PIXEL)
    thread, spare, remote = store("Rename the parser", "Test it"), store(), node.store("Rotate")
    shown = await gateway.cli("codex", "show", thread.id, "--json")
    printed = await commands.run(
        gateway,
        thread=thread.id,
        spare=spare.id,
        remote=remote.id,
        turn=re.search(r'"turnId": ?"(.+?)"', shown.out)[1],
        url=gateway.url,
        token=gateway.token,
        project=project,
        folder=folder,
    )

    store("The newest", at=int(time.time()))
    (program,) = examples("python")
    process = await asyncio.create_subprocess_exec(
        python, "-c", program, env=gateway.env, cwd=folder, stdout=asyncio.subprocess.PIPE
    )
    assert b"You said: Where were we?" in (await process.communicate())[0]

    server = StdioServerParameters(command=str(gateway.program), args=["mcp"], env=gateway.env)
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        printed["mcp"] = {tool.name for tool in (await session.list_tools()).tools}
        assert not (await session.call_tool("codex_sessions_list", {})).is_error

    completion = await gateway.cli(_PILOTHOUSE_COMPLETE="bash_source")
    assert "_pilothouse_completion" in completion.out
    return printed


async def test_all_that_the_release_set_up_goes_on_working(
    gateway, new_node, home, model, store, project, browser, tmp_path
):
    installation, node = Installation(tmp_path / "installed"), new_node()
    Repo(project, {"README.md": "A parser\n"})
    with socket.create_server(("127.0.0.1", 0)) as free:  # The phone and the node remember it.
        gateway.configure({"gateway": {"port": free.getsockname()[1]}})
    for machine in (gateway, node):
        settle_in(machine, installation, tmp_path)
        ScratchHome(machine.state / "agents/main/codex-home", model.url)
    source, unused = store(), store("Not begun")

    # The release.
    await install_hook(gateway)
    await succeeds(gateway, "service", "install")
    client = await start_gateway(gateway)
    await node.join(gateway, client, control=True)
    await node.stop()
    await succeeds(node, "service", "install", "--node", "--allow-control")
    await start_service(node, "Connected to")
    branch, pending = [await succeeds(gateway, "codex", "continue", t.id) for t in (source, unused)]
    far = await succeeds(gateway, "codex", "continue", node.store("Far").id, "--host", "Server")
    chats = [branch, far, await succeeds(gateway, "chats", "new", "--cwd", project)]
    for key in chats:
        await say(client, key, "Remember the lighthouse")
    await say(client, branch, "!approve touch always", "allow-always")
    phone = await (await browser.new_context(**PHONE)).new_page()
    await phone.goto(re.search(r"http\S+", await succeeds(gateway, "devices", "invite"))[0])
    await expect(phone.get_by_role("navigation")).to_be_visible()
    await phone.goto(f"{gateway.url}/chats/{branch}")
    await expect(replies(phone).first).to_be_visible()
    surroundings = gateway, node, installation.python, store, project
    promised = await follow_the_docs(*surroundings, tmp_path / "old")
    await client.set_away(True)
    stored = {key: await said(client, key) for key in [*chats, pending]}
    listed = {chat.key for chat in (await client.list_chats()).sessions}
    version = await succeeds(gateway, "--version")

    # The upgrade comes while both run. The gateway is restarted first.
    await asyncio.to_thread(installation.upgrade)
    assert await succeeds(gateway, "--version") != version
    await gateway.stop()
    client = await start_gateway(gateway)
    await until_connected(client, node.host_id, seconds=90)
    await node.stop()
    await start_service(node, "Connected to")

    assert {key: await said(client, key) for key in stored} == stored
    assert {chat.key for chat in (await client.list_chats()).sessions} == listed
    for key in chats:
        await say(client, key, "And now?")
        assert (await said(client, key))[-1] == "You said: And now?"
        assert "Remember the lighthouse" in str(model.requests[-1])
    await say(client, pending, "Begin")
    assert "Not begun" in str(model.requests[-1])
    (project / "always").unlink()
    await say(client, branch, "!approve touch always")
    assert (project / "always").exists()

    await phone.reload()
    await send(phone, "From the phone")
    await expect(replies(phone).last).to_contain_text("You said: From the phone")
    await phone.goto(gateway.url)
    await expect(button(phone, "More")).to_be_visible()  # The released page had no such tab.

    async with at_desk(home, project) as desk:
        await client.decide((await desk.ask_operator(client)).id, "allow-once")
        await desk.ran()

    printed = await follow_the_docs(*surroundings, tmp_path / "today")
    lost = {line: gone for line in promised if (gone := promised[line] - printed[line])}
    assert lost == {}

    with client.updates(branch) as updates:
        await hold(client, branch, updates)
        await succeeds(gateway, "chat", branch, "!hold Turn left", "--steer")
        await succeeds(gateway, "chat", branch, "--stop")
        assert (await ending(updates)).state == "aborted"

    # The steps of the changelog, and then the commands that end things.
    node_id = node.host_id.removeprefix("node:")
    await succeeds(gateway, "nodes", "approve", node_id)
    await succeeds(gateway, "service", "install")
    trusted = (home.path / "hooks.json").read_text()
    await succeeds(gateway, "hook", "install")
    assert (home.path / "hooks.json").read_text() == trusted
    await succeeds(gateway, "devices", "revoke", (await client.list_devices())[0].id)
    await succeeds(gateway, "nodes", "revoke", "Server", "--control-only")
    await succeeds(gateway, "nodes", "revoke", "Server")
    await succeeds(gateway, "hook", "uninstall")
    await succeeds(gateway, "service", "uninstall")
    assert "pilothouse-hook" not in (home.path / "hooks.json").read_text()
    for arguments in ((), ("demo", "--port", "0")):
        await gateway.stop()
        await gateway.launch(*arguments, ready=r"http://\S+#token=")


@pytest.mark.parametrize("example", examples("json5"))
def test_each_released_configuration_loads(example, tmp_path, monkeypatch):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "1:token")
    if not example.startswith("{"):
        example = "{plugins: {entries: {codex: {config: {" + example + "}}}}}"
    (file := tmp_path / "pilothouse.json5").write_text(example)
    assert load(file).ignored == ()
