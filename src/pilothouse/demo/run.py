"""The whole product on the real Codex, in a temporary folder that goes when it ends."""

import json
import os
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from pilothouse.codex.appserver import binary
from pilothouse.config import load
from pilothouse.demo import samples
from pilothouse.demo.home import ScratchHome
from pilothouse.demo.model import ScriptedModel
from pilothouse.errors import PilothouseError
from pilothouse.gateway.listener import PortInUseError
from pilothouse.protocol.shape import JsonObject
from pilothouse.service import Address, running_gateway, sole_owner
from pilothouse.state import DEMO_PREFIX, StateFolder, demo_folders

# Nothing else of the user's environment reaches Codex: no API key, and no proxy.
_KEPT_VARIABLES = ("PATH", "LANG", "TERM", "TMPDIR", "SYSTEMROOT")


@asynccontextmanager
async def running_demo(port: int | None) -> AsyncIterator[Address]:
    _remove_killed_demos()
    async with AsyncExitStack() as stack:
        folder = tempfile.TemporaryDirectory(prefix=DEMO_PREFIX, ignore_cleanup_errors=True)
        root = Path(stack.enter_context(folder)).resolve()
        model = stack.enter_context(ScriptedModel(samples.reply_to))
        state = StateFolder(root)
        samples.populate(ScratchHome(state.agent_codex_home, model.url), root / "projects")
        state.config.write_text(json.dumps(_configuration()), encoding="utf-8")
        start = partial(running_gateway, state, load.load(state.config), demo=True)
        try:
            address = await stack.enter_async_context(start(port=port))
        except PortInUseError:
            if port is not None:
                raise
            address = await stack.enter_async_context(start(port=0))
        yield address


def _configuration() -> JsonObject:
    codex = {
        "sessionCatalog": {"promptTitles": True},
        "supervision": {"enabled": True},
        "appServer": {
            "homeScope": "agent",
            "command": binary.bundled(),
            "clearEnv": [name for name in os.environ if name not in _KEPT_VARIABLES],
        },
    }
    return {"plugins": {"entries": {"codex": {"config": codex}}}}


def _remove_killed_demos() -> None:
    for folder in demo_folders():
        state = StateFolder(folder)
        if state.note.exists():  # Without one, it may be starting.
            with suppress(PilothouseError), sole_owner(state):
                shutil.rmtree(folder, ignore_errors=True)
