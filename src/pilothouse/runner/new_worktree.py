"""Making a worktree for a chat that is about to be stored."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pilothouse.errors import Reason, RefusedError
from pilothouse.git.worktrees import making
from pilothouse.protocol.methods.operations import Branch, Create, ForkChat
from pilothouse.runner.policy import Rules
from pilothouse.store.host.bindings import Bindings


@asynccontextmanager
async def folder_for(
    wanted: Branch | ForkChat | Create, cwd: str, rules: Rules, bindings: Bindings
) -> AsyncIterator[tuple[str, list[str]]]:
    """Give where the chat works, and the notices of that. If no chat comes of it, nothing stays."""
    if not wanted.worktree:
        if wanted.with_changes:
            words = "Uncommitted changes can only be brought to a new worktree. Ask for one too."
            raise RefusedError(Reason.BAD_PARAMS, words)
        yield cwd, []
        return
    path = None if isinstance(wanted, Create) else wanted.cwd
    plan = await making.plan(cwd, path, rules.state.worktrees)
    async with bindings.lock(str(plan.root.resolve())):  # Until it has its chat, it looks unused.
        plan.claim()
        notices = None
        try:
            notices = await plan.make(rules.secrets(), with_changes=wanted.with_changes)
            yield str(plan.cwd), [" ".join([plan.in_words, *notices])]
        except BaseException as error:
            if notices is None or isinstance(error, Exception):  # Else it may have been stored.
                await plan.undo()
            raise
