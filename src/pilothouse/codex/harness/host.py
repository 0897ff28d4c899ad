"""This machine's Codex as a runner host."""

from contextlib import suppress

from pilothouse.codex import switches
from pilothouse.codex.appserver.api import Codex
from pilothouse.codex.appserver.peer import Incoming
from pilothouse.codex.catalog.host import CodexCatalog
from pilothouse.codex.harness import canonical
from pilothouse.codex.harness.archive import Archiver
from pilothouse.codex.harness.branches import Branches
from pilothouse.codex.harness.context import Harness
from pilothouse.codex.harness.desk import Desk
from pilothouse.codex.harness.leases import Leases
from pilothouse.codex.harness.refusals import refusal
from pilothouse.codex.harness.runs import Runs
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.events import Entry
from pilothouse.host.interfaces import Prompt
from pilothouse.protocol.catalog import Descendant
from pilothouse.protocol.chat import Sent
from pilothouse.protocol.requests import Decision
from pilothouse.store.bindings import State


class CodexRunner:
    def __init__(self, harness: Harness, catalog: CodexCatalog) -> None:
        self.host_id = catalog.host_id
        self._harness = harness
        self._catalog = catalog
        self._branches = Branches(harness, catalog.reader)
        self._archiver = Archiver(harness, catalog.indexer, catalog.undo_log)
        self._desk = Desk(harness.journal, harness.bindings)
        self._leases = Leases(harness.tasks)
        self._runs = Runs(harness, self._leases, self._desk)

    async def recover(self) -> None:
        """Settle whatever the last process left half done."""
        bindings = self._harness.bindings
        for binding in bindings.all():
            if binding.state is State.INITIALIZING:
                await bindings.update(binding.chat_key, state=State.PENDING)
        await self._runs.recover()
        await self.apply_configuration()

    async def apply_configuration(self) -> None:
        harness = self._harness
        policies = {cwd: harness.policy(cwd) for cwd in {b.cwd for b in harness.bindings.all()}}
        for binding in harness.bindings.all():
            policy = policies[binding.cwd]
            if (policy.sandbox, policy.approval) != (binding.sandbox, binding.approval_policy):
                await harness.bindings.update(
                    binding.chat_key, sandbox=policy.sandbox, approval_policy=policy.approval
                )
        if switches.turn_refusal(harness.config.current):
            await self._runs.interrupt_all()

    def connected(self, codex: Codex) -> None:
        self._harness.tasks.spawn(self._delete_strays(codex))

    def received(self, codex: Codex, incoming: Incoming) -> None:
        self._leases.received(codex, incoming)

    def disconnected(self) -> None:
        self._leases.disconnected()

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
        return await self._archiver.descendants(thread_id)

    async def archive(self, thread_id: str, *, include_descendants: bool) -> None:
        await self._archiver.archive(thread_id, include_descendants)

    async def unarchive(self, thread_id: str) -> None:
        await self._archiver.unarchive(thread_id)

    async def check_sources(self) -> None:
        if self._harness.server.current:
            with suppress(RefusedError):
                await self._catalog.indexer.freshen_head()
            await self._catalog.check_sources()

    async def send(self, chat_key: str, run_id: str, prompt: Prompt) -> Sent:
        return await self._runs.send(chat_key, run_id, prompt)

    async def steer(self, chat_key: str, text: str, key: str | None) -> None:
        await self._runs.steer(chat_key, text, key)

    async def interrupt(self, chat_key: str, run_id: str | None) -> str | None:
        return await self._runs.interrupt(chat_key, run_id)

    async def decide(self, approval_id: str, decision: Decision, by: str) -> None:
        if decision != "deny":
            switches.require(switches.turn_refusal(self._harness.config.current))
        await self._desk.decide(approval_id, decision, by)

    async def answer(self, question_id: str, answers: dict[str, list[str]] | None, by: str) -> None:
        self._desk.answer(question_id, answers, by)

    async def events(self, after_seq: int) -> list[Entry]:
        return await self._harness.journal.entries(after_seq)

    async def last_seq(self) -> int:
        return await self._harness.journal.last_seq()

    async def _delete_strays(self, codex: Codex) -> None:
        harness = self._harness
        for binding in harness.bindings.all():
            if binding.thread_id and not binding.committed and binding.connection == codex.identity:
                async with harness.lock(key := binding.chat_key):
                    if not self._runs.is_running(key):
                        with suppress(RefusedError):
                            current = harness.bindings.get(key)
                            await canonical.delete_stray(codex, harness.bindings, current)
