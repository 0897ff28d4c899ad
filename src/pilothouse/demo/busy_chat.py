"""A chat that has a command and a sub-agent alive after its turns."""

import json
from pathlib import Path

from pilothouse.client.client import Client
from pilothouse.demo.model import ScriptedModel
from pilothouse.service import Address

_NAME = "Keep an eye on the buoy's logbook"
_WATCH = "Watch the project for changes while we work."
_WATCHER = {
    "cmd": "while echo 'No changes.'; do sleep 30; done",
    "shell": "sh",  # Bash may read the user's .bashrc.
    "login": False,
    "yield_time_ms": 250,
}
_DELEGATE = "Have a sub-agent check the old entries, one season at a time."
_TASK = "Check the old entries, one season at a time."
_REPORT = "Season {}: every entry has a date and a position."


async def start(gateway: Address, model: ScriptedModel, cwd: Path) -> None:
    orders = {_WATCH: f"!tool exec_command {json.dumps(_WATCHER)}", _DELEGATE: f"!spawn {_TASK}"}
    model.orders |= orders
    model.endless[_TASK] = _REPORT
    async with Client(gateway.url, gateway.token) as client:
        key = await client.create_chat(cwd=cwd)
        await client.rename_chat(key, _NAME)
        for prompt in orders:
            await client.send(key, prompt, queue=True)
