"""Naming threads through Codex, which keeps a paginated thread's name only in its database."""

import json
import os
import subprocess
import threading
from collections.abc import Mapping
from pathlib import Path

from pilothouse.errors import PilothouseError
from pilothouse.protocol.shape import JsonObject
from pilothouse.version import __version__

_PATIENCE_SECONDS = 30


def name_threads(codex: str, home: Path, names: Mapping[str, str]) -> None:
    """Give each thread id its name. Codex indexes a home only once, so store every thread first."""
    # No API key or proxy of the user's may reach this Codex.
    environment = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    with subprocess.Popen(
        [codex, "app-server"],
        cwd=home,
        env=environment | {"HOME": str(home.parent), "CODEX_HOME": str(home)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        encoding="utf-8",
    ) as server:
        watchdog = threading.Timer(_PATIENCE_SECONDS, server.kill)
        watchdog.start()
        try:
            client = {"name": "pilothouse-demo", "version": __version__}
            _call(server, "initialize", {"clientInfo": client})
            for thread_id, name in names.items():
                _call(server, "thread/name/set", {"threadId": thread_id, "name": name})
            server.communicate()
        finally:
            watchdog.cancel()
            server.kill()


def _call(server: subprocess.Popen[str], method: str, params: JsonObject) -> None:
    assert server.stdin is not None
    assert server.stdout is not None
    server.stdin.write(json.dumps({"id": method, "method": method, "params": params}) + "\n")
    server.stdin.flush()
    messages = map(json.loads, server.stdout)
    reply = next((message for message in messages if message.get("id") == method), None)
    if reply is None or "error" in reply:
        reason = reply["error"]["message"] if reply else "it did not answer"
        raise PilothouseError(f"Codex could not name the demo's threads: {reason}")
