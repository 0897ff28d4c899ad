"""What can be told, passively, of the threads that our own App Server has not loaded."""

import asyncio
import time
from collections import deque
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.errors import CodexError, ReplyTooLargeError
from pilothouse.agents.codex.appserver.native import Thread, Turn
from pilothouse.agents.codex.appserver.server import AppServer
from pilothouse.agents.codex.home.endings import ending_of
from pilothouse.agents.codex.home.holders import Holder, Holders, Holdings, has_lock_file
from pilothouse.agents.home import Listed
from pilothouse.agents.index import Index, Summary
from pilothouse.protocol.catalog import Activity, Ending
from pilothouse.protocol.chat import now_ms
from pilothouse.tasks import Tasks

_GOOD_FOR_SECONDS = 0.6
_SETTLED_SECONDS = 1  # Codex's database follows a rollout, and may lag a moment behind it.
_PATIENCE_SECONDS = 0.5  # Then a list goes without, and a change is reported when it is known.
_LONG_PATIENCE_SECONDS = 2
_FLUSH_SECONDS = 0.5  # Codex may store a call just after it has asked about it.
_MOST_WAITING = 1000
_ASKED_AT_ONCE = 4
_MOST_DEFERRED = 200
_CLOCK_SLACK_SECONDS = 2


@dataclass(frozen=True)
class LastTurn:
    """`times` and `written` say how the thread looked from outside when Codex was asked."""

    unfinished: bool
    started_at: int | None = None
    times: tuple[int, int | None] | None = None
    rollout: Path | None = None
    written: float | None = None
    ending: Ending | None = None

    @property
    def lacks_reply(self) -> bool:
        return not self.unfinished and self.ending is not None and self.ending.reply is None


def activity_of(holder: Holder | None, last: LastTurn | None, *, hidden: bool) -> Activity | None:
    if last is None or (hidden and holder is None):
        return None
    if holder is None:
        return "unfinished" if last.unfinished else None
    # A turn that began before its holder did was left behind by another process.
    its_own = (last.started_at or time.time()) >= holder.started_at - _CLOCK_SLACK_SECONDS
    return "running" if last.unfinished and its_own else "open"


