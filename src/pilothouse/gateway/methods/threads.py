"""The `sessions.catalog.*` methods that act on a thread."""

from typing import Annotated

from msgspec import Meta

from pilothouse.errors import Reason, RefusedError
from pilothouse.gateway.context import Call
from pilothouse.gateway.methods.params import Folder, Id, Locator
from pilothouse.protocol import operations as op
from pilothouse.protocol.catalog import (
    Continued,
    Descendants,
)
from pilothouse.protocol.scopes import Scope
from pilothouse.protocol.shape import Done


class ContinueParams(Locator):
    cwd: Folder | None = None
    fresh: bool = False
    at_turn: Id | None = None
    worktree: bool = False
    provider: Id | None = None


async def continue_thread(call: Call, params: ContinueParams) -> Continued:
    if params.worktree and params.cwd:
        # Git writes there outside any sandbox, and some places would lift that of other chats.
        call.require(Scope.ADMIN, "Only an admin chooses where a worktree goes.")
    branch = op.Branch(
        thread_id=params.thread_id,
        cwd=params.cwd,
        fresh=params.fresh,
        at_turn=params.at_turn and params.at_turn.strip().lower(),
        worktree=params.worktree,
        provider=params.provider,
    )
    return Continued(await call.on_host(params.host_id, branch))


class DiscardParams(Locator):
    session_key: Id | None = None


async def discard(call: Call, params: DiscardParams) -> Done:
    await call.on_host(
        params.host_id, op.Discard(thread_id=params.thread_id, chat_key=params.session_key)
    )
    return Done(ok=True)


async def descendants(call: Call, params: Locator) -> Descendants:
    return Descendants(
        await call.on_host(params.host_id, op.ListDescendants(thread_id=params.thread_id))
    )


class ArchiveParams(Locator):
    confirm_no_other_runner: bool = False
    include_descendants: bool = False
    descendants: Annotated[list[Id], Meta(max_length=10_000)] | None = None


async def archive(call: Call, params: ArchiveParams) -> Done:
    if not params.confirm_no_other_runner:
        raise RefusedError(
            Reason.CONFIRMATION_REQUIRED,
            "Pilothouse cannot see every Codex client, and one could start between its checks and "
            "the archive. Make sure that none runs this thread, then add "
            "`--confirm-no-other-runner`.",
        )
    shown = params.descendants
    archiving = op.Archive(
        thread_id=params.thread_id,
        include_descendants=params.include_descendants if shown is None else bool(shown),
        descendants=shown or None,
    )
    await call.on_host(params.host_id, archiving)
    return Done(ok=True)


async def unarchive(call: Call, params: Locator) -> Done:
    await call.on_host(params.host_id, op.Unarchive(thread_id=params.thread_id))
    return Done(ok=True)


class SteerParams(Locator):
    message: Annotated[str, Meta(max_length=1_000_000, pattern=r"\S")]


async def steer(call: Call, params: SteerParams) -> Done:
    await call.on_host(
        params.host_id, op.SteerThread(thread_id=params.thread_id, text=params.message)
    )
    return Done(ok=True)


async def interrupt(call: Call, params: Locator) -> Done:
    await call.on_host(params.host_id, op.InterruptThread(thread_id=params.thread_id))
    return Done(ok=True)
