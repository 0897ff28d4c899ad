"""One chat's hold on its thread, and on the threads of its sub-agents.

A loaded thread has Codex's writer lock, and so keeps the user's terminal out. A chat therefore
holds it only during a run, and for as long as a command, a sub-agent or a goal is alive in it.
"""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

from pilothouse.agents.codex.appserver.api import Codex, ThreadSetup, message
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.native import Loaded
from pilothouse.agents.codex.appserver.peer import Incoming
from pilothouse.agents.codex.appserver.policy import ThreadPolicy
from pilothouse.agents.codex.driver import loading
from pilothouse.agents.codex.driver.background import BackgroundWork, SubAgent
from pilothouse.agents.codex.driver.requests import OpenRequests
from pilothouse.agents.codex.driver.restrictions import is_wider
from pilothouse.agents.driver import RunListener
from pilothouse.errors import RefusedError
from pilothouse.protocol.chat import Background
from pilothouse.protocol.shape import JsonObject
from pilothouse.tasks import Signal, Tasks

_TURN_START_SECONDS = 10


class Holder(Protocol):
    """The run that uses a lease, or that did so last."""

    id: str
    listener: RunListener
    is_following: bool
    """It takes a turn of the chat's thread for its own now."""

    def notified(self, notification: Incoming) -> None: ...

    def report(self, notification: Incoming) -> None:
        """Only show something."""

    def asked(self, request: Incoming) -> None: ...

    def cut_off(self) -> None:
        """Learn that nothing more will come: the lease, or its connection, has ended."""


class OpenItem(NamedTuple):
    item: JsonObject
    shown_by: Holder


