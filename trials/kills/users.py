"""Users who do mixed work, try again when they get no answer, and note what was acknowledged."""

import asyncio
import itertools
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pilothouse import ConnectionFailedError, RefusedError
from pilothouse.tasks import Signal

PATIENCE_SECONDS = 90  # A Codex that keeps dying is started again after 30 s at most.
_POLL_SECONDS = 0.1
_REPLIES_TO_A_SESSION = 15  # Fewer than may wait at once.
_MET_ANOTHER_GIT = re.compile(r"\.lock|cannot lock|nothing (added )?to commit|no changes added")
_PASSING = {"APP_SERVER_STARTING", "APP_SERVER_UNAVAILABLE", "NODE_OFFLINE", "STALE_EPOCH"}


class Acknowledged(NamedTuple):
    key: str
    run_id: str
    text: str


class Branched(NamedTuple):
    """`before` are the messages that its parent chat had up to the cut, if it has a parent."""

    history: str
    before: list | None = None


@dataclass
class Ledger:
    messages: list[Acknowledged] = field(default_factory=list)
    chats: set[str] = field(default_factory=set)
    branches: dict[str, Branched] = field(default_factory=dict)
    refusals: list[str] = field(default_factory=list)
    """Those that had no good cause."""
    allowed: set[str] = field(default_factory=set)
    """The runs whose command somebody tried to allow."""
    replies: list[tuple[str, str]] = field(default_factory=list)
    """The thread and the id of each reply to a session that the user's own Codex holds."""
    archived: dict[str, bool] = field(default_factory=dict)
    merged: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The files that were committed and merged on each machine."""
    merging: dict[str, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))
    tally: Counter = field(default_factory=Counter)
    moved: dict[str, Signal] = field(default_factory=lambda: defaultdict(Signal))
    """Each machine's is notified just before a user asks something of it."""
    numbers: itertools.count = field(default_factory=itertools.count)


