"""This machine's Codex as a runner host."""

from contextlib import suppress
from functools import singledispatchmethod
from pathlib import PurePath
from typing import Any, TypeVar

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.driver import completion, handoff, loading, lookup, shared_server
from pilothouse.agents.codex.driver.reconcile import reconcile
from pilothouse.agents.codex.home import threads
from pilothouse.config import switches
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.catalog import CodexCatalog
from pilothouse.protocol.catalog import Descendant, Row
from pilothouse.protocol.chat import Completion, Models, Prompt, Queued, Released, Sent
from pilothouse.protocol.journal import ChatOpened, Entry, notice
from pilothouse.protocol.methods import operations as op
from pilothouse.protocol.methods.base import Operation
from pilothouse.protocol.refusals import model_locked
from pilothouse.protocol.requests import HookStatus
from pilothouse.protocol.shape import JsonObject
from pilothouse.runner import creation, models, settings
from pilothouse.runner.archive import Archiver
from pilothouse.runner.branches import Branches
from pilothouse.runner.context import Harness, ToolCaller
from pilothouse.runner.ordinary import OrdinaryChats
from pilothouse.runner.refusals import refusal
from pilothouse.runner.requests import Requests
from pilothouse.runner.runs import Runs
from pilothouse.runner.terminals import Terminals
from pilothouse.store.host.binding import Binding, State

T = TypeVar("T")


