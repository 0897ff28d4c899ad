"""The life of a chat's own thread: made by the first turn, and kept in agreement with the chat."""

from collections.abc import Callable
from contextlib import suppress

from pilothouse.agents.driver import AgentRun, TurnDriver
from pilothouse.errors import RefusedError
from pilothouse.protocol.journal import ChatUsed
from pilothouse.runner import drift
from pilothouse.runner.queue import Queue
from pilothouse.store.host.binding import Binding, State
from pilothouse.store.host.bindings import Bindings


async def establish(
    driver: TurnDriver,
    run: AgentRun,
    bindings: Bindings,
    binding: Binding,
    model: str | None,
    require_turns: Callable[[], None],
) -> None:
    """Give a pending chat its thread. On any failure the chat stays pending."""
    key, thread_id = binding.chat_key, None
    await delete_stray(driver, bindings, binding)
    identity = await driver.identity(binding.connection)
    await bindings.update(
        key, expect=State.PENDING, durable=False, state=State.INITIALIZING, connection=identity
    )
    try:
        thread_id, route, is_source_rewound = await run.start(model)
        # Nothing is stored until the thread is seeded, so a crash before this line leaves nothing.
        await bindings.update(key, expect=State.INITIALIZING, thread_id=thread_id)
        if is_source_rewound:
            await drift.announce(bindings, key, drift.REWOUND)
        await run.seed(
            await bindings.mirror(key), binding.source.omissions if binding.source else ()
        )
        require_turns()
        await bindings.update(
            key,
            expect=State.INITIALIZING,
            state=State.COMMITTED,
            model=route.model,
            model_provider=route.provider,
        )
    except Exception:
        with suppress(RefusedError):  # Then the next connection, or the next turn, deletes it.
            await _undo(driver, bindings, key, thread_id)
        raise


async def delete_stray(driver: TurnDriver, bindings: Bindings, binding: Binding) -> Binding:
    """Delete the thread that a failed first turn left behind, if there is one."""
    if binding.state is not State.PENDING or binding.thread_id is None:
        return binding
    await driver.delete(binding.thread_id)
    return await bindings.update(binding.chat_key, expect=State.PENDING, thread_id=None)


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
