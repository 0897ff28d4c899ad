"""What a chat's turns may do: no more than our configuration and the user's own both allow."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pilothouse.agents.driver import Policy
from pilothouse.config.schema import APPROVAL_POLICIES, SANDBOXES, Config
from pilothouse.state import StateFolder
from pilothouse.store.host.binding import Ceiling, Choices, Permissions

GUARDED_NOTICE = (
    "This chat runs read-only, because its folder holds Pilothouse's or Codex's own settings. "
    "To let it write, start a chat in a project's folder."
)
_RESTRICTED_NOTICE = (
    "This chat runs read-only, as your Codex configuration says for this folder. "
    "An admin can let it write with `/codex permissions workspace-write`."
)
_APP_SERVER = "plugins.entries.codex.config.appServer"


class Level(NamedTuple):
    sandbox: str
    approval: str

    def is_wider(self, *, than: "Level") -> bool:
        return self.within(than) != self

    def within(self, limit: "Level") -> "Level":
        return Level(
            min(self.sandbox, limit.sandbox, key=SANDBOXES.index),
            min(self.approval, limit.approval, key=APPROVAL_POLICIES.index),
        )


@dataclass(frozen=True)
class Rules:
    """A host's rules under one configuration."""

    config: Config
    state: StateFolder
    homes: Collection[Path]
    is_node: bool
    """On a node, no gateway gets a wider policy than the node's own configuration."""

    def usual(self, ceiling: Ceiling) -> Level:
        """Only a value that our configuration spells out goes beyond the user's Codex's."""
        ours, given = self.config.codex.app_server, self.config.given
        read_only = ceiling.read_only and f"{_APP_SERVER}.sandbox" not in given
        asks = ceiling.asks_always and f"{_APP_SERVER}.approvalPolicy" not in given
        return Level(
            "read-only" if read_only else ours.sandbox,
            "untrusted" if asks else ours.approval_policy,
        )

    def chosen(self, choices: Choices, ceiling: Ceiling) -> Level:
        """Give a chat's level, apart from plan mode and from a folder that needs guarding."""
        usual = self.usual(ceiling)
        level = Level(choices.sandbox or usual.sandbox, choices.approval_policy or usual.approval)
        return level if choices.exceeds and not self.is_node else level.within(usual)

    def permissions(self, cwd: str, choices: Choices, ceiling: Ceiling) -> Permissions:
        level = self.chosen(choices, ceiling)
        if choices.plan or self.guards(cwd):
            level = level._replace(sandbox="read-only")
        return Permissions(*level, widened=level.is_wider(than=self.usual(ceiling)))

    def policy(self, cwd: str, choices: Choices, ceiling: Ceiling) -> Policy:
        allowed = self.permissions(cwd, choices, ceiling)
        is_explicit = (
            choices.approval_policy or f"{_APP_SERVER}.approvalPolicy" in self.config.given
        )
        temporary = _identities([Path("/tmp"), Path(os.environ.get("TMPDIR") or "/tmp")])
        return Policy(
            sandbox=allowed.sandbox,
            approval=allowed.approval_policy,
            is_approval_explicit=bool(is_explicit),
            hidden=list(map(str, self.secrets())),
            may_write_temporary=not self._guarded() & temporary,
        )

    def why_read_only(self, cwd: str, ceiling: Ceiling) -> str | None:
        """Explain a sandbox that is narrower than our configuration leads one to expect."""
        if (ours := self.config.codex.app_server.sandbox) == "read-only":
            return None
        if self.guards(cwd):
            return GUARDED_NOTICE
        return _RESTRICTED_NOTICE if self.usual(ceiling).sandbox != ours else None

    def is_worktree(self, cwd: str) -> bool:
        return Path(cwd).is_relative_to(self.state.worktrees)

    def guards(self, cwd: str) -> bool:
        """A turn that could write to our settings, or to Codex's, could approve itself."""
        above = _holders_of([Path(cwd)])
        worktrees = _identities(home / "worktrees" for home in self.homes)
        in_a_home = above & _identities(self.homes) and not above & worktrees
        return bool(in_a_home or self._guarded() & _identities([Path(cwd)]))

    def _guarded(self) -> set[tuple[int, int]]:
        # The configuration file may be a link, and a turn could replace either end of it.
        named = self.config.path
        return _holders_of([self.state.path, named, named.resolve(), *self.homes])

    def secrets(self) -> list[Path]:
        """A node and a gateway may share a machine, so the usual state folder counts as well."""
        tls = self.config.gateway.tls
        paths = [*self.state.private(), *StateFolder.usual().private(), self.config.path]
        paths += [home / "auth.json" for home in self.homes]
        paths += [Path(tls.key_path).expanduser()] if tls.key_path else []
        return sorted({path.resolve() for path in paths if path.exists()})


def _holders_of(paths: Iterable[Path]) -> set[tuple[int, int]]:
    return _identities({holder for path in paths for holder in (path, *path.parents)})


def _identities(paths: Iterable[Path]) -> set[tuple[int, int]]:
    """Letter case and links give a folder many names, but it has one identity."""
    found = set()
    for path in paths:
        with suppress(OSError):  # What we cannot reach, a turn cannot either.
            stat = path.stat()
            found.add((stat.st_dev, stat.st_ino))
    return found
