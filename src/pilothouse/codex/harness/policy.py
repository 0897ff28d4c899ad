"""What a chat's turns may do."""

import os
from collections.abc import Iterable
from pathlib import Path

from pilothouse.codex.appserver.api import Policy
from pilothouse.config.schema import Config
from pilothouse.state import StateFolder

READ_ONLY_NOTICE = (
    "This chat runs read-only, because its folder holds Pilothouse's own state. "
    "Continue with `--fresh --cwd` in a project folder to let it write."
)


def policy_for(cwd: str, config: Config, state: StateFolder) -> Policy:
    """A turn that could write to our state or configuration could approve itself."""
    ours = (state.path, config.path.resolve())
    settings = config.codex.app_server
    return Policy(
        sandbox="read-only" if _holds([cwd], ours) else settings.sandbox,
        approval=settings.approval_policy,
        # The sandbox lets a turn write to these as well.
        outside_temp=_holds(["/tmp", os.environ.get("TMPDIR") or "/tmp"], ours),
    )


def _holds(folders: Iterable[str], paths: Iterable[Path]) -> bool:
    # By identity and not by name, since letter case and links give a folder many names.
    holders = [holder for path in paths for holder in (path, *path.parents) if holder.exists()]
    present = [folder for folder in map(Path, folders) if folder.is_dir()]
    return any(folder.samefile(holder) for folder in present for holder in holders)
