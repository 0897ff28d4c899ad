"""Where a connection goes, as the configuration and the environment decide."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from pilothouse.agents.hook.client import OUR_CHILD
from pilothouse.config.schema import AppServer
from pilothouse.state import StateFolder, require_utf8

_OUR_VARIABLES = ("PILOTHOUSE_TOKEN", "OPENCLAW_GATEWAY_TOKEN", "OPENCLAW_GATEWAY_PASSWORD")
_SHORTEST_EMBEDDED_SECRET = 12  # A shorter one may be part of another value by chance.


def user_home() -> Path:
    home = Path(os.environ.get("CODEX_HOME", "").strip() or "~/.codex").expanduser().resolve()
    require_utf8(home, "The Codex home")  # Codex would start, and not read that home.
    return home


@dataclass(frozen=True)
class Endpoint:
    settings: AppServer
    home: Path
    home_is_ours: bool
    secrets: Collection[str]
    section: str = "appServer"
    """Where the configuration has its settings, for messages."""
    folder: Path | None = None
    if_missing: str = "There is no Codex home here yet. Run `codex` once, or set CODEX_HOME."

    @classmethod
    def for_supervision(
        cls, settings: AppServer, state: StateFolder, secrets: Collection[str]
    ) -> "Endpoint":
        scope = settings.home_scope or ("agent" if settings.transport == "websocket" else "user")
        home = state.agent_codex_home if scope == "agent" else user_home()
        return cls(settings, home, scope == "agent", secrets)

    @classmethod
    def for_ordinary_chats(
        cls, settings: AppServer, state: StateFolder, secrets: Collection[str]
    ) -> "Endpoint":
        if settings.home_scope is None and settings.transport == "unix":
            # That socket serves the user's home, so the agent's needs a child.
            settings = msgspec.structs.replace(settings, transport="stdio", url=None)
        ours = settings.home_scope != "user"
        return cls(settings, state.agent_codex_home if ours else user_home(), ours, secrets)

    @property
    def managed(self) -> bool:
        """Whether the server is our own child, which has no other client."""
        return self.settings.transport == "stdio"

    def is_missing(self) -> bool:
        """Say whether our child would need a folder that is the user's to make."""
        return self.managed and not self.home_is_ours and not self.home.is_dir()

    @property
    def socket_path(self) -> Path:
        if named := (self.settings.url or "").removeprefix("unix://"):
            return Path(named).expanduser()
        return self.home / "app-server-control" / "app-server-control.sock"

    def identity(self, reported_home: str) -> str:
        """Name the connection so that a new binary or a new token leaves the name alone."""
        match self.settings.transport:
            case "stdio":
                address = ""
                if self.home_is_ours:  # It moves with the state folder.
                    reported_home = "agent"
            case "unix":
                address = str(self.socket_path)
            case "websocket":
                url = urlsplit(self.settings.url or "")
                address = url.netloc.rpartition("@")[2].lower() + url.path.rstrip("/")
        return f"{self.settings.transport}|{address}|{reported_home}"

    def child_environment(self) -> dict[str, str]:
        cleared = {*self.settings.clear_env, *_OUR_VARIABLES}
        kept = {
            name: value
            for name, value in os.environ.items()
            if name not in cleared and not self._holds_secret(value)
        }
        if any(name.lower() in ("http_proxy", "all_proxy") for name in kept):
            # Codex would send its calls of our tools through the proxy.
            exempt = filter(None, [kept.get("NO_PROXY") or kept.get("no_proxy"), "127.0.0.1"])
            kept["NO_PROXY"] = kept["no_proxy"] = ",".join(exempt)
        return kept | {"CODEX_HOME": str(self.home), OUR_CHILD: "1"}

    def _holds_secret(self, value: str) -> bool:
        return any(
            secret == value.strip()
            or (len(secret) >= _SHORTEST_EMBEDDED_SECRET and secret in value)
            for secret in self.secrets
        )
