"""Telling the user's own hooks and filters from those that a turn may have written."""

import asyncio
import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from pilothouse.errors import Reason, RefusedError
from pilothouse.git import repository
from pilothouse.git.command import shown
from pilothouse.git.publishing import programs
from pilothouse.git.publishing.programs import Action, Program
from pilothouse.git.repository import Repository
from pilothouse.protocol.publishing import ChangedProgram, Programs
from pilothouse.runner.folders import overlap
from pilothouse.runner.policy import Rules
from pilothouse.store.host.trust import TrustLog

_MOST_TEXTS = 50
_TOO_MANY = Program(
    "Too many files", f"The hooks use over {programs.MOST_FILES:,}, and not all were checked.", ""
)
_STILL_AT_WORK = Program(
    "Work that goes on",
    "Another chat or a background command is running in this folder, and could change a hook.",
    "",
)


class Trust:
    """A program is trusted as it was before any turn could reach it, or as the operator saw it."""

    def __init__(self, log: TrustLog, rules: Callable[[], Rules]) -> None:
        self._log = log
        self._rules = rules
        self._noting = asyncio.Lock()
        self._noted: set[str] = set()

    async def before_turn(self, folder: str) -> None:
        if (real := _name(await asyncio.to_thread(Path(folder).resolve))) in self._noted:
            return
        async with self._noting:
            exposed = await self._log.exposed()
            if real not in exposed:
                with suppress(RefusedError):  # Then nothing is trusted.
                    if found := await repository.find(folder):
                        await self._note(found, exposed)
                await self._log.add(exposed=[real])
            self._noted.add(real)

    async def review(self, found: Repository, action: Action, *, is_in_use: bool) -> Programs:
        return (await self._review(found, action, is_in_use))[0]

    async def require(
        self, found: Repository, action: Action, seen: str | None, *, is_in_use: bool
    ) -> None:
        review, changed = await self._review(found, action, is_in_use)
        if changed and seen != review.digest:
            raise RefusedError(
                Reason.CONFIRMATION_REQUIRED,
                f"This {action} would run programs outside the sandbox that a turn may have "
                "changed. Look at them, and agree to them first.",
                {"programs": msgspec.to_builtins(review)},
            )
        if changed:
            await self._log.add(_name(found.common_dir), [p.digest for p in changed if p.digest])

    async def _note(self, found: Repository, exposed: set[str]) -> None:
        """Its common folder counts as exposed from now on, whichever worktree a turn runs in."""
        places = _name(found.root), _name(found.common_dir)
        if not any(overlap(folder, place) for folder in exposed for place in places):
            listed = await programs.inventory(found, None, self._rules().secrets())
            await self._log.add(places[1], [each.digest for each in listed.programs], places[1:])

    async def _review(
        self, found: Repository, action: Action, is_in_use: bool
    ) -> tuple[Programs, list[Program]]:
        await self.before_turn(str(found.folder))  # The chat may have had none yet.
        listed = await programs.inventory(found, action, self._rules().secrets())
        trusted = await self._log.trusted(_name(found.common_dir))
        changed = [each for each in listed.programs if each.digest not in trusted]
        changed += [_TOO_MANY] * (not listed.is_whole)
        changed += [_STILL_AT_WORK] * bool(is_in_use and listed.hooks)
        digest = hashlib.sha256(msgspec.json.encode(changed)).hexdigest()[:16]
        texts = [
            ChangedProgram(each.name, each.text if at < _MOST_TEXTS else "(It is not shown.)")
            for at, each in enumerate(changed)
        ]
        return Programs(listed.hooks, texts, digest if changed else None), changed


def _name(path: Path) -> str:
    return shown(os.fsencode(path))
