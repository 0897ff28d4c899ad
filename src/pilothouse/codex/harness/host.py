"""This machine's Codex as a runner host."""

from contextlib import suppress

from pilothouse.codex.appserver.api import Codex
from pilothouse.codex.catalog.host import CodexCatalog
from pilothouse.codex.harness import canonical, lookup, models, settings
from pilothouse.codex.harness.archive import Archiver
from pilothouse.codex.harness.branches import Branches
from pilothouse.codex.harness.context import Harness, ToolCaller
from pilothouse.codex.harness.desk import Desk
from pilothouse.codex.harness.ordinary import OrdinaryChats
from pilothouse.codex.harness.refusals import refusal
from pilothouse.codex.harness.runs import Runs
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.events import Entry
from pilothouse.host.interfaces import Adjustment, NewChat, Prompt, Rebinding, model_locked
from pilothouse.protocol.catalog import Descendant, Row
from pilothouse.protocol.chat import Models, Sent
from pilothouse.protocol.requests import Decision
from pilothouse.protocol.shape import JsonObject
from pilothouse.store.bindings import Binding, State


class CodexRunner:
    def __init__(self, harness: Harness, catalog: CodexCatalog) -> None:
        self.host_id = catalog.host_id
        self._harness = harness
        self._catalog = catalog
        self._branches = Branches(harness, catalog.reader, catalog.lookout)
        self.archiver = Archiver(harness, catalog.indexer, catalog.lookout, catalog.undo_log)
        self._desk = Desk(harness.journal, harness.bindings)
        self._runs = Runs(harness, self._desk)
        self.ordinary = OrdinaryChats(harness, catalog.reader)
        for connection in (harness.supervision, harness.ordinary):
            connection.on_connected(lambda codex: harness.tasks.spawn(self._delete_strays(codex)))

    async def recover(self) -> None:
        """Settle whatever the last process left half done."""
        bindings = self._harness.bindings
        for binding in bindings.all():
            if binding.state is State.INITIALIZING:
                await bindings.update(binding.chat_key, state=State.PENDING)
        await self._runs.recover()
        await self.apply_configuration()

    async def apply_configuration(self) -> None:
        await self._runs.interrupt_forbidden()
        await settings.announce(self._harness)

    async def branch(self, thread_id: str, *, cwd: str | None, fresh: bool) -> str:
        return await self._branches.chat_for(thread_id, cwd, fresh)

    async def discard(self, thread_id: str, chat_key: str | None) -> None:
        harness = self._harness
        chat_key = self._branches.find(thread_id, chat_key).chat_key
        async with harness.lock(thread_id), harness.lock(chat_key):
            if self._runs.is_running(chat_key):
                raise refusal(Reason.RUN_IN_PROGRESS)
            await self._branches.discard(harness.bindings.get(chat_key))

    async def descendants(self, thread_id: str) -> list[Descendant]:
        return await self.archiver.descendants(thread_id)

    async def archive(self, thread_id: str, *, include_descendants: bool) -> None:
        agreed = None if include_descendants else ()
        await self.archiver.archive(self._harness.supervision, thread_id, agreed=agreed)

    async def unarchive(self, thread_id: str) -> None:
        await self.archiver.unarchive(thread_id)

    async def check_sources(self) -> None:
        if self._harness.supervision.server.current:
            with suppress(RefusedError):
                await self._catalog.indexer.freshen_head()
            await self._catalog.check_sources()

    async def create(self, wanted: NewChat) -> str:
        return await self.ordinary.create(wanted)

    async def adjust(self, chat_key: str, change: Adjustment) -> None:
        async with self._harness.lock(chat_key):
            if change.model is not None:
                self._unlocked(chat_key, "change its model")
            await settings.adjust(self._harness, self._harness.bindings.get(chat_key), change)

    async def rebind(self, chat_key: str, change: Rebinding) -> None:
        action = "be reset" if change.clear_history else "move to another thread"
        async with self._harness.lock(chat_key):
            self._runs.require_idle(binding := self._unlocked(chat_key, action))
            await self.ordinary.rebind(binding, change)

    async def delete(self, chat_key: str) -> None:
        async with self._harness.lock(chat_key):
            self._runs.require_idle(binding := self._unlocked(chat_key, "be deleted"))
            await self.ordinary.delete(binding)

    async def models(self, chat_key: str | None) -> Models:
        binding = self._harness.bindings.get(chat_key) if chat_key else None
        return await models.on_offer(self._harness, binding)

    async def threads(self, chat_key: str, search: str) -> list[Row]:
        return await lookup.newest(self._harness, self._harness.bindings.get(chat_key), search)

    async def invoke_tool(self, name: str, args: JsonObject, chat_key: str | None) -> JsonObject:
        return await self._harness.tools.invoke(name, args, ToolCaller(chat_key))

    async def send(self, chat_key: str, run_id: str, prompt: Prompt) -> Sent:
        return await self._runs.send(chat_key, run_id, prompt)

    async def steer(self, chat_key: str, text: str, key: str | None) -> None:
        await self._runs.steer(chat_key, text, key)

    async def interrupt(self, chat_key: str, run_id: str | None) -> str | None:
        return await self._runs.interrupt(chat_key, run_id)

    async def decide(self, approval_id: str, decision: Decision, by: str) -> None:
        if decision != "deny":
            harness = self._harness
            harness.require_turns(harness.bindings.get(self._desk.chat_asking(approval_id)))
        await self._desk.decide(approval_id, decision, by)

    async def answer(self, question_id: str, answers: dict[str, list[str]] | None, by: str) -> None:
        self._desk.answer(question_id, answers, by)

    async def events(self, after_seq: int) -> list[Entry]:
        return await self._harness.journal.entries(after_seq)

    async def last_seq(self) -> int:
        return await self._harness.journal.last_seq()

    def _unlocked(self, chat_key: str, action: str) -> Binding:
        """Every way to change what a chat is passes here."""
        binding = self._harness.bindings.get(chat_key)
        if binding.supervised:
            raise model_locked(action)
        return binding

    async def _delete_strays(self, codex: Codex) -> None:
        harness = self._harness
        for binding in harness.bindings.all():
            if binding.thread_id and not binding.committed and binding.connection == codex.identity:
                async with harness.lock(key := binding.chat_key):
                    if not self._runs.is_running(key):
                        with suppress(RefusedError):
                            current = harness.bindings.get(key)
                            await canonical.delete_stray(codex, harness.bindings, current)