class ThreadLease:
    def __init__(
        self,
        chat_key: str,
        codex: Codex,
        holder: Holder,
        tasks: Tasks,
        holding: Callable[[str], "ThreadLease | None"],
        on_idle: Callable[["ThreadLease"], None],
    ) -> None:
        self.chat_key = chat_key
        self.codex = codex
        self.holder = holder
        self.run_id = holder.id
        self.thread_id = ""
        self.thread_ids: set[str] = set()
        self.loaded: tuple[Loaded, ThreadSetup] | None = None
        self.policy: ThreadPolicy | None = None
        """That of turns which Codex starts by itself, and what its threads are left with."""
        self.requests = OpenRequests(codex)
        self.open_items: dict[str, OpenItem] = {}
        self.turns: dict[str, str] = {}
        self.in_use = True
        self.stopping = False
        self.is_over = False
        self._tasks = tasks
        self._holding = holding
        self._on_idle = on_idle
        self._work = BackgroundWork()
        self._begun_under: dict[str, ThreadPolicy | None] = {}
        """The policy of the chat's latest turn, and that which each sub-agent was spawned with."""
        self._announced: list[Background] = []
        self._expected: dict[str, asyncio.TimerHandle] = {}
        """Threads whose turn is about to start."""
        self._backlog: list[Incoming] = []
        """A turn that no run follows yet, and all that came after it."""
        self._errands: set[asyncio.Task[None]] = set()
        self._closing = False
        self._changed = Signal()

    @property
    def background(self) -> list[Background]:
        return self._work.listed(self.turns.keys() | self._expected.keys())

    @property
    def is_working(self) -> bool:
        return bool(self.in_use or self.turns or self._expected or self._work.goal is not None)

    @property
    def has_unfollowed_turn(self) -> bool:
        return bool(self._backlog)

    def pass_to(self, holder: Holder) -> None:
        self.holder, self.run_id, self.in_use = holder, holder.id, True
        self.stopping = self._closing

    def hold(self, thread_id: str) -> None:
        self.thread_id = thread_id
        self.thread_ids.add(thread_id)

    def hold_sub_agent(self, thread_id: str, parent_id: str) -> None:
        self.thread_ids.add(thread_id)
        self._work.agents.setdefault(thread_id, SubAgent(parent_id, "Sub-agent"))

    def look_for_goal(self) -> None:
        async def look() -> None:
            goal = await self.codex.active_goal(self.thread_id)
            self._work.goal = goal.objective if goal else None

        self._spawn(look())

    async def select_policy(self, policy: ThreadPolicy) -> None:
        """A sub-agent would take its next task under the policy that it was spawned with."""
        for thread_id in self.thread_ids & {self.thread_id, *self._work.agents}:
            try:
                await self.codex.select_policy(thread_id, policy)
            except CodexError as error:
                if not error.says("thread not found", "direct app-server input is not allowed"):
                    raise
                # Unless it was closed, it is of the newer kind, which only its parent can reach.
                if (had := self._begun_under.get(thread_id)) and is_wider(had, than=policy):
                    raise loading.needed("A sub-agent may do more than this chat now may") from None
        self.policy = policy

    def replay(self) -> None:
        """Give the backlog to a run that has begun to follow. What is past its turn waits again."""
        backlog, self._backlog = self._backlog, []
        for incoming in backlog:
            self._deliver(incoming)

    async def settled(self) -> None:
        """Wait until it is known what has outlived the last turn."""
        while self._errands:
            await asyncio.wait(self._errands)

    def finish(self) -> None:
        self.in_use = False
        if self._backlog:
            self.holder.listener.began_by_itself()
        self._review()

    def interrupt(self) -> None:
        """Stop every turn on these threads, and any that is yet to start."""
        self.stopping = True
        self._spawn(self._interrupt(set(self.thread_ids)))

    async def stop(self) -> None:
        self.interrupt()
        await self._until(lambda: not (self.is_working or self._errands))

    async def stop_background(self, work: Background) -> None:
        if work.kind == "goal":
            await self.pause_goal()
        elif work.kind == "agent":
            await self._until(lambda: work.id in self.turns or work not in self.background)
            await self._interrupt({work.id})
        else:
            await self._end_commands(only=work.id)
        await self._until(lambda: work not in self.background)

    async def abandon(self) -> None:
        self._closing = True
        self._backlog.clear()
        try:
            await self.stop()
        finally:
            self._closing = False
            self._review()

    async def close(self) -> None:
        await self.abandon()
        with suppress(RefusedError):  # Unloading ends them too, but does not tell of it.
            await self._end_commands()
        await self._until(lambda: not self._work.listed(()))

    def cut_off(self) -> None:
        lost, self.is_over = self.background, True
        for timer in self._expected.values():
            timer.cancel()
        self.requests.withdraw_all()
        self.holder.cut_off()
        if lost or self._announced:
            self.holder.listener.keeps([], lost=lost)
        self._changed.notify()

    def received(self, incoming: Incoming) -> None:
        if incoming.id is None:
            self._track(incoming.method, incoming.params)
        self._deliver(incoming)
        if not incoming.method.endswith(("delta", "Delta")):
            self._review()

    def _track(self, method: str, params: JsonObject) -> None:
        thread_id, work = params["threadId"], self._work
        match method:
            case "turn/started":
                self.turns[thread_id] = params["turn"]["id"]
                if thread_id == self.thread_id:
                    self._begun_under[thread_id] = self.policy
                self._begun_under.setdefault(thread_id, self._begun_under.get(self.thread_id))
                self._stop_expecting(thread_id)
                if self.stopping:
                    self._spawn(self._interrupt({thread_id}))
            case "turn/completed":
                self.turns.pop(thread_id, None)
                self._stop_expecting(thread_id)
                work.turn_completed(thread_id, params["turn"])
                self._spawn(self._survey(thread_id, params["turn"].get("status") == "completed"))
            case "thread/closed" | "thread/deleted":
                self.turns.pop(thread_id, None)
                self._begun_under.pop(thread_id, None)
                work.commands.pop(thread_id, None)
                if thread_id == self.thread_id:
                    work.goal = self.loaded = None
            case "thread/goal/updated" | "thread/goal/cleared" if thread_id == self.thread_id:
                goal = params.get("goal") or {}
                work.goal = str(goal.get("objective")) if goal.get("status") == "active" else None
            case "item/started" | "item/completed":
                self._track_item(thread_id, params["item"], is_over=method == "item/completed")

    def _track_item(self, thread_id: str, item: JsonObject, *, is_over: bool) -> None:
        for spawned in self._work.spawned_by(thread_id, item):
            self._expect(spawned)
        # A branch's model knows of its parent chat's sub-agents, and may speak to them.
        named = self._work.agents.keys() - self.thread_ids
        self.thread_ids |= {each for each in named if not self._holding(each)}
        if is_over:
            self._work.item_completed(thread_id, item)

    def _deliver(self, incoming: Incoming) -> None:
        method, params = incoming.method, incoming.params
        is_own = params["threadId"] == self.thread_id
        if is_own and not self.holder.is_following and (self._backlog or method == "turn/started"):
            self._defer(incoming)
        elif incoming.id is not None:
            self.holder.asked(incoming)
        else:
            self.requests.notified(incoming)
            owner = self._owner_of_item(method, params)
            if is_own and owner is self.holder and owner.is_following:
                owner.notified(incoming)
            elif is_own and method.startswith("item/"):
                owner.report(incoming)

    def _defer(self, incoming: Incoming) -> None:
        if not self._closing:  # Else the chat learns of that turn when it is next compared.
            self._backlog.append(incoming)
            if len(self._backlog) == 1 and not self.in_use:
                self.holder.listener.began_by_itself()

    def _owner_of_item(self, method: str, params: JsonObject) -> Holder:
        """A command that outlives its turn is still shown by the run that started it."""
        item_id = params["item"]["id"] if "item" in params else params.get("itemId", "")
        if method == "item/started":
            self.open_items[item_id] = OpenItem(params["item"], self.holder)
        opened = self.open_items.get(item_id)
        if method == "item/completed":
            self.open_items.pop(item_id, None)
        return opened.shown_by if opened else self.holder

    async def _survey(self, thread_id: str, has_completed: bool) -> None:
        """Ask what a turn has left behind: commands, and a message that Codex will run next."""
        self._work.found_commands(thread_id, await self.codex.list_commands(thread_id))
        may_go_on = has_completed and thread_id == self.thread_id and not self.stopping
        if may_go_on and await self.codex.list_queued(thread_id):
            self._expect(thread_id)

    async def _interrupt(self, thread_ids: set[str]) -> None:
        if self.thread_id in thread_ids:  # First, or it would start the next turn.
            await self.pause_goal()
        for thread_id in thread_ids:
            if turn_id := self.turns.get(thread_id):
                with suppress(RefusedError):  # It has just ended.
                    await self.codex.interrupt(thread_id, turn_id)

    async def pause_goal(self) -> None:
        if self._work.goal is not None:
            with suppress(RefusedError):
                await self.codex.pause_goal(self.thread_id)
            self._work.goal = None
            self._review()

    async def _end_commands(self, only: str | None = None) -> None:
        for thread_id, commands in list(self._work.commands.items()):
            for command in list(commands):
                if only in (None, command.item_id):
                    await self.codex.end_command(thread_id, command.process_id)

    def _expect(self, thread_id: str) -> None:
        def give_up() -> None:
            self._stop_expecting(thread_id)
            self._review()

        if thread_id not in self.turns and thread_id not in self._expected:
            loop = asyncio.get_running_loop()
            self._expected[thread_id] = loop.call_later(_TURN_START_SECONDS, give_up)

    def _stop_expecting(self, thread_id: str) -> None:
        if timer := self._expected.pop(thread_id, None):
            timer.cancel()

    def _spawn(self, errand: Coroutine[Any, Any, None]) -> None:
        def done(task: asyncio.Task[None]) -> None:
            self._errands.discard(task)
            if not task.cancelled():
                self._review()

        self._errands.add(task := self._tasks.spawn(errand))
        task.add_done_callback(done)

    def _review(self) -> None:
        """Tell what is alive, and let go once nothing is."""
        if self.is_over:
            return
        for parent_id, results in self._work.take_results(self.turns).items():
            self._spawn(self.codex.inject(parent_id, [message("user", text) for text in results]))
        if (alive := self.background) != self._announced:
            self._announced = alive
            self.holder.listener.keeps(alive)
        if not (self.is_working or self._errands or self._backlog):
            self.stopping = self._closing
            if not alive:
                self._on_idle(self)
        self._changed.notify()

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not (self.is_over or condition()):
            await self._changed.wait()
