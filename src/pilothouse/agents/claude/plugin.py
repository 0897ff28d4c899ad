"""Having Claude Code's home for as long as it is turned on, and its folder is there."""

import os
from pathlib import Path

from pilothouse.agents.home import ReadOnlyHome
from pilothouse.config.live import LiveConfig
from pilothouse.config.schema import Config
from pilothouse.tasks import Tasks

_USUAL = "~/.claude"


def folder_in(config: Config | None) -> Path:
    configured = config.document.claude.home if config else None
    return _path(configured or os.environ.get("CLAUDE_CONFIG_DIR", "").strip() or _USUAL)


def has_sessions(config: Config | None) -> bool:
    return os.path.isdir(folder_in(config) / "projects")  # noqa: PTH112


def is_on(config: Config, *, is_node: bool) -> bool:
    enabled = config.document.claude.enabled
    return not is_node if enabled is None else enabled


class ClaudePlugin:
    def __init__(self, config: LiveConfig, tasks: Tasks, *, is_node: bool) -> None:
        self._config = config
        self._tasks = tasks
        self._is_node = is_node
        self._home: ReadOnlyHome | None = None

    def homes(self) -> list[ReadOnlyHome]:
        config = self._config.current
        folder = folder_in(config)
        if not (is_on(config, is_node=self._is_node) and has_sessions(config)):
            self._home = None
        elif not self._home or self._home.folder != folder:
            from pilothouse.agents.claude.home import ClaudeHome  # Most machines never need it.

            self._home = ClaudeHome(folder, self._tasks, is_usual=folder == _path(_USUAL))
        return [self._home] if self._home else []


def _path(named: str) -> Path:
    """`Path`'s own method raises for an unknown user."""
    return Path(os.path.expanduser(named)).absolute()  # noqa: PTH111
