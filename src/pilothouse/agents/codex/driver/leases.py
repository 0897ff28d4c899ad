"""Which loaded threads are whose, and letting go of them.

A loaded thread holds Codex's writer lock and so keeps the user's terminal out. A chat therefore
holds its thread only during a run, and for as long as sub-agents of that run still work.
"""

import asyncio
from collections import deque
from contextlib import suppress
from typing import Protocol

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.peer import Incoming
from pilothouse.agents.codex.appserver.policy import ThreadPolicy
from pilothouse.agents.codex.driver.requests import OpenRequests
from pilothouse.agents.driver import AgentRun
from pilothouse.errors import RefusedError
from pilothouse.tasks import Tasks

_WARNINGS = ("warning", "configWarning", "deprecationNotice", "guardianWarning")
_WARNINGS_KEPT = 32
_DEEPEST_SUB_AGENT = 16
_SUB_AGENT_START_SECONDS = 10


class Holder(AgentRun, Protocol):
    def notified(self, notification: Incoming) -> None: ...

    def warned(self, text: str) -> None: ...

    def asked(self, request: Incoming) -> None: ...

    def cut_off(self) -> None:
        """Learn that nothing more will come: the lease, or its connection, has ended."""


class ThreadLease:
    def __init__(self, leases: "ThreadLeases", codex: Codex, holder: Holder) -> None:
        self.codex = codex
        self.holder = holder
        self.thread_ids: set[str] = set()
        self.policy: ThreadPolicy | None = None
        """What its threads are left with, once they are ours alone."""
        self.requests = OpenRequests(codex)
        self.in_use = True
        self.stopping = False
        self.ended = asyncio.Event()
        self._leases = leases

    def hold(self, thread_id: str) -> None:
        self._leases.assign(thread_id, self)

    def stop(self) -> None:
        """Interrupt every turn on these threads, and any that is yet to start."""
        self.stopping = True
        for thread_id in self.thread_ids:
            self._leases.interrupt(self.codex, thread_id)

    def cut_off(self) -> None:
        self.requests.withdraw_all()
        self.holder.cut_off()
        self.ended.set()

    def finish(self) -> None:
        self.in_use = False
        self._leases.release_if_idle(self)