class User:
    def __init__(self, gateway, machine, ledger, random):
        self._gateway, self._machine, self._ledger, self._random = gateway, machine, ledger, random
        self._there = {"host_id": machine.program.host_id}
        self._moving = ledger.moved[machine.name]
        self._chats = []
        self._client = self._worktree = self._held = None
        self._replied = 0

    async def work(self, sources, spares, done):
        self._sources, self._spares = sources, spares
        chores = {
            self._make_full_branch: 2,
            self._make_messages_branch: 1,
            self._branch_chat: 3,
            self._move_source: 2,
            self._start_ordinary_chat: 2,
            self._talk: 4,
            self._queue: 3,
            self._approve: 3,
            self._interrupt: 2,
            self._archive: 2,
            self._commit_and_merge: 4,
            self._reply: 3,
            self._search: 3,
        }
        chore = self._make_full_branch
        while not done.is_set():
            await chore()
            self._ledger.tally[chore.__name__.strip("_")] += 1
            (chore,) = self._random.choices(list(chores), list(chores.values()))

    async def say(self, key, words="Say {}"):
        await self._send(key, words)
        await self._see_through(key)

    async def all_chats(self):
        chats = []
        while page := (await self.call("list_chats", offset=len(chats))).sessions:
            chats += page
        return chats

    async def call(self, method, *arguments, fine=(), **options):
        """Repeat a call until it is answered. Give None for a refusal that is `fine`."""
        trouble = None
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                while True:
                    try:
                        self._client = self._client or await self._gateway.connect()
                        return await getattr(self._client, method)(*arguments, **options)
                    except ConnectionFailedError as error:
                        self._client, trouble = None, error
                    except RefusedError as error:
                        if error.reason in fine:
                            return None
                        if error.reason not in _PASSING:
                            raise
                        trouble = error
                    await asyncio.sleep(_POLL_SECONDS)
        except TimeoutError:
            raise AssertionError(f"{method}{arguments} is stuck: {trouble!r}") from None

    async def _make_full_branch(self):
        await self._continue_source("full")

    async def _make_messages_branch(self):
        await self._continue_source("messages")

    async def _continue_source(self, history):
        source = self._random.choice(self._sources).id
        key = await self.call("continue_thread", source, fresh=True, history=history, **self._there)
        self._ledger.branches[key] = Branched(history)
        await self._begin(key)

    async def _move_source(self):
        """The branch is on the other machine, and stays this user's."""
        source, other = self._random.choice(self._sources).id, self._machine.other
        to = {"to_host_id": other.program.host_id, "cwd": other.project, **self._there}
        self._moving.notify()
        if key := await self.call("continue_thread", source, fine={"MOVE_FAILED"}, **to):
            self._ledger.branches[key] = Branched("full")
            await self._begin(key)

    async def _branch_chat(self):
        """Branch all of a chat, or edit one of its messages."""
        parent, history = self._some_chat(), self._random.choice(["full", "full", "messages"])
        messages = (await self.call("history", parent, limit=1000)).messages
        prompts = [n for n, m in enumerate(messages) if m.role == "user" and not m.mirrored]
        cut = self._random.choice([None, *prompts[-2:]])
        run_id = None if cut is None else messages[cut].run_id
        self._moving.notify()
        try:
            key = await self.call("branch_chat", parent, before_run=run_id, history=history)
        except RefusedError as error:
            if "no turn to branch" not in str(error):  # A kill may have ended its first turn.
                self._ledger.refusals.append(f"{parent} was not branched at {run_id}: {error}")
            return
        self._ledger.branches[key] = Branched(history, messages[:cut])
        await self._begin(key)

    async def _start_ordinary_chat(self):
        await self._begin(await self.call("create_chat", cwd=self._machine.project, **self._there))

    async def _begin(self, key):
        self._ledger.chats.add(key)
        self._chats.append(key)
        await self.say(key)

    async def _talk(self):
        await self.say(self._some_chat(), self._random.choice(["Say {}", "!hold {}"]))

    async def _queue(self):
        await self._send(key := self._some_chat(), "!hold {}")
        for _ in range(2):
            await self._send(key, "Say {}", queue=True)
        await self._see_through(key)

    async def _approve(self):
        await self.say(self._some_chat(), "!approve echo {} >> ran")

    async def _interrupt(self):
        await self._send(key := self._some_chat(), "!run sleep 900 # {}")
        await asyncio.sleep(self._random.uniform(0, 0.5))
        await self.call("abort", key)
        await self._see_through(key)
        for command in await self.call("list_background", key):  # It outlives its turn.
            await self.call("stop_background", key, command.id, fine={"NOT_FOUND"})

    async def _archive(self):
        spare, archived = self._random.choice(self._spares).id, self._ledger.archived
        self._moving.notify()
        # A repeat of what was done already is refused.
        if archived.get(spare):
            await self.call("unarchive_thread", spare, fine={"NOT_FOUND"}, **self._there)
            archived[spare] = not await self.call(
                "get_thread", spare, fine={"NOT_FOUND"}, **self._there
            )
        else:
            sure = {"confirm_no_other_runner": True}
            await self.call("archive_thread", spare, fine={"NOT_FOUND"}, **sure, **self._there)
            archived[spare] = True

    async def _reply(self):
        machine, reply_id = self._machine, f"m{next(self._ledger.numbers):06}"
        if self._replied % _REPLIES_TO_A_SESSION == 0:
            self._held = await machine.terminal.open(machine.project)
            machine.held.append(self._held)
            await machine.terminal.turn(self._held, f"Before {reply_id}")
        self._replied += 1
        self._moving.notify()
        options = {"idempotency_key": reply_id, **self._there}
        await self.call("reply_to_thread", self._held, f"Reply {reply_id}", **options)
        self._ledger.replies.append((self._held, reply_id))

    async def _search(self):
        """This sets the indexer to work."""
        self._moving.notify()
        await self.call("search_threads", "said", **self._there)

    async def _commit_and_merge(self):
        """Commit a file in a worktree or beside the user's staged work, and merge the worktree."""
        if not self._worktree:
            source, options = self._machine.coded.id, {"fresh": True, **self._there}
            self._worktree = await self.call("continue_thread", source, worktree=True, **options)
            self._beside = await self.call("continue_thread", source, **options)
            self._ledger.chats |= {self._worktree, self._beside}
        key = self._random.choice([self._worktree, self._worktree, self._beside])
        name = f"f{next(self._ledger.numbers):06}"
        Path((await self.call("get_chat", key)).cwd, name).write_text(name)
        async with self._ledger.merging[self._machine.name]:
            self._moving.notify()
            await self._call_git("commit", key, name, [name], fine={"NOT_FOUND"})
            if key == self._worktree:
                self._moving.notify()
                await self._call_git("merge", key)
        self._ledger.merged[self._machine.name].append(name)

    async def _call_git(self, *arguments, **options):
        """The Git of a killed program carries on, and holds its locks until it is done."""
        for _ in range(50):
            try:
                return await self.call(*arguments, **options)
            except RefusedError as error:
                if not _MET_ANOTHER_GIT.search(f"{error} {error.details}"):
                    raise
                self._ledger.tally["met the Git of a killed program"] += 1
            await asyncio.sleep(_POLL_SECONDS)
        raise AssertionError(f"{arguments} finds the repository locked for good")

    def _some_chat(self):
        return self._random.choice(self._chats[-4:])

    async def _send(self, key, words, queue=False):
        run_id = f"m{next(self._ledger.numbers):06}"
        text = words.format(run_id)
        self._moving.notify()
        sent = await self.call("send", key, text, run_id=run_id, queue=queue)
        self._ledger.messages.append(Acknowledged(key, run_id, text))
        self._ledger.tally[f"acknowledged as {sent.status}"] += 1

    async def _see_through(self, key):
        """Answer what the chat asks, and resume its queue, until it has nothing more to do."""
        try:
            async with asyncio.timeout(2 * PATIENCE_SECONDS):
                while (chat := await self.call("get_chat", key)).run_id or chat.queued:
                    if chat.queue_paused and not chat.run_id:
                        await self.call("resume_queue", key)
                    for approval in await self.call("list_approvals"):
                        if approval.request.session_key == key:
                            await self._decide(approval)
                    await asyncio.sleep(_POLL_SECONDS)
        except TimeoutError:
            raise AssertionError(f"This chat is stuck: {chat}") from None

    async def _decide(self, approval):
        decision = self._random.choice(["allow-once", "allow-once", "deny"])
        if decision != "deny":
            self._ledger.allowed.add(approval.request.run_id)
        self._moving.notify()
        await self.call("decide", approval.id, decision, fine={"NOT_FOUND"})
