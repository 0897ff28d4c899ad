"""Codex as a turn driver."""

import asyncio
import logging
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Literal

from pilothouse.agents.codex.appserver import binary
from pilothouse.agents.codex.appserver.api import Codex, ThreadSetup
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.driver import (
    completion,
    forking,
    loading,
    lookup,
    native_queue,
    providers,
    reconcile,
    shared_server,
)
from pilothouse.agents.codex.driver.connection import Connection
from pilothouse.agents.codex.driver.moving import CodexHistories
from pilothouse.agents.codex.driver.restrictions import Restrictions, set_by
from pilothouse.agents.codex.driver.run import CodexRun
from pilothouse.agents.codex.driver.tool_server import ToolServer
from pilothouse.agents.codex.driver.toolcalls import Tools
from pilothouse.agents.codex.home import moved, summaries, threads
from pilothouse.agents.codex.home.indexer import Indexer
from pilothouse.agents.driver import (
    AgentRun,
    Difference,
    HeldThread,
    Offer,
    PolicyFor,
    Route,
    RunListener,
)
from pilothouse.agents.index import Summary
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Completion, Prompt
from pilothouse.protocol.refusals import already_bound, binding_lost, no_such_thread, refusal
from pilothouse.store.host.binding import Binding, Ceiling
from pilothouse.tasks import Tasks

log = logging.getLogger(__name__)

_UNLOAD_SECONDS = 2
_UNLOAD_POLL_SECONDS = 0.02