class ThreadLeases:
    """Routes what Codex sends about a thread to whoever holds it."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._open: dict[str, ThreadLease] = {}
        self._by_thread: dict[str, ThreadLease] = {}
        self._turns: dict[str, str] = {}
        self._starting: set[str] = set()
        """Sub-agents whose first turn is yet to come, maybe after their parent's has ended."""
        self._releasing: set[asyncio.Task[None]] = set()
        self._unclaimed_warnings: deque[tuple[str | None, str]] = deque(maxlen=_WARNINGS_KEPT)

    async def acquire(self, chat_key: str, codex: Codex, holder: Holder) -> ThreadLease:
        await self.all_let_go()
        lease = self._open.setdefault(chat_key, ThreadLease(self, codex, holder))
        lease.holder, lease.in_use, lease.stopping = holder, True, False
        for thread_id, text in self._unclaimed_warnings:
            if thread_id is None:
                holder.warned(text)
        return lease

    async def all_let_go(self) -> None:
        """Wait for this before a resume, which an unsubscribe that came later would undo."""
        if self._releasing:
            await asyncio.wait(self._releasing)

    def holds(self, thread_id: str) -> bool:
        return thread_id in self._by_thread

    def holders(self) -> dict[str, Holder]:
        return {chat_key: lease.holder for chat_key, lease in self._open.items()}

    def turn_on(self, thread_id: str) -> str | None:
        return self._turns.get(thread_id)

    def interrupt(self, codex: Codex, thread_id: str) -> None:
        if turn_id := self._turns.get(thread_id):
            self._tasks.spawn(codex.interrupt(thread_id, turn_id))

    def assign(self, thread_id: str, lease: ThreadLease) -> None:
        self._by_thread[thread_id] = lease
        lease.thread_ids.add(thread_id)
        # A new thread's warnings can be read before the reply that names it is acted on.
        for about, text in self._unclaimed_warnings:
            if about == thread_id:
                lease.holder.warned(text)

    def release_if_idle(self, lease: ThreadLease) -> None:
        if lease.in_use or lease.thread_ids & (self._turns.keys() | self._starting):
            return
        self._open = {key: other for key, other in self._open.items() if other is not lease}
        lease.cut_off()
        while lease.thread_ids:
            thread_id = lease.thread_ids.pop()
            if self._by_thread.pop(thread_id, None):
                self.let_go(lease.codex, thread_id, lease.policy)

    async def _unsubscribe(self, codex: Codex, thread_id: str, policy: ThreadPolicy | None) -> None:
        self._by_thread.pop(thread_id, None)
        if policy:
            with suppress(RefusedError):
                if not await codex.starts_by_itself(thread_id):  # That turn needs our profile.
                    await codex.save_policy(thread_id, policy)
        with suppress(RefusedError):
            await codex.unsubscribe(thread_id)

    def disconnected(self) -> None:
        leases, self._open = self._open, {}
        self._by_thread.clear()
        self._turns.clear()
        self._starting.clear()
        self._unclaimed_warnings.clear()
        for lease in leases.values():
            lease.cut_off()

    def received(self, codex: Codex, incoming: Incoming) -> None:
        thread_id = incoming.params.get("threadId")
        lease = self._by_thread.get(thread_id or "")
        if incoming.id is not None:
            if lease:
                lease.holder.asked(incoming)
            else:
                self._tasks.spawn(self._route_by_ancestry(codex, incoming, thread_id))
        elif incoming.method in _WARNINGS:
            text = str(incoming.params.get("message") or incoming.params.get("summary"))
            if lease:
                lease.holder.warned(text)
            else:
                self._unclaimed_warnings.append((thread_id, text))
        elif thread_id:
            self._notified(codex, thread_id, lease, incoming)

    def _notified(
        self, codex: Codex, thread_id: str, lease: ThreadLease | None, incoming: Incoming
    ) -> None:
        over = incoming.method in ("turn/completed", "thread/closed")
        if over:
            self._turns.pop(thread_id, None)
            self._starting.discard(thread_id)
        elif incoming.method == "turn/started":
            self._turns[thread_id] = incoming.params["turn"]["id"]
            if lease and lease.stopping:
                self.interrupt(codex, thread_id)
        if lease:
            for spawned in _sub_agents(incoming):
                if spawned not in self._by_thread and _is_spawn(incoming):
                    self._starting.add(spawned)
                    self._tasks.spawn(self._stop_expecting(spawned))
                self._by_thread.setdefault(spawned, lease).thread_ids.add(spawned)
            lease.holder.notified(incoming)
            if over:
                self.release_if_idle(lease)
        elif incoming.method == "turn/completed" and not codex.managed:
            # Codex subscribes every client to a new sub-agent, even one of someone else's.
            self.let_go(codex, thread_id)

    async def _stop_expecting(self, thread_id: str) -> None:
        await asyncio.sleep(_SUB_AGENT_START_SECONDS)
        self._starting.discard(thread_id)
        if lease := self._by_thread.get(thread_id):
            self.release_if_idle(lease)

    def let_go(self, codex: Codex, thread_id: str, policy: ThreadPolicy | None = None) -> None:
        task = self._tasks.spawn(self._unsubscribe(codex, thread_id, policy))
        self._releasing.add(task)
        task.add_done_callback(self._releasing.discard)

    async def _route_by_ancestry(
        self, codex: Codex, request: Incoming, thread_id: str | None
    ) -> None:
        """A sub-agent may ask for something before its parent has told us of it."""
        ancestor = thread_id
        with suppress(CodexError):
            for _ in range(_DEEPEST_SUB_AGENT):
                if ancestor and ancestor not in self._by_thread:
                    ancestor = (await codex.read_thread(ancestor)).parent_thread_id
        if thread_id and (lease := self._by_thread.get(ancestor or "")):
            lease.hold(thread_id)
            lease.holder.asked(request)
        elif codex.managed or not thread_id:
            codex.peer.reject(request)
        # On a shared server it is another client's to answer, and even a refusal would settle it.


def _is_spawn(notification: Incoming) -> bool:
    item = notification.params["item"]
    return bool(item.get("kind") == "started" or item.get("tool") == "spawnAgent")


def _sub_agents(notification: Incoming) -> list[str]:
    match notification.params.get("item"):
        case {"type": "collabAgentToolCall", "receiverThreadIds": list(ids)}:
            return ids
        case {"type": "subAgentActivity", "agentThreadId": str(thread_id)}:
            return [thread_id]
    return []
