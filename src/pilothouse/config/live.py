"""The configuration in force, which follows its file."""

import asyncio
import logging
from collections.abc import Callable

import msgspec

from pilothouse.config import legacy, load
from pilothouse.config.schema import Config
from pilothouse.text import one_line

log = logging.getLogger(__name__)

# A stat is cheap, and unlike file events it sees through renames and symlinks.
_CHECK_SECONDS = 0.4


class LiveConfig:
    def __init__(self, config: Config, amend: Callable[[Config], Config] | None = None) -> None:
        self._amend = amend or (lambda as_it_is: as_it_is)
        self.current = self._amend(config)
        self._at_start = config
        self._error: str | None = None
        self._listeners: list[Callable[[], object]] = []

    @property
    def warnings(self) -> list[str]:
        found = [self._error] if self._error else []
        found += filter(None, [legacy.warning(self.current), ignored_keys_warning(self.current)])
        if _read_only_at_start(self.current) != _read_only_at_start(self._at_start):
            found.append("Restart Pilothouse to apply the new gateway or connection settings.")
        return [one_line(warning) for warning in found]

    def on_change(self, listener: Callable[[], object]) -> None:
        self._listeners.append(listener)

    async def follow_file(self) -> None:
        reported: list[str] = []
        seen = applied = None
        while True:
            for warning in self.warnings:
                if warning not in reported:
                    log.warning("%s", warning)
            reported = self.warnings
            await asyncio.sleep(_CHECK_SECONDS)
            previous, seen = seen, self._fingerprint()
            # A file caught half written could read as the defaults, so it must hold still.
            if seen == previous and seen != applied:
                applied = seen
                try:
                    await self.reload()
                except load.ConfigError as error:
                    self._error = f"Keeping the last good configuration. {error}"

    async def reload(self) -> None:
        """Apply the file now, as after an edit of our own."""
        self._apply(await asyncio.to_thread(load.reload, self.current))

    def _fingerprint(self) -> tuple[int, ...]:
        try:
            stat = self.current.path.stat()
        except OSError:
            return ()
        return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns

    def _apply(self, config: Config) -> None:
        self._error, config = None, self._amend(config)
        if config != self.current:
            self.current = config
            log.info("Applied the changes to %s", config.path)
            for listener in self._listeners:
                listener()


def ignored_keys_warning(config: Config) -> str | None:
    ignored = ", ".join(path for path in config.ignored if not legacy.is_old_entry(path))
    return f"Ignoring keys for features that Pilothouse lacks: {ignored}" if ignored else None


def _read_only_at_start(config: Config) -> object:
    connection = msgspec.structs.asdict(config.codex.app_server)
    del connection["sandbox"], connection["approval_policy"], connection["default_workspace_dir"]
    gateway = msgspec.structs.asdict(config.gateway)
    del gateway["public_url"], gateway["phone"]
    return gateway, connection
