"""This machine as a runner host: its parts, and which of them serves each operation."""

import asyncio
from collections import Counter
from contextlib import suppress
from pathlib import PurePath
from typing import TypeVar

from pilothouse.agents.driver import AgentError
from pilothouse.agents.home import Home
from pilothouse.agents.homes import Homes
from pilothouse.config import switches
from pilothouse.config.live import LiveConfig
from pilothouse.errors import RefusedError
from pilothouse.handlers import handler, handlers_of
from pilothouse.protocol.catalog import DEFAULT_HOME_ID, LOCAL_HOST_ID
from pilothouse.protocol.ids import is_copy
from pilothouse.protocol.journal import ChatOpened, Entry, notice
from pilothouse.protocol.methods import operations as op
from pilothouse.protocol.methods.base import Operation
from pilothouse.protocol.methods.overview import MarkInAgent
from pilothouse.runner import own_thread
from pilothouse.runner.archive import Archiver
from pilothouse.runner.background import HeldThreads
from pilothouse.runner.branches import Branches
from pilothouse.runner.chat_branches import ChatBranches
from pilothouse.runner.chats import Chats
from pilothouse.runner.disk_survey import DiskSurvey
from pilothouse.runner.drift import Drift
from pilothouse.runner.files.recorder import Recorder
from pilothouse.runner.files.review import Reviewer
from pilothouse.runner.files.undo import Undoer
from pilothouse.runner.jobs import Jobs
from pilothouse.runner.moves.parcels import Parcels
from pilothouse.runner.moves.planning import Planner
from pilothouse.runner.moves.receiving import Receiver
from pilothouse.runner.moves.sending import Sender
from pilothouse.runner.policy import Rules
from pilothouse.runner.projects import Projects
from pilothouse.runner.publishing.publisher import Publisher
from pilothouse.runner.publishing.trust import Trust
from pilothouse.runner.queue import Queue
from pilothouse.runner.replies import Replies
from pilothouse.runner.requests import Requests
from pilothouse.runner.runs import Runs
from pilothouse.runner.settings import Settings
from pilothouse.runner.terminals import Terminals
from pilothouse.runner.worktrees import WorktreeManager
from pilothouse.state import StateFolder
from pilothouse.store.database import Database
from pilothouse.store.host.binding import Binding, State
from pilothouse.store.host.bindings import Bindings
from pilothouse.store.host.edits import EditLog
from pilothouse.store.host.journal import Journal
from pilothouse.store.host.replies import ReplyLog
from pilothouse.store.host.runs import RunLog
from pilothouse.store.host.trust import TrustLog
from pilothouse.tasks import Tasks, wait_for

T = TypeVar("T")

_RETURNING_SECONDS = 2


