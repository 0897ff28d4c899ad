"""An agent that is only the two interfaces, for testing the runner's rules with no process."""

import asyncio
import itertools
from dataclasses import dataclass
from functools import partial

from pilothouse import RefusedError
from pilothouse.agents.driver import Offer, Route, Started
from pilothouse.agents.home import Listed, Listing, StoredTurn, Turns
from pilothouse.agents.index import Index, Summary
from pilothouse.protocol.catalog import Item, Turn
from pilothouse.protocol.items import ItemView
from pilothouse.protocol.journal import RunEnded
from pilothouse.protocol.refusals import no_such_thread
from pilothouse.store.host.binding import Ceiling

ROUTE = Route("provider", "model")


@dataclass
class Thread:
    summary: Summary
    is_source, best_page_size = True, 20

    async def turns(self, cursor, order, limit):
        prompt = Item("item", "userMessage", {}, "turn", "Earlier", view=ItemView("prompt"))
        first = StoredTurn(Turn("first", "completed"), True, [])
        return Turns([StoredTurn(Turn("turn", "completed"), True, [prompt]), first])

    async def injected(self):
        return []


class Agent:
    """It is its own driver. `before` has what to await ahead of a step, such as a failure."""

    owns_threads = True
    is_up = False

    def __init__(self, home_id, folder):
        self.id, self.label, self.folder, self.driver = home_id, home_id.title(), folder, self
        self.index, self.held, self.before = Index(), {}, {}
        self.own_threads, self.archived, self.spawned = set(), set(), []
        self.limits, self.outlines = Ceiling(), {}
        self.turns = asyncio.Queue()
        self._ids = itertools.count()

    def store(self, thread_id, cwd, at=1, status="notLoaded"):
        unset = dict.fromkeys(Summary.__struct_fields__)
        facts = {"id": thread_id, "status": status, "cwd": str(cwd), "recency_at": at}
        self.index.put(Summary(**unset | facts | {"active_flags": (), "folded_title": ""}))
        return thread_id

    def fail(self, step):
        async def refuse():
            raise RefusedError("CODEX_REFUSED", f"No {step}.")

        self.before[step] = refuse

    async def step(self, name):
        await self.before.get(name, partial(asyncio.sleep, 0))()

    async def select(self, selection):
        await self.step("select")
        walk = self.index.walk(selection.below, selection.as_of)
        found = [(position, Listed(summary)) for position, summary in walk]
        return Listing(found[: selection.limit], len(found) > selection.limit, True, 0)

    async def thread(self, thread_id, *, or_archived=False):
        await self.step("thread")
        if thread_id in self.archived or not (summary := self.index.get(thread_id)):
            raise no_such_thread()
        return Thread(summary)

    async def outline(self, thread_id, per_page):
        for turn_id, has_finished in self.outlines[thread_id]:
            yield StoredTurn(Turn(turn_id, "completed"), has_finished, [])

    async def holder(self, thread_id):
        return None

    async def identity(self, known=None):
        return self.id

    async def ceiling(self, cwd):
        return self.limits

    async def offer(self, cwd, *, listed=True):
        return Offer(ROUTE.provider, ROUTE.model, None, [], [], {})

    async def route(self, source_id, cwd, provider, model):
        return Route(provider or ROUTE.provider, model or ROUTE.model)

    def can_fork_at(self, turn_id):
        return True

    async def apply(self, chat, policy):
        pass

    async def is_lost(self, thread_id):
        return False

    async def unused_forks(self, thread_id, asked_at):
        return []

    async def compare(self, chat, *, held):
        return None

    async def begin(self, chat, run_id, prompt, policy, listener):
        await self.step("begin")
        run = Run(self, chat, run_id, policy(self.limits), listener)
        self.held[chat.chat_key] = Held(run)
        return run

    async def delete(self, thread_id, *, only_ours=False):
        await self.step("delete")
        self.own_threads.discard(thread_id)

    async def descendants(self, thread_id):
        return list(map(self.index.get, self.spawned))

    async def archive(self, thread_id):
        await self.step("archive")
        self.archived.add(thread_id)


class Held:
    is_working, has_unfollowed_turn, background = True, False, ()

    def __init__(self, run):
        self.run_id, self._run = run.id, run

    async def stop(self):
        self._run.stop()
        await self._run.released()

    close = stop


class Run:
    """Each of its turns comes in `Agent.turns`, and lasts until the test ends it."""

    has_acted = was_kept = _is_stopped = False

    def __init__(self, agent, chat, run_id, policy, listener):
        self.id, self.policy, self.listener, self.ceiling = run_id, policy, listener, agent.limits
        self._agent, self._chat = agent, chat
        self._under_way, self._released = asyncio.Event(), asyncio.Event()
        self.under_way, self.released = self._under_way.wait, self._released.wait

    async def start(self, model):
        await self._agent.step("start")
        self._thread_id = f"own-{next(self._agent._ids)}"
        if self._chat.base and self._chat.base.is_full:
            self._agent.own_threads.add(self._thread_id)
        return Started(self._thread_id, ROUTE)

    async def seed(self, messages, omissions):
        self._agent.own_threads.add(self._thread_id)
        self.seeded = [message.text for message in messages]
        await self._agent.step("seed")

    async def resume(self, model):
        return ROUTE

    async def take_turn(self, prompt, model):
        if self._is_stopped:
            return RunEnded(self.id, "aborted")
        self.prompt, self.model, self._ending = prompt, model, asyncio.Future()
        self.take(self.id)
        self._under_way.set()
        self._agent.turns.put_nowait(self)
        return await self._ending

    async def steer(self, key, prompt):
        pass

    def take(self, key):
        self.listener.took(key, "thread", "turn")

    def end(self, state="final"):
        reason = "TURN_FAILED" if state == "error" else None
        self._ending.set_result(RunEnded(self.id, state, reason and "It failed.", reason))

    def stop(self):
        self._is_stopped = True
        if self._under_way.is_set():
            self.end("aborted")

    def finish(self):
        del self._agent.held[self._chat.chat_key]
        self._under_way.set()
        self._released.set()
