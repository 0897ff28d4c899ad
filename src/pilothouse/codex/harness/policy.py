"""What a chat's turns may do."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from pilothouse.codex.appserver.api import Policy
from pilothouse.config.schema import APPROVAL_POLICIES, SANDBOXES, Config
from pilothouse.state import StateFolder
from pilothouse.store.binding import Choices

READ_ONLY_NOTICE = (
    "This chat runs read-only, because its folder holds Pilothouse's or Codex's own settings. "
    "To let it write, start one in a project folder with `--cwd`."
)


def policy_for(
    cwd: str, choices: Choices, config: Config, state: StateFolder, codex_homes: Collection[Path]
) -> Policy:
    """A turn that could write to our settings, or to Codex's, could approve itself."""
    # The configuration file may be a link, and a turn could replace either end of it.
    guarded = _holders_of([state.path, config.path, config.path.resolve(), *codex_homes])
    folder, wanted = Path(cwd), intended(choices, config)
    worktrees = [home / "worktrees" for home in codex_homes]
    above = _holders_of([folder])
    in_codex_home = above & _identities(codex_homes) and not above & _identities(worktrees)
    too_close = in_codex_home or guarded & _identities([folder])
    temporary = _identities([Path("/tmp"), Path(os.environ.get("TMPDIR") or "/tmp")])
    return Policy(
        sandbox="read-only" if too_close else wanted.sandbox,
        approval=wanted.approval,
        outside_temp=bool(guarded & temporary),  # The sandbox lets a turn write there as well.
    )


def intended(choices: Choices, config: Config) -> Policy:
    """Give a chat's policy in a folder that needs no guarding."""
    usual = config.codex.app_server
    sandbox, approval = (
        choices.sandbox or usual.sandbox,
        choices.approval_policy or usual.approval_policy,
    )
    if choices.exceeds:
        return Policy(sandbox, approval)
    return Policy(
        min(sandbox, usual.sandbox, key=SANDBOXES.index),
        min(approval, usual.approval_policy, key=APPROVAL_POLICIES.index),
    )


def is_wider(policy: Policy, *, than: Policy) -> bool:
    sandbox = SANDBOXES.index(policy.sandbox) > SANDBOXES.index(than.sandbox)
    return sandbox or APPROVAL_POLICIES.index(policy.approval) > APPROVAL_POLICIES.index(
        than.approval
    )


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