class Runner:
    host_id = LOCAL_HOST_ID
    is_reachable = True

    def __init__(
        self,
        config: LiveConfig,
        state: StateFolder,
        homes: Homes,
        database: Database,
        journal: Journal,
        bindings: Bindings,
        tasks: Tasks,
        label: str,
        is_node: bool,
    ) -> None:
        def rules() -> Rules:
            folders = {home.folder for home in (*homes, homes.agent)}
            return Rules(config.current, state, folders, is_node)

        self.journal = journal
        self.bindings = bindings
        self.drift = Drift(bindings)
        self.projects = Projects(tasks)
        self.settings = Settings(homes, bindings, rules)
        self.archiver = Archiver(config, homes, bindings)
        self.terminals = Terminals(config, database, journal, tasks, is_attended=not is_node)
        self._config = config
        self._homes = homes
        self._tasks = tasks
        self._requests = Requests(config, journal, bindings)
        self._queue = Queue(database, bindings)
        self.replies = Replies(config, homes, bindings, ReplyLog(database, journal), tasks)
        self.held = HeldThreads(homes, bindings)
        self.recorder = Recorder(homes, bindings, EditLog(database), rules, tasks)
        reviewer, trust = Reviewer(homes, bindings, self.recorder), Trust(TrustLog(database), rules)
        self._runs = Runs(
            homes,
            bindings,
            journal,
            RunLog(database, journal),
            self._queue,
            self._requests,
            self.settings,
            self.held,
            self.recorder,
            trust,
            rules,
            tasks,
        )
        self.chats = Chats(homes, bindings, self._runs, rules, label)
        self.worktrees = WorktreeManager(bindings, self._runs, rules, tasks)
        jobs, branches = Jobs(tasks), Branches(homes, bindings, self._runs, self.chats, rules)
        chat_branches = ChatBranches(homes, bindings, self.recorder.log, rules, self.refresh)
        self._parcels = Parcels(state.parcels)
        planner = Planner(homes, bindings, self.projects, rules)
        self._receiver = Receiver(homes, bindings, planner, self._parcels, jobs, tasks, rules)
        self._handlers = handlers_of(
            self,
            self.settings,
            self.archiver,
            self.terminals,
            self.chats,
            self._runs,
            self.held,
            self.replies,
            self.worktrees,
            DiskSurvey(config, homes, bindings, self.archiver, self.projects),
            reviewer,
            Publisher(bindings, self._runs, reviewer, trust, jobs),
            Undoer(bindings, self._runs, self.recorder, tasks),
            branches,
            chat_branches,
            self._parcels,
            planner,
            self._receiver,
            Sender(homes, bindings, branches, chat_branches, self._parcels, jobs, rules),
        )

    def serve(self, *parts: object) -> None:
        """Take the handlers that an agent has of its own."""
        self._handlers |= handlers_of(*parts)

    async def recover(self) -> None:
        """Settle whatever the last process left half done."""
        numbers = Counter[tuple[str, str]]()
        for binding in self.bindings.all():
            if binding.state is State.INITIALIZING:
                await self.bindings.update(binding.chat_key, state=State.PENDING)
            numbers[binding.family] = number = max(binding.number, numbers[binding.family] + 1)
            if number != binding.number:  # It was stored before branches had numbers.
                await self.bindings.update(binding.chat_key, durable=False, number=number)
        await self._runs.recover()
        await self.recorder.recover()
        await self.terminals.load()
        lacking = [binding.chat_key for binding in self.bindings.all() if not binding.project]
        self._tasks.spawn(self._note_projects(*lacking))

    def settle_moves(self) -> list[asyncio.Task[None]]:
        """Undo those that the last process left half made. That needs the agents."""
        return [
            self._tasks.spawn(self._receiver.settle(each)) for each in self._parcels.left_over()
        ]

    async def stop_forbidden(self) -> None:
        self.terminals.reconsider()
        await self._runs.end_all(only_forbidden=True)
        config = self._config.current
        homes = {DEFAULT_HOME_ID, *(home.id for home in config.codex.homes)}
        is_off = switches.turn_refusal(config, supervised=True)
        await self.replies.return_all(lambda sent: bool(is_off) or sent.home_id not in homes)

    async def prepare_to_stop(self) -> None:
        self.held.log_what_ends()
        with suppress(RefusedError):
            await self.held.tell_of_stop()
        with suppress(TimeoutError):
            await wait_for(self.replies.return_all(), _RETURNING_SECONDS)

    async def perform(self, operation: Operation[T]) -> T:
        is_removal = isinstance(operation, op.Delete | op.Discard | op.DiscardChat)
        chats_before = self.bindings.all() if is_removal else ()
        result: T = await self._handlers[type(operation)](operation)
        if is_removal:
            gone = [chat for chat in chats_before if not self.bindings.find(chat.chat_key)]
            await self.worktrees.clear_away(gone)
            await self.recorder.clear_away({chat.cwd for chat in gone})
            await self._delete_copies(gone)
        elif isinstance(operation, op.Rebind | op.Relocate):
            await self._note_projects(operation.chat_key)
        elif isinstance(operation, op.MAKES_A_CHAT):
            await self._note_projects(op.key_in(result))
        return result

    async def events(self, after_seq: int) -> list[Entry]:
        return (await self.journal.read(after_seq, forgetting=True))[0]

    async def last_seq(self) -> int:
        return await self.journal.last_seq()

    def attend(self, is_attended: bool) -> None:
        """Learn whether a gateway hears the journal now."""
        self.terminals.attend(is_attended)
        if not is_attended:  # No move goes on across links.
            self._tasks.spawn(self._parcels.drop_all())

    async def introduce_chats(self) -> None:
        """Journal every chat afresh, for a gateway that does not know them."""
        lost = notice("This gateway does not have the chat's earlier messages. Codex still does.")
        for binding in self.bindings.all():
            title = PurePath(binding.cwd).name or binding.cwd
            self.journal.append(binding.chat_key, ChatOpened(title, binding.facts, [lost.message]))
            if binding.committed:
                await self.bindings.update(binding.chat_key, durable=False, in_doubt=True)

    def connected(self, home: Home, identity: str) -> None:
        """Delete the threads that first turns left there when they were cut short."""

        async def delete_stray(key: str) -> None:
            async with self.bindings.lock(key):
                if not self._runs.is_running(key):
                    await own_thread.delete_stray(
                        home.driver, self.bindings, self.bindings.get(key)
                    )

        for binding in self.bindings.all():
            has_stray = not binding.committed and (binding.thread_id or binding.forking_at)
            if has_stray and binding.connection == identity:
                self._tasks.spawn(delete_stray(binding.chat_key))

    @handler
    async def refresh(self, refresh: op.Refresh) -> None:
        if refresh.chat_key and not self.bindings.lock(refresh.chat_key).locked():
            async with self.bindings.lock(refresh.chat_key):
                await self._refresh_chat(refresh.chat_key)

        async def look(home: Home) -> None:
            with suppress(RefusedError):
                await home.refresh()
            await self.drift.check(home)

        await asyncio.gather(*(look(home) for home in self._homes if home.is_up))

    @handler
    async def mark(self, mark: MarkInAgent) -> None:
        driver = (await self._homes.holding(mark.thread)).driver
        if mark.name:
            await driver.rename(mark.thread_id, mark.name)
        if mark.pinned is not None:
            await driver.pin(mark.thread_id, mark.pinned)

    @handler
    async def steer_thread(self, steer: op.SteerThread) -> None:
        switches.require_turns(self._config.current, supervised=True)
        home = await self._homes.holding(steer.thread)
        await home.driver.steer(steer.thread_id, steer.text)

    @handler
    async def interrupt_thread(self, interrupt: op.InterruptThread) -> None:
        home = await self._homes.holding(interrupt.thread)
        await home.driver.interrupt(interrupt.thread_id)

    @handler
    async def interrupt_all(self, _: op.InterruptAll) -> None:
        try:
            await self.terminals.set_away(op.SetAway(away=False))
        finally:  # Turns stop even if the disk takes no write.
            await self._runs.end_all()
            await self.replies.return_all()
            await self._parcels.drop_all()  # A gateway that gives up control cannot ask for that.

    @handler
    async def decide(self, decide: op.Decide) -> None:
        await (self.terminals if decide.request_id in self.terminals else self._requests).decide(
            decide
        )

    async def _delete_copies(self, gone: list[Binding]) -> None:
        """A copy goes with the last of its branches, unless a thread still needs it."""
        home = self._homes.default
        for source_id in {chat.source.id for chat in gone if chat.source}:
            if is_copy(source_id) and not self.bindings.of_source(home.id, source_id):
                with suppress(RefusedError):
                    await home.driver.histories.delete(source_id)

    async def _note_projects(self, *keys: str) -> None:
        for key in keys:
            with suppress(RefusedError):  # The chat has just gone, or the disk is full.
                project = await self.projects.of_folder(self.bindings.get(key).cwd)
                await self.bindings.update(key, durable=False, project=project)

    async def _refresh_chat(self, key: str) -> None:
        """Merely reading a chat starts no agent, unless its thread is known to be elsewhere."""
        binding = self.bindings.get(key)
        home = self._homes.of(binding)
        is_wanted = home.is_up or binding.handed_back or binding.in_doubt
        if (
            binding.committed
            and is_wanted
            and not (self._runs.is_running(key) or self.held.of(key))
        ):
            await self._homes.connect(binding)
            with suppress(AgentError):  # The chat's next turn says what is wrong with its thread.
                await own_thread.reconcile(
                    home.driver, self.bindings, self._queue, binding, held=False
                )
        if (home if binding.supervised else self._homes.default).is_up:
            with suppress(RefusedError):
                await self.settings.show_ceiling(key, await home.driver.ceiling(binding.cwd))