class ActivityMonitor:
    def __init__(self, servers: Collection[AppServer], index: Index, tasks: Tasks) -> None:
        self.revision = 0
        self.reads_replies = False
        """They cost Codex more, so it is off until someone wants one."""
        self._servers = servers
        self._index = index
        self._tasks = tasks
        self._holders = Holders()
        self._seen = Holdings({}, set())
        self._looked_at = float("-inf")
        self._last_turns: dict[str, LastTurn] = {}
        self._cut_off: dict[str, tuple[int | None, int]] = {}
        """When a turn began, and when its holder was seen to have gone. Codex notes no end."""
        self._waiting_since: dict[str, float] = {}
        self._asking: dict[str, asyncio.Task[None]] = {}
        self._deferred: deque[Summary] = deque(maxlen=_MOST_DEFERRED)
        self._background: asyncio.Task[None] | None = None
        self._slots = asyncio.Semaphore(_ASKED_AT_ONCE)
        self._one_look_at_a_time = asyncio.Lock()

    def of(self, thread_id: str) -> Activity | None:
        holder, last = self._seen.held.get(thread_id), self._last_turns.get(thread_id)
        return activity_of(holder, last, hidden=thread_id in self._seen.hidden)

    def listed(self, summary: Summary) -> Listed:
        waits, is_hidden = summary.id in self._waiting_since, summary.id in self._seen.hidden
        return Listed(summary, self.of(summary.id), waits, is_hidden, self._ending(summary.id))

    def is_held(self, thread_id: str) -> bool:
        return thread_id in self._seen.held

    def set_waiting(self, thread_id: str, is_waiting: bool) -> None:
        """Take the approval hook's word. Nothing else tells that a session waits."""
        self._waiting_since.pop(thread_id, None)
        if is_waiting:
            self._waiting_since[thread_id] = time.time()
            if len(self._waiting_since) > _MOST_WAITING:
                del self._waiting_since[next(iter(self._waiting_since))]
        self.revision += 1

    def waiting_since(self, thread_id: str) -> float | None:
        return self._waiting_since.get(thread_id)

    async def holder_now(self, codex: Codex, thread_id: str) -> Holder | None:
        if not has_lock_file(codex.home, thread_id):
            return None
        await self._look(codex, good_for=0)
        return self._seen.held.get(thread_id)

    async def holdings(self, codex: Codex) -> Holdings:
        await self._look(codex, good_for=0)
        return self._seen

    async def learn(self, codex: Codex, shown: Iterable[Summary], *, patient: bool) -> None:
        """Bring the held threads up to date, and those that are about to be shown."""
        await self._look(codex, _GOOD_FOR_SECONDS)
        held = filter(None, map(self._index.get, self._seen.held))
        doubtful = {each.id: each for each in (*held, *shown) if self._in_doubt(each)}
        if asking := [self._start_asking(codex, each) for each in doubtful.values()]:
            await asyncio.wait(
                asking, timeout=_LONG_PATIENCE_SECONDS if patient else _PATIENCE_SECONDS
            )
        self._forget_those_that_moved_on()

    def defer(self, codex: Codex, shown: Sequence[Summary]) -> list[Summary]:
        """Learn in the background of threads that claim no activity, and give back the others."""
        self._deferred.extend(s for s in reversed(shown) if not self.of(s.id) and self._in_doubt(s))
        if self._deferred and (self._background is None or self._background.done()):
            self._background = self._tasks.spawn(self._ask_about_deferred(codex))
        return [each for each in shown if self.of(each.id) or each.id in self._waiting_since]

    async def study(self, codex: Codex, summary: Summary) -> None:
        """Bring one thread up to date, however long that takes."""
        await self._look(codex, good_for=0)
        last = self._last_turns.get(summary.id)
        # One that was copied from another home has no turns until it has been read.
        if self._in_doubt(summary) or (last and not last.ending):
            await asyncio.wait([self._start_asking(codex, summary)])
        self._forget_those_that_moved_on()

    def _ending(self, thread_id: str) -> Ending | None:
        """An unfinished turn has ended only if it is known that nobody runs it."""
        last = self._last_turns.get(thread_id)
        may_run = last and last.unfinished and self.of(thread_id) in ("running", None)
        if not (last and last.ending) or may_run:
            return None
        began, gone_ms = self._cut_off.get(thread_id, (None, 0))
        if last.unfinished and gone_ms and began == last.started_at:
            return Ending(last.ending.state, gone_ms, last.ending.reply)
        return last.ending

    async def _ask_about_deferred(self, codex: Codex) -> None:
        """The last search comes first, and one at a time leaves room for the held threads."""
        while self._deferred:
            if self._in_doubt(summary := self._deferred.pop()):
                await asyncio.wait([self._start_asking(codex, summary)])

    def _forget_those_that_moved_on(self) -> None:
        for thread_id, since in list(self._waiting_since.items()):
            last, settled_at = self._last_turns.get(thread_id), since + _FLUSH_SECONDS
            if last and time.time() > settled_at:
                has_ended = self.of(thread_id) != "running" and thread_id not in self._asking
                if has_ended or _modified(last.rollout) > settled_at:
                    self.set_waiting(thread_id, False)

    async def _look(self, codex: Codex, good_for: float) -> None:
        asked_at = time.monotonic()
        async with self._one_look_at_a_time:
            if asked_at - self._looked_at < good_for:
                return
            began = time.monotonic()
            held, hidden = await asyncio.to_thread(self._holders.look, codex.home)
            ours = {server.current.pid for server in self._servers if server.current}
            seen = Holdings({i: h for i, h in held.items() if h.group not in ours}, hidden)
            # A holder that has gone may have ended its turn since we last asked.
            left = self._seen.held.keys() - seen.held.keys()
            for thread_id in left:
                was_running = self.of(thread_id) == "running"
                if (last := self._last_turns.pop(thread_id, None)) and was_running:
                    self._cut_off[thread_id] = last.started_at, now_ms()
            self.revision += seen != self._seen
            self._seen, self._looked_at = seen, began
            for summary in filter(None, map(self._index.get, left)):
                self._start_asking(codex, summary)

    def _in_doubt(self, summary: Summary) -> bool:
        if summary.status == "active":
            return False
        last = self._last_turns.get(summary.id)
        if last is None or last.times != (summary.recency_at, summary.updated_at):
            return True
        if self.reads_replies and last.lacks_reply:
            return True
        # A turn can begin or end with no change to its thread's times.
        if self.is_held(summary.id) and not last.rollout:  # It was asked about before it was held.
            return True
        can_change = last.rollout and (last.unfinished or self.is_held(summary.id))
        return bool(can_change) and (last.written is None or last.written != _written(last.rollout))

    def _start_asking(self, codex: Codex, summary: Summary) -> asyncio.Task[None]:
        if summary.id not in self._asking:
            task = self._asking[summary.id] = self._tasks.spawn(self._ask(codex, summary))
            task.add_done_callback(lambda _: self._asking.pop(summary.id))
        return self._asking[summary.id]

    async def _ask(self, codex: Codex, summary: Summary) -> None:
        times, known = (summary.recency_at, summary.updated_at), self._last_turns.get(summary.id)
        rollout = known.rollout if known else None
        last = replace(known, times=times) if known else LastTurn(False, times=times)
        with_reply = self.reads_replies and not last.unfinished  # A running one is asked often.
        async with self._slots:
            written = _written(rollout)
            try:
                turn = await _last_turn(codex, summary.id, with_reply)
                unfinished = turn is not None and not turn.finished
                if not rollout and (unfinished or self.is_held(summary.id)):
                    rollout = _rollout(await codex.read_thread(summary.id))
                ending = ending_of(turn, with_reply=with_reply) if turn else None
                started_at = turn.started_at if turn else None
                last = LastTurn(unfinished, started_at, times, rollout, written, ending)
            except CodexError:  # No more is known than before, and asking again would not help.
                if last.ending and last.lacks_reply:
                    last = replace(last, ending=Ending(last.ending.state, last.ending.at_ms, ""))
        before = self.listed(summary)
        self._last_turns[summary.id] = last
        self.revision += self.listed(summary) != before


async def _last_turn(codex: Codex, thread_id: str, with_reply: bool) -> Turn | None:
    try:
        return await codex.last_turn(thread_id, with_reply=with_reply)
    except ReplyTooLargeError:
        return await codex.last_turn(thread_id, with_reply=False)


def _rollout(thread: Thread) -> Path | None:
    return Path(thread.path) if thread.path else None


def _written(rollout: Path | None) -> float | None:
    """Give the time of a rollout's last write, unless that is too recent to rely on."""
    if rollout is None:
        return None
    written = _modified(rollout)
    return written if abs(time.time() - written) > _SETTLED_SECONDS else None


def _modified(rollout: Path | None) -> float:
    with suppress(OSError):  # It may be on another machine.
        return rollout.stat().st_mtime if rollout else 0
    return 0
