"""Handing a chat's thread to another Codex."""

import asyncio
from contextlib import suppress

from pilothouse.agents.codex.appserver import binary
from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.driver import loading
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Released
from pilothouse.protocol.journal import ChatUsed, notice
from pilothouse.runner.context import Harness
from pilothouse.runner.refusals import binding_lost
from pilothouse.store.host.binding import Binding

_UNLOAD_SECONDS = 2
_UNLOAD_POLL_SECONDS = 0.02


async def release(harness: Harness, binding: Binding, host_label: str) -> Released:
    """An idle chat holds nothing, so this only leaves its policy with the thread."""
    if not (binding.committed and binding.thread_id):
        raise RefusedError(
            Reason.NOT_FOUND, "This chat has no thread of its own yet. Send it a message first."
        )
    connection, codex = harness.connection_of(binding), await harness.codex_of(binding)
    await connection.leases.all_let_go()
    if await loading.is_lost(codex, binding):
        raise binding_lost(supervised=binding.supervised)
    is_saved = False
    with suppress(RefusedError):  # Then another Codex has it already.
        is_saved = await loading.touch(
            harness, connection, binding.thread_id, binding.cwd, binding.choices
        )
    await connection.leases.all_let_go()
    with suppress(TimeoutError):
        async with asyncio.timeout(_UNLOAD_SECONDS):
            while codex.managed and await _is_loaded(codex, binding.thread_id):  # noqa: ASYNC110
                await asyncio.sleep(_UNLOAD_POLL_SECONDS)
    arguments = ["resume", binding.thread_id, "--cd", binding.cwd]
    if binding.permissions.sandbox == "read-only" or not is_saved:
        arguments += ["--sandbox", binding.permissions.sandbox]
    command = await binary.command_line(connection.endpoint, *arguments)
    news = [] if binding.handed_back else [notice(f"Handed back. On {host_label}, run: {command}")]
    await harness.bindings.update(binding.chat_key, ChatUsed(), *news, handed_back=True)
    return Released(binding.thread_id, command, binding.cwd, host_label)


async def _is_loaded(codex: Codex, thread_id: str) -> bool:
    return thread_id in (await codex.list_loaded(None)).data
