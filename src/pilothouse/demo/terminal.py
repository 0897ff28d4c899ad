"""Sessions in the user's own Codex, which take replies and ask through the real hook."""

import json
from contextlib import suppress
from pathlib import Path

from pilothouse.agents.claude.hook.install import file_in
from pilothouse.agents.codex.appserver.api import Codex, ThreadSetup
from pilothouse.agents.codex.appserver.policy import ThreadPolicy
from pilothouse.agents.hook.entry import command_for
from pilothouse.client.client import Client
from pilothouse.demo.home import ScratchHome
from pilothouse.demo.other_codex import begin_turn
from pilothouse.protocol.requests import Approval
from pilothouse.protocol.shape import JsonObject
from pilothouse.service import Address
from pilothouse.state import StateFolder
from pilothouse.tasks import wait_for

_HOOK_SECONDS = 7 * 86400
_ASKING_SECONDS = 15
_ASKS_FIRST = ThreadPolicy("read-only", "on-request")


def order_to_ask(command: str, reason: str) -> str:
    """Give the scripted model's order to run a command outside the sandbox."""
    asking = {"sandbox_permissions": "require_escalated", "justification": reason}
    return f"!tool exec_command {json.dumps({'cmd': command, 'login': False} | asking)}"


async def install_hook(codex: Codex, home: ScratchHome, state_folder: Path) -> None:
    """Trust it too, which in any home but a scratch one is the user's own act."""
    command = command_for(StateFolder(state_folder))
    hook = {"type": "command", "command": command, "timeout": _HOOK_SECONDS}
    document = {"hooks": {"PermissionRequest": [{"hooks": [hook]}]}}
    (home.path / "hooks.json").write_text(json.dumps(document), encoding="utf-8")
    listed = await codex.peer.call("hooks/list", {"cwds": [str(home.path)]}, JsonObject)
    with home.config.open("a", encoding="utf-8") as config:
        for found in listed["data"][0]["hooks"]:
            key = json.dumps(found["key"], ensure_ascii=False)
            config.write(f'\n[hooks.state.{key}]\ntrusted_hash = "{found["currentHash"]}"\n')


def install_claude_hook(folder: Path, state: StateFolder) -> None:
    """Away is said to work only if the hook is in every home."""
    file_in(folder).install(command_for(state))


async def leave_open(codex: Codex, thread_id: str, cwd: Path) -> None:
    await codex.resume(thread_id, ThreadSetup(str(cwd), _ASKS_FIRST))


async def leave_waiting(
    gateway: Address, codex: Codex, thread_id: str, cwd: Path, prompt: str
) -> None:
    """Turn Away on, and take a turn as far as its approval."""
    async with Client(gateway.url, gateway.token) as client:
        await client.set_away(True)
        with client.updates() as updates, suppress(TimeoutError):  # The rest works without it.
            await begin_turn(codex, thread_id, cwd, prompt, _ASKS_FIRST)
            while not isinstance(await wait_for(anext(updates), _ASKING_SECONDS), Approval):
                pass
