"""What only an ordinary chat can do: move to another thread, and go."""

import logging
from functools import partial

import msgspec

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.native import Thread
from pilothouse.agents.codex.driver import loading, lookup
from pilothouse.agents.codex.driver.reconcile import has_outside_work
from pilothouse.agents.codex.home import summaries
from pilothouse.agents.codex.home.threads import TurnReader
from pilothouse.config import switches
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.journal import ChatCleared, ChatUsed, HostEvent, MessagePut, notice
from pilothouse.protocol.methods.operations import Rebind
from pilothouse.runner import models
from pilothouse.runner.context import NAME_ANOTHER, Harness, require_folder
from pilothouse.runner.mirror import read_mirror
from pilothouse.runner.refusals import refusal
from pilothouse.store.host.binding import Binding, Changes, Choices, State

log = logging.getLogger(__name__)


class OrdinaryChats:
    def __init__(self, harness: Harness, reader: TurnReader) -> None:
        self._harness = harness
        self._reader = reader

    async def rebind(self, binding: Binding, change: Rebind) -> None:
        """The thread that the chat leaves stays in Codex, and can be resumed."""
        harness = self._harness
        switches.require(switches.plugin_refusal(harness.config.current))
        choices = binding.choices
        if change.model:
            model = await models.chosen(harness, change.model)
            choices = msgspec.structs.replace(choices, model=model)
        if change.thread:
            await self._attach(binding, change, choices)
            return
        cwd = require_folder(change.cwd, NAME_ANOTHER) if change.cwd else binding.cwd
        left = "This chat has left its thread. Codex knows nothing of the messages above."
        news: list[HostEvent] = [notice(left)] if binding.committed else []
        changes = await self._moved(cwd, choices) | Changes(
            state=State.PENDING,
            connection=None,
            thread_id=None,
            adopted=False,
            left_threads=binding.own_threads,
        )
        news = [ChatCleared()] if change.clear_history else news
        await harness.bindings.update(binding.chat_key, ChatUsed(), *news, **changes)

    async def delete(self, binding: Binding, *, only_ours: bool) -> None:
        """In the agent's home, the threads that were made for the chat go with it."""
        harness = self._harness
        switches.require(switches.plugin_refusal(harness.config.current))
        await harness.bindings.delete(binding)
        for thread_id in binding.own_threads if harness.ordinary.endpoint.home_is_ours else ():
            try:
                async with harness.lock(thread_id):
                    if harness.bindings.runs_on(thread_id):
                        continue
                    codex = await harness.codex_of(binding)
                    if only_ours and await has_outside_work(codex, thread_id):
                        log.info("The thread %s is kept: it has work done elsewhere.", thread_id)
                    else:
                        await loading.delete(codex, thread_id)
            except RefusedError as error:
                log.warning("The thread %s outlives its chat. %s", thread_id, error)

    async def _attach(self, binding: Binding, change: Rebind, choices: Choices) -> None:
        harness = self._harness
        codex = await harness.ordinary.connect()
        thread = await lookup.thread_named(codex, change.thread or "")
        async with harness.lock(thread.id):
            self._require_free(codex, thread)
            cwd = require_folder(
                change.cwd or summaries.summarize(thread).cwd,
                "Name another with `/codex bind THREAD --cwd FOLDER`.",
            )
            # A fork of the chat's own thread has the turns that the chat already shows.
            fetch = partial(self._reader.page, codex, thread)
            mirror = await read_mirror(fetch, after=binding.known_turn_id)
            # Only Codex can tell for sure that no other process holds a thread.
            await loading.touch(harness, harness.ordinary, thread.id, cwd, choices)
            changes = await self._moved(cwd, choices) | Changes(
                state=State.COMMITTED,
                connection=codex.identity,
                thread_id=thread.id,
                model_provider=None,
                known_turn_id=mirror.newest_turn_id,
                adopted=thread.id not in binding.own_threads,
                left_threads=tuple(id_ for id_ in binding.own_threads if id_ != thread.id),
            )
            for message in mirror.messages:
                message.thread_id = thread.id
            shown = "whose newest messages follow" if mirror.full else "which follows"
            ending = f", {shown}." if mirror.messages else "."
            arrival = notice(f"This chat now runs on the thread {thread.id}{ending}")
            await harness.bindings.update(
                binding.chat_key, ChatUsed(), arrival, *map(MessagePut, mirror.messages), **changes
            )

    def _require_free(self, codex: Codex, thread: Thread) -> None:
        bindings = self._harness.bindings
        still_held = self._harness.ordinary.leases.holds(thread.id)
        if bindings.runs_on(thread.id) or bindings.of_source(thread.id) or still_held:
            raise RefusedError(
                Reason.BINDING_ACTIVE, "A chat is bound to that thread already. Use that chat."
            )
        if thread.parent_thread_id:
            raise RefusedError(
                Reason.BAD_PARAMS, "That is a sub-agent's thread. Resume its parent."
            )
        if not codex.managed and thread.status.type != "notLoaded":
            raise refusal(Reason.OPEN_ELSEWHERE)

    async def _moved(self, cwd: str, choices: Choices) -> Changes:
        ceiling = (await self._harness.restrictions(cwd, supervised=False)).ceiling
        return Changes(
            cwd=cwd,
            choices=choices,
            ceiling=ceiling,
            permissions=self._harness.rules.permissions(cwd, choices, ceiling),
            model=choices.model or models.primary(self._harness.config.current),
            grants=frozenset(),
            handed_back=False,
            known_turn_id=None,
        )