class CodexRunner:
    is_reachable = True

    def __init__(self, harness: Harness, catalog: CodexCatalog) -> None:
        self.host_id = catalog.host_id
        self.journal = harness.journal
        self._harness = harness
        self._catalog = catalog
        self._branches = Branches(harness, catalog.reader, catalog.activity)
        self.archiver = Archiver(harness, catalog.indexer, catalog.activity, catalog.undo_log)
        self._requests = Requests(harness.journal, harness.bindings)
        self.terminals = Terminals(harness, catalog)
        self._runs = Runs(harness, self._requests)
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
        await self.terminals.load()
        await self.apply_configuration()

    async def apply_configuration(self) -> None:
        self.terminals.reconsider()
        await self._runs.interrupt_all(only_forbidden=True)
        await settings.announce(self._harness)

    async def perform(self, operation: Operation[T]) -> T:
        result: T = await self._perform(operation)
        return result

    async def events(self, after_seq: int) -> list[Entry]:
        return (await self.journal.read(after_seq, forgetting=True))[0]

    async def last_seq(self) -> int:
        return await self.journal.last_seq()

    def attend(self, is_attended: bool) -> None:
        self.terminals.attend(is_attended)

    async def introduce_chats(self) -> None:
        lost = notice("This gateway does not have the chat's earlier messages. Codex still does.")
        for binding in self._harness.bindings.all():
            title = PurePath(binding.cwd).name or binding.cwd
            self.journal.append(binding.chat_key, ChatOpened(title, binding.facts, [lost.message]))
            if binding.committed:
                await self._harness.bindings.update(binding.chat_key, durable=False, in_doubt=True)

    @singledispatchmethod
    async def _perform(self, operation: object) -> Any:
        raise RefusedError(Reason.UNKNOWN_METHOD, "This machine has no such operation.")

    @_perform.register
    async def _(self, branch: op.Branch) -> str:
        return await self._branches.chat_for(branch)

    @_perform.register
    async def _(self, discard: op.Discard) -> None:
        await self._discard(self._branches.find(discard.thread_id, discard.chat_key))

    @_perform.register
    async def _(self, discard: op.DiscardChat) -> None:
        await self._discard(self._harness.bindings.get(discard.chat_key))

    @_perform.register
    async def _(self, query: op.ListDescendants) -> list[Descendant]:
        return await self.archiver.descendants(query.thread_id)

    @_perform.register
    async def _(self, archive: op.Archive) -> None:
        agreed = archive.descendants if archive.include_descendants else ()
        await self.archiver.archive(self._harness.supervision, archive.thread_id, agreed=agreed)

    @_perform.register
    async def _(self, unarchive: op.Unarchive) -> None:
        await self.archiver.unarchive(unarchive.thread_id)

    @_perform.register
    async def _(self, steer: op.SteerThread) -> None:
        switches.require(switches.turn_refusal(self._harness.config.current, supervised=True))
        codex = await self._harness.supervision.connect()
        await shared_server.steer(
            codex, await threads.read_source(codex, steer.thread_id), steer.text
        )

    @_perform.register
    async def _(self, interrupt: op.InterruptThread) -> None:
        codex = await self._harness.supervision.connect()
        await shared_server.interrupt(codex, await threads.read_source(codex, interrupt.thread_id))

    @_perform.register
    async def _(self, create: op.Create) -> str:
        return await creation.create(self._harness, create)

    @_perform.register
    async def _(self, refresh: op.Refresh) -> None:
        harness = self._harness
        if refresh.chat_key and not harness.lock(refresh.chat_key).locked():
            async with harness.lock(refresh.chat_key):
                await self._bring_back(harness.bindings.get(refresh.chat_key))
                if harness.supervision.server.current:
                    with suppress(RefusedError):
                        binding = harness.bindings.get(refresh.chat_key)
                        await settings.read_restrictions(harness, binding)
        if harness.supervision.server.current:
            with suppress(RefusedError):
                await self._catalog.indexer.freshen_head()
            await self._catalog.check_sources()

    @_perform.register
    async def _(self, query: op.ListModels) -> Models:
        key = query.chat_key
        supervised = self._harness.bindings.get(key).supervised if key else query.supervised
        if supervised and not key:
            switches.require(switches.supervision_refusal(self._harness.config.current))
        return await models.on_offer(self._harness, supervised=supervised)

    @_perform.register
    async def _(self, query: op.Complete) -> list[Completion]:
        binding = self._harness.bindings.get(query.chat_key)
        if query.sigil == "/":
            return completion.whole_path(query.typed)
        complete = completion.files if query.sigil == "@" else completion.skills
        return await complete(await self._harness.codex_of(binding), binding.cwd, query.typed)

    @_perform.register
    async def _(self, query: op.ListThreads) -> list[Row]:
        binding = self._harness.bindings.get(query.chat_key)
        return await lookup.newest(self._harness, binding, query.search)

    @_perform.register
    async def _(self, change: op.Adjust) -> None:
        async with self._harness.lock(key := change.chat_key):
            if change.model is not None:
                self._unlocked(key, "change its model")
            await settings.adjust(self._harness, self._harness.bindings.get(key), change)

    @_perform.register
    async def _(self, change: op.Rebind) -> None:
        action = "be reset" if change.clear_history else "move to another thread"
        async with self._harness.lock(change.chat_key):
            self._runs.require_idle(binding := self._unlocked(change.chat_key, action))
            if binding.queued:
                raise RefusedError(
                    Reason.RUN_IN_PROGRESS,
                    "Messages are queued for this thread. Send `/queue resume` or `/queue clear`.",
                )
            await self.ordinary.rebind(binding, change)
            self._runs.followups.withdraw(change.chat_key)

    @_perform.register
    async def _(self, delete: op.Delete) -> None:
        async with self._harness.lock(delete.chat_key):
            self._runs.require_idle(binding := self._unlocked(delete.chat_key, "be deleted"))
            await self.ordinary.delete(binding, only_ours=delete.only_ours)

    @_perform.register
    async def _(self, send: op.Send) -> Sent:
        return await self._runs.send(send)

    @_perform.register
    async def _(self, query: op.ListQueued) -> list[Queued]:
        return await self._runs.queued(query.chat_key)

    @_perform.register
    async def _(self, edit: op.EditQueued) -> None:
        await self._runs.edit_queued(edit.chat_key, edit.run_id, edit.text)

    @_perform.register
    async def _(self, resume: op.ResumeQueue) -> None:
        await self._runs.resume_queue(resume.chat_key)

    @_perform.register
    async def _(self, _: op.IsAway) -> bool:
        return self.terminals.is_away

    @_perform.register
    async def _(self, _: op.CheckHook) -> HookStatus:
        return await self.terminals.check_hook()

    @_perform.register
    async def _(self, change: op.SetAway) -> None:
        await self.terminals.set_away(change.away)

    @_perform.register
    async def _(self, steer: op.Steer) -> None:
        await self._runs.steer(steer.chat_key, Prompt(steer.text, steer.images), steer.key)

    @_perform.register
    async def _(self, interrupt: op.Interrupt) -> str | None:
        return await self._runs.interrupt(interrupt.chat_key, interrupt.run_id)

    @_perform.register
    async def _(self, _: op.InterruptAll) -> None:
        try:
            await self.terminals.set_away(False)
        finally:  # Turns stop even if the disk takes no write.
            await self._runs.interrupt_all()

    @_perform.register
    async def _(self, release: op.Release) -> Released:
        async with self._harness.lock(release.chat_key):
            self._runs.require_idle(binding := self._harness.bindings.get(release.chat_key))
            self._runs.followups.withdraw(release.chat_key)
            return await handoff.release(self._harness, binding, self._catalog.label)

    @_perform.register
    async def _(self, tool: op.InvokeTool) -> JsonObject:
        return await self._harness.tools.invoke(tool.name, tool.args, ToolCaller(tool.chat_key))

    @_perform.register
    async def _(self, decide: op.Decide) -> None:
        if decide.request_id in self.terminals:
            self.terminals.decide(decide.request_id, decide.decision, decide.by)
            return
        if decide.decision != "deny":
            harness = self._harness
            harness.require_turns(
                harness.bindings.get(self._requests.chat_asking(decide.request_id))
            )
        await self._requests.decide(decide.request_id, decide.decision, decide.by)

    @_perform.register
    async def _(self, answer: op.Answer) -> None:
        if answer.request_id in self._runs.followups:
            await self._runs.answer(answer)
        else:
            self._requests.answer(answer.request_id, answer.answers, answer.by)

    async def _discard(self, binding: Binding) -> None:
        harness, key = self._harness, binding.chat_key
        async with harness.lock(binding.source.id if binding.source else ""), harness.lock(key):
            if self._runs.is_running(key):
                raise refusal(Reason.RUN_IN_PROGRESS)
            await self._branches.discard(harness.bindings.get(key))

    async def _bring_back(self, binding: Binding) -> None:
        """Merely reading a chat starts no Codex, unless its thread is known to be elsewhere."""
        harness = self._harness
        is_up = harness.connection_of(binding).server.current is not None
        is_idle = not self._runs.is_running(binding.chat_key)
        if binding.committed and is_idle and (is_up or binding.handed_back or binding.in_doubt):
            await reconcile(harness, await harness.codex_of(binding), binding, held=False)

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
                            await loading.delete_stray(codex, harness.bindings, current)
