"""The life of a chat's own thread: made by the first turn, and kept in agreement with the chat."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from pilothouse.agents.driver import AgentRun, TurnDriver
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.journal import ChatUsed
from pilothouse.runner import drift
from pilothouse.runner.queue import Queue
from pilothouse.store.host.binding import Binding, State
from pilothouse.store.host.bindings import Bindings

_ONLY_MESSAGES = (
    "This branch has only the newest messages of the original session, and no tool output."
)


async def establish(
    driver: TurnDriver,
    run: AgentRun,
    bindings: Bindings,
    binding: Binding,
    model: str | None,
    require_turns: Callable[[], None],
) -> None:
    """Give a pending chat its thread. On any failure the chat stays pending."""
    key, base, thread_id = binding.chat_key, binding.base, None
    await delete_stray(driver, bindings, binding)
    identity = await driver.identity(binding.connection)
    try:
        async with _forking(bindings, binding):
            await bindings.update(
                key,
                expect=State.PENDING,
                durable=False,
                state=State.INITIALIZING,
                connection=identity,
                forking_at=time.time() if base and base.is_full else None,
            )
            started = await run.start(model)
            thread_id = started.thread_id
            # A new thread is not stored until it is seeded, and a fork is found by `forking_at`.
            await bindings.update(
                key,
                expect=State.INITIALIZING,
                durable=not (base and base.is_full),
                thread_id=thread_id,
            )
        if started.is_source_rewound:
            await drift.announce(bindings, key, drift.REWOUND)
        if not (base and base.is_full):
            await run.seed(await bindings.mirror(key), base.omissions if base else ())
        elif base.omissions:
            await run.seed([], base.omissions)
        require_turns()
        await bindings.update(
            key,
            expect=State.INITIALIZING,
            state=State.COMMITTED,
            forking_at=None,
            known_turn_id=started.last_turn_id,
            model=started.route.model,
            model_provider=started.route.provider,
        )
    except Exception as error:
        with suppress(RefusedError):  # Then the next connection, or the next turn, deletes it.
            await _undo(driver, bindings, key, thread_id)
        if isinstance(error, RefusedError) and error.reason == Reason.FULL_HISTORY_UNAVAILABLE:
            raise await _offer_messages(bindings, binding, error.details["cause"]) from error
        raise


async def delete_stray(driver: TurnDriver, bindings: Bindings, binding: Binding) -> Binding:
    """Delete the thread that a failed first turn left behind, if there is one."""
    if binding.state is not State.PENDING or not (binding.thread_id or binding.forking_at):
        return binding
    if binding.thread_id:
        await driver.delete(binding.thread_id)
    elif binding.base and binding.forking_at:
        async with _forking(bindings, binding):
            for fork_id in await driver.unused_forks(binding.base.id, binding.forking_at):
                if not bindings.runs_on(binding.home_id, fork_id):
                    await driver.delete(fork_id)
    return await bindings.update(
        binding.chat_key, expect=State.PENDING, thread_id=None, forking_at=None
    )


async def reconcile(
    driver: TurnDriver, bindings: Bindings, queue: Queue, binding: Binding, *, held: bool
) -> None:
    """Show the turns that another process has added to the thread, or undone."""
    if found := await driver.compare(binding, held=held):
        key = binding.chat_key
        # A message that the thread has must not run again from the queue, or by its key.
        await queue.spend(key, *found.keys)
        await bindings.update(
            key, ChatUsed(), *found.events, known_turn_id=found.last_turn_id, in_doubt=False
        )


async def _undo(driver: TurnDriver, bindings: Bindings, key: str, thread_id: str | None) -> None:
    """Our thread must go even if the binding has moved on, and may no longer name it."""
    try:
        binding = await bindings.update(key, expect=State.INITIALIZING, state=State.PENDING)
    except RefusedError:
        binding = await bindings.reread(key)
    if thread_id and thread_id != binding.thread_id:
        await driver.delete(thread_id)
    await delete_stray(driver, bindings, binding)


def _forking(bindings: Bindings, binding: Binding) -> asyncio.Lock:
    """Until its id is recorded, one chat's new fork looks like another's stray."""
    return bindings.lock(f"forking {binding.base.id if binding.base else binding.chat_key}")


async def _offer_messages(bindings: Bindings, binding: Binding, cause: str) -> RefusedError:
    """A branch of a source still has its mirror, so the operator may choose to go on with that."""
    way_on = "Branch the chat that this one came from again."
    if binding.source and not binding.parent:
        omissions = (*binding.source.omissions, _ONLY_MESSAGES)
        source = replace(binding.source, is_full=False, omissions=omissions)
        await bindings.update(binding.chat_key, source=source, lacks_tools=False)
        way_on = (
            "Send again to go on with only the messages above, and no tool output or images. Or "
            "make a fresh branch, which has all of the original session as it is now."
        )
    words = f"Nothing was sent, since a full branch cannot be made: {cause}. {way_on}"
    return RefusedError(Reason.FULL_HISTORY_UNAVAILABLE, words)
