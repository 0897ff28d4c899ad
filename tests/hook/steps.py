"""Installing the hook as a user would, and running it as Codex would."""

import asyncio
import json
from pathlib import Path

from tests.kit.codex import OtherCodex
from tests.kit.gateway import PILOTHOUSE

HOOK = str(Path(PILOTHOUSE).with_name("pilothouse-hook"))
THREAD = "01900000-0000-7000-8000-000000000001"


async def listed_hooks(home):
    codex = await OtherCodex.start(home)
    try:
        (listed,) = (await codex.call("hooks/list", cwds=[str(home)]))["data"]
    finally:
        await codex.close()
    return listed["hooks"]


async def trust_all(home):
    """Write what Codex's /hooks would."""
    config = home / "config.toml"
    for hook in await listed_hooks(home):
        table = f"[hooks.state.{json.dumps(hook['key'])}]\n"
        if table not in (text := config.read_text()):
            config.write_text(f'{text}\n{table}trusted_hash = "{hook["currentHash"]}"\n')


async def install_hook(machine, **changes):
    outcome = await machine.cli("hook", "install", "--json")
    path = Path(outcome.json["path"])
    if changes:
        document = json.loads(path.read_text())
        document["hooks"]["PermissionRequest"][-1]["hooks"][0] |= changes
        path.write_text(json.dumps(document))
    await trust_all(path.parent)


def request(**changes):
    asked = {"session_id": THREAD, "cwd": "/", "tool_name": "Bash", "tool_input": {"command": "ls"}}
    return json.dumps(asked | changes).encode()


async def run_hook(given, *arguments):
    """Give what it printed. Any status but 0, or any complaint, would show in the terminal."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    process = await asyncio.create_subprocess_exec(HOOK, *arguments, env={}, **pipes)
    out, err = await process.communicate(given)
    assert (process.returncode, err) == (0, b"")
    return out


async def next_waiting(events):
    """Give the id of the next session that is said to wait in its own terminal."""
    return await anext(
        each["threadId"] async for name, each in events if name == "terminal.waiting"
    )
