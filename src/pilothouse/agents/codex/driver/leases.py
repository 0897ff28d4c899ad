"""Which loaded threads are whose, and letting go of them."""

import asyncio
from collections import deque
from collections.abc import Mapping
from contextlib import suppress

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.peer import Incoming
from pilothouse.agents.codex.appserver.policy import ThreadPolicy
from pilothouse.agents.codex.driver.lease import Holder, ThreadLease
from pilothouse.errors import RefusedError
from pilothouse.protocol.journal import notice
from pilothouse.tasks import Tasks

_WARNINGS = ("warning", "configWarning", "deprecationNotice", "guardianWarning")
_WARNINGS_KEPT = 32
_DEEPEST_SUB_AGENT = 16


class ThreadLeases:
    """Routes what Codex sends about a thread to whoever holds it."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._open: dict[str, ThreadLease] = {}
        self._unclaimed_turns: dict[str, Incoming] = {}
        """A sub-agent's turn may start before its parent has told us of it."""
        self._releasing: set[asyncio.Task[None]] = set()
        self._unclaimed_warnings: deque[tuple[str | None, str]] = deque(maxlen=_WARNINGS_KEPT)

    @property
    def by_chat(self) -> Mapping[str, ThreadLease]:
        return self._open

    async def acquire(self, chat_key: str, codex: Codex, holder: Holder) -> ThreadLease:
        await self.all_let_go()
        if lease := self._open.get(chat_key):
            lease.pass_to(holder)
        else:
            lease = ThreadLease(chat_key, codex, holder, self._tasks, self.holding, self._release)
            self._open[chat_key] = lease
            self.warn_of(None, lease)
        return lease

    async def all_let_go(self) -> None:
        """Wait for this before a resume, which an unsubscribe that came later would undo."""
        if self._releasing:
            await asyncio.wait(self._releasing)

    def holding(self, thread_id: str | None) -> ThreadLease | None:
        return next((each for each in self._open.values() if thread_id in each.thread_ids), None)

    def warn_of(self, thread_id: str | None, lease: ThreadLease) -> None:
        """A new thread's warnings can be read before the reply that names it is acted on."""
        for about, text in self._unclaimed_warnings:
            if about == thread_id:
                _warn(lease, text)

    def let_go(self, codex: Codex, thread_id: str, policy: ThreadPolicy | None = None) -> None:
        task = self._tasks.spawn(_unsubscribe(codex, thread_id, policy))
        self._releasing.add(task)
        task.add_done_callback(self._releasing.discard)

    def disconnected(self) -> None:
        leases, self._open = self._open, {}
        self._unclaimed_turns.clear()
        self._unclaimed_warnings.clear()
        for lease in leases.values():
            lease.cut_off()

    def received(self, codex: Codex, incoming: Incoming) -> None:
        thread_id = incoming.params.get("threadId")
        lease = self.holding(thread_id)
        if incoming.method in _WARNINGS:
            text = str(incoming.params.get("message") or incoming.params.get("summary"))
            if lease:
                _warn(lease, text)
            else:
                self._unclaimed_warnings.append((thread_id, text))
        elif lease:
            self._deliver(lease, incoming)
        elif incoming.id is not None:
            self._tasks.spawn(self._route_by_ancestry(codex, incoming, thread_id))
        elif thread_id and incoming.method == "turn/started":
            self._unclaimed_turns[thread_id] = incoming
        elif thread_id and incoming.method in ("turn/completed", "thread/closed"):
            self._unclaimed_turns.pop(thread_id, None)
            if incoming.method == "turn/completed" and not codex.managed:
                # Codex subscribes every client to a new sub-agent, even one of someone else's.
                self.let_go(codex, thread_id)

    def _deliver(self, lease: ThreadLease, incoming: Incoming) -> None:
        lease.received(incoming)
        for thread_id in self._unclaimed_turns.keys() & lease.thread_ids:
            lease.received(self._unclaimed_turns.pop(thread_id))

    def _release(self, lease: ThreadLease) -> None:
        del self._open[lease.chat_key]
        lease.cut_off()
        for thread_id in lease.thread_ids:
            self.let_go(lease.codex, thread_id, lease.policy)

    async def _route_by_ancestry(
        self, codex: Codex, request: Incoming, thread_id: str | None
    ) -> None:
        """A sub-agent may ask for something before its parent has told us of it."""
        line = [thread_id]
        with suppress(CodexError):
            while line[-1] and not self.holding(line[-1]) and len(line) <= _DEEPEST_SUB_AGENT:
                line.append((await codex.read_thread(line[-1])).parent_thread_id)
        if thread_id and (lease := self.holding(line[-1])):
            if len(line) > 1:
                lease.hold_sub_agent(thread_id, str(line[1]))
            self._deliver(lease, request)
        elif codex.managed or not thread_id:
            codex.peer.reject(request)
        # On a shared server it is another client's to answer, and even a refusal would settle it.


def _warn(lease: ThreadLease, text: str) -> None:
    lease.holder.listener.tell(notice(text, lease.run_id, once=True))


async def _unsubscribe(codex: Codex, thread_id: str, policy: ThreadPolicy | None) -> None:
    if policy:
        with suppress(RefusedError):
            if not await codex.starts_by_itself(thread_id):  # That turn needs our profile.
                await codex.save_policy(thread_id, policy)
    with suppress(RefusedError):
        await codex.unsubscribe(thread_id)
