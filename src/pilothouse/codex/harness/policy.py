"""What a chat's turns may do."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pilothouse.codex.appserver.api import Policy
from pilothouse.config.schema import Config
from pilothouse.state import StateFolder

READ_ONLY_NOTICE = (
    "This chat runs read-only, because its folder holds Pilothouse's or Codex's own settings. "
    "Continue with `--fresh --cwd` in a project folder to let it write."
)


def policy_for(cwd: str, config: Config, state: StateFolder, codex_home: Path) -> Policy:
    """A turn that could write to our settings, or to Codex's, could approve itself."""
    # The configuration file may be a link, and a turn could replace either end of it.
    guarded = (state.path, config.path, config.path.resolve(), codex_home)
    folder, settings = Path(cwd), config.codex.app_server
    in_codex_home = _holds([codex_home], [folder]) and not _holds(
        [codex_home / "worktrees"], [folder]
    )
    return Policy(
        sandbox="read-only" if in_codex_home or _holds([folder], guarded) else settings.sandbox,
        approval=settings.approval_policy,
        # The sandbox lets a turn write to these as well.
        outside_temp=_holds([Path("/tmp"), Path(os.environ.get("TMPDIR") or "/tmp")], guarded),
    )


def _holds(folders: Iterable[Path], paths: Iterable[Path]) -> bool:
    holders = _identities(holder for path in paths for holder in (path, *path.parents))
    return not holders.isdisjoint(_identities(folders))


def _identities(paths: Iterable[Path]) -> set[tuple[int, int]]:
    """Letter case and links give a folder many names, but it has one identity."""
    found = set()
    for path in paths:
        with suppress(OSError):  # What we cannot reach, a turn cannot either.
            stat = path.stat()
            found.add((stat.st_dev, stat.st_ino))
    return found