class CodexDriver:
    def __init__(
        self, connection: Connection, indexer: Indexer, tools: Tools, tasks: Tasks
    ) -> None:
        self.owns_threads = connection.endpoint.home_is_ours
        self.histories = CodexHistories(connection.connect, self.delete)
        self._connection = connection
        self._connect = connection.connect
        self._leases = connection.leases
        self._indexer = indexer
        self._tool_server = ToolServer(tools, tasks)
        self._tasks = tasks

    @property
    def held(self) -> Mapping[str, HeldThread]:
        return self._leases.by_chat

    async def identity(self, known: str | None = None) -> str:
        codex = await self._connect()
        if known and known != codex.identity and not moved.is_former_identity(codex, known):
            raise RefusedError(
                Reason.CONNECTION_MISMATCH,
                "This chat belongs to another Codex home or server. If it is in one that you "
                "added, give that id its first folder again with `pilothouse homes`. Otherwise "
                "restore CODEX_HOME and the appServer settings that it was made with, and restart "
                "Pilothouse. If the home was moved, a link to it in its old place is enough.",
            )
        return codex.identity

    async def ceiling(self, cwd: str) -> Ceiling:
        return (await self._restrictions(cwd)).ceiling

    async def offer(self, cwd: str | None, *, listed: bool = True) -> Offer:
        return await providers.offer(await self._connect(), cwd, with_models=listed)

    async def login_command(self) -> str | None:
        if await (await self._connect()).logged_in():
            return None
        return await binary.command_line(self._connection.endpoint, "login")

    async def route(
        self, source: str | Route, cwd: str, provider: str | None, model: str | None
    ) -> Route:
        codex = await self._connect()
        if isinstance(source, str):
            source = providers.of(await threads.read_thread(codex, source))
        return await providers.for_branch(codex, source, cwd, provider, model)

    def can_fork_at(self, turn_id: str) -> bool:
        return forking.is_stored_id(turn_id)

    async def complete(self, cwd: str, sigil: Literal["@", "$"], typed: str) -> list[Completion]:
        complete = completion.files if sigil == "@" else completion.skills
        return await complete(await self._connect(), cwd, typed)

    async def begin(
        self, chat: Binding, run_id: str, prompt: Prompt, policy: PolicyFor, listener: RunListener
    ) -> AgentRun:
        self._connection.follow_upgrade()
        codex = await self._connect()
        await self._connection.require_login(codex)
        users = await self._restrictions(chat.cwd)
        run = CodexRun(
            run_id, chat, prompt.action, listener, self._leases, self._tool_server, self._tasks
        )
        await run.acquire(codex, users.ceiling, users.applied_to(policy(users.ceiling)))
        return run

    async def apply(self, chat: Binding, policy: PolicyFor) -> None:
        if (lease := self._leases.by_chat.get(chat.chat_key)) and lease.loaded:
            users = await self._restrictions(chat.cwd)
            await lease.select_policy(users.applied_to(policy(users.ceiling)))

    async def unused_forks(self, thread_id: str, asked_at: float) -> list[str]:
        return await forking.unused_forks(await self._connect(), thread_id, asked_at)

    async def compare(self, chat: Binding, *, held: bool) -> Difference | None:
        return await reconcile.compare(await self._connect(), self._leases, chat, held=held)

    async def adoptable(self, fragment: str) -> str:
        codex = await self._connect()
        thread = await lookup.thread_named(codex, fragment)
        if self._leases.holding(thread.id):
            raise already_bound()
        if thread.parent_thread_id:
            raise RefusedError(
                Reason.BAD_PARAMS, "That is a sub-agent's session. Resume its parent."
            )
        if not codex.managed and thread.status.type != "notLoaded":
            raise refusal(Reason.OPEN_ELSEWHERE)
        return thread.id

    async def save_policy(self, thread_id: str, cwd: str, policy: PolicyFor) -> bool:
        codex = await self._connect()
        is_in_use = await loading.runs_for_another_client(codex, thread_id)
        if is_in_use or await codex.starts_by_itself(thread_id):
            return False
        users = await self._restrictions(cwd)
        applied = users.applied_to(policy(users.ceiling))
        await self._leases.all_let_go()
        try:
            await loading.resume(codex, thread_id, ThreadSetup(cwd, applied))
        except BaseException:
            self._leases.let_go(codex, thread_id)
            raise
        self._leases.let_go(codex, thread_id, applied)
        return True

    async def hand_back(self, chat: Binding, policy: PolicyFor) -> str:
        """An idle chat holds nothing, so this only leaves its policy with the thread."""
        codex, thread_id, is_saved = await self._connect(), str(chat.thread_id), False
        await self._leases.all_let_go()
        if await self.is_lost(thread_id):
            raise binding_lost(supervised=chat.supervised)
        with suppress(RefusedError):  # Then another Codex has it already.
            is_saved = await self.save_policy(thread_id, chat.cwd, policy)
        await self._leases.all_let_go()
        with suppress(TimeoutError):
            async with asyncio.timeout(_UNLOAD_SECONDS):
                while codex.managed and thread_id in (await codex.list_loaded(None)).data:  # noqa: ASYNC110
                    await asyncio.sleep(_UNLOAD_POLL_SECONDS)
        arguments = ["resume", thread_id, "--cd", chat.cwd]
        if chat.permissions.sandbox == "read-only" or not is_saved:
            arguments += ["--sandbox", chat.permissions.sandbox]
        return await binary.command_line(self._connection.endpoint, *arguments)

    async def is_lost(self, thread_id: str) -> bool:
        try:
            return (await (await self._connect()).read_thread(thread_id)).archived
        except CodexError as error:
            return error.thread_is_gone

    async def delete(self, thread_id: str, *, only_ours: bool = False) -> None:
        codex = await self._connect()
        if only_ours and await reconcile.has_outside_work(codex, thread_id):
            log.info("The session %s is kept: it has work done elsewhere.", thread_id)
            return
        try:
            await loading.retried_while("is closing", "active writer")(codex.delete, thread_id)
        except CodexError as error:
            if not error.thread_is_gone:
                raise

    async def descendants(self, thread_id: str, *, archived: bool = False) -> list[Summary]:
        found = await lookup.descendants(await self._connect(), thread_id, archived=archived)
        return list(map(summaries.summarize, found))

    async def rename(self, thread_id: str, name: str) -> None:
        codex = await self._connect()
        await threads.read_thread(codex, thread_id)
        await codex.rename(thread_id, name)
        await self._read_again(codex, thread_id)

    async def pin(self, thread_id: str, pinned: bool) -> None:
        codex = await self._connect()
        # To unpin one that is not pinned would take it out of a section of the user's own.
        if summaries.is_pinned(await threads.read_thread(codex, thread_id)) != pinned:
            await codex.pin(thread_id, pinned)
        await self._read_again(codex, thread_id)

    async def _read_again(self, codex: Codex, thread_id: str) -> None:
        """An old thread would otherwise wait for the next sweep."""
        if self._indexer.index.get(thread_id):
            await self._indexer.restore(await codex.read_thread(thread_id))

    async def archive(self, thread_id: str) -> None:
        codex = await self._connect()
        try:
            await codex.archive(thread_id)
        except CodexError as error:
            if error.thread_is_held:
                raise refusal(Reason.OPEN_ELSEWHERE) from error
            await threads.require_in_place(codex, thread_id)
            raise no_such_thread() if error.thread_is_gone else error from None
        await self._indexer.forget(thread_id)

    async def unarchive(self, thread_id: str) -> bool:
        try:
            thread = await (await self._connect()).unarchive(thread_id)
        except CodexError as error:
            if error.says("no archived rollout"):
                return False
            raise
        if summaries.is_source(thread):
            await self._indexer.restore(thread)
        return True

    async def steer(self, thread_id: str, text: str) -> None:
        codex = await self._connect()
        await shared_server.steer(codex, await threads.read_source(codex, thread_id), text)

    async def interrupt(self, thread_id: str) -> None:
        codex = await self._connect()
        await shared_server.interrupt(codex, await threads.read_source(codex, thread_id))

    async def enqueue(self, thread_id: str, key: str, text: str) -> None:
        await native_queue.add(await self._connect(), thread_id, key, text)

    async def queued(self, thread_id: str) -> Collection[str]:
        return await native_queue.ids_by_key(await self._connect(), thread_id)

    async def dequeue(self, thread_id: str, key: str) -> bool:
        return await native_queue.remove(await self._connect(), thread_id, key)

    async def turn_that_took(self, thread_id: str, key: str, since: float) -> str | None:
        return await native_queue.turn_that_took(await self._connect(), thread_id, key, since)

    async def _restrictions(self, cwd: str) -> Restrictions:
        """The user's configuration holds in the agent's home too, beside that home's own."""
        if (users := self._connection.default) is None:
            return set_by(await (await self._connect()).settings(cwd), cwd)
        found = Restrictions()
        if agents := self._connection.server.current:  # To make a chat starts no second Codex.
            found = set_by(await agents.settings(cwd), cwd)
        if (users.endpoint.home / "config.toml").exists():
            found &= set_by(await (await users.connect()).settings(cwd), cwd)
        return found
