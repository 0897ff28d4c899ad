"""What it takes for an `openclaw.json` to serve as our configuration."""

import shlex
from collections.abc import Iterator
from typing import Any

CODEX = "plugins.entries.codex.config"

# Sections in which we know every key that OpenClaw has, so that any other is a mistake.
CLOSED_SECTIONS = {
    "gateway.tls": {"enabled", "autoGenerate", "caPath"},
    "claude": set[str](),
    "notifications": set[str](),
    CODEX: {
        "codexDynamicToolsLoading",
        "codexDynamicToolsExclude",
        "codexPlugins",
        "computerUse",
        "discovery",
    },
    f"{CODEX}.sessionCatalog": {"homes"},
    f"{CODEX}.supervision": set[str](),
    f"{CODEX}.appServer": {
        "approvalsReviewer",
        "codeModeOnly",
        "cyberFailover",
        "experimental",
        "loopDetectionPreToolUseRelay",
        "mode",
        "networkProxy",
        "remoteWorkspaceRoot",
        "serviceTier",
    },
}

# Real keys of OpenClaw's that would pass for misspellings of ours.
LOOKALIKES = {"agents.defaults.models", "gateway.tools"}

# Keys that restrict an agent, and the values with which they do not.
_TOOL_RESTRICTIONS: dict[str, tuple[object, ...]] = {
    "tools.exec.mode": ("full",),
    "tools.exec.security": ("full",),
    "tools.exec.ask": ("off",),
    "tools.exec.host": ("auto", "gateway"),
    "tools.profile": ("full", "coding"),
    "tools.allow": ([], ["*"]),
    "tools.deny": ([],),
    "tools.byProvider": ({},),
    "tools.fs.workspaceOnly": (False,),
    "sandbox.mode": ("off",),
}
_PLUGIN_RESTRICTIONS: dict[str, tuple[object, ...]] = {
    f"{CODEX}.appServer.networkProxy.enabled": (False,),
}


def respelled(path: str, value: Any) -> Any:
    """Turn OpenClaw's other ways to write a value into the one that the schema has."""
    key = path.removeprefix(f"{CODEX}.")
    match key, value:
        case "agents.defaults.model", str():
            return {"primary": value}
        case "appServer.args", str():
            return shlex.split(value)
        case "appServer.approvalPolicy", "on-failure":  # Codex has dropped it.
            return "on-request"
        case "gateway.bind", "auto" | "tailnet" | "custom":  # The narrowest of their meanings.
            return "loopback"
        case _, {"source": "env", "id": str(variable)}:
            return f"${{{variable}}}"
    return value


def restrictions(data: dict[str, Any]) -> Iterator[str]:
    """Name the keys that limit what an agent may do, in ways that we cannot enforce."""
    yield from _restricting("", data, _TOOL_RESTRICTIONS | _PLUGIN_RESTRICTIONS)
    for path, agent in _agents(data):
        yield from _restricting(f"{path}.", agent, _TOOL_RESTRICTIONS)
    yield from _includes("", data)


def _restricting(prefix: str, data: Any, rules: dict[str, tuple[object, ...]]) -> Iterator[str]:
    for path, harmless in rules.items():
        if _lookup(data, path) not in (None, *harmless):
            yield prefix + path


def _agents(data: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    yield "agents.defaults", _lookup(data, "agents.defaults")
    entries, listed = _lookup(data, "agents.entries"), _lookup(data, "agents.list")
    agents = (
        {f"agents.entries.{k}": v for k, v in entries.items()} if isinstance(entries, dict) else {}
    )
    if isinstance(listed, list):
        agents |= {f"agents.list[{position}]": agent for position, agent in enumerate(listed)}
    for path, agent in agents.items():
        is_main = path.endswith(".main") or _lookup(agent, "id") == "main"
        if is_main or _lookup(agent, "default") or len(agents) == 1:
            yield path, agent


def _includes(prefix: str, data: Any) -> Iterator[str]:
    """We do not follow `$include`, so one may hide a restriction."""
    for key, value in data.items() if isinstance(data, dict) else ():
        if key == "$include":
            yield prefix + key
        elif prefix or key in ("tools", "agents", "plugins"):
            yield from _includes(f"{prefix}{key}.", value)


def _lookup(data: Any, path: str) -> Any:
    for key in path.split("."):
        data = data.get(key) if isinstance(data, dict) else None
    return data
