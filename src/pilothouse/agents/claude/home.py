"""Claude Code's folder as a home that can only be read."""

import asyncio
import shlex
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import islice
from pathlib import Path

from pilothouse.agents.claude import files, sub_agents, summaries
from pilothouse.agents.claude.indexer import Indexer
from pilothouse.agents.claude.processes import Process
from pilothouse.agents.claude.records import ClaudeRecords
from pilothouse.agents.claude.speech import Status
from pilothouse.agents.claude.summaries import Stored
from pilothouse.agents.claude.thread import ClaudeThread, unreadable
from pilothouse.agents.home import Listed, Listing, Selection, StoredTurn, newest_first
from pilothouse.agents.index import Summary
from pilothouse.agents.records import ThreadFile
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import (
    AGENTS,
    CLAUDE_HOME_ID,
    Activity,
    Cause,
    Ending,
    EndState,
    SubAgent,
)
from pilothouse.protocol.ids import has_part
from pilothouse.tasks import Tasks

_PATIENCE_SECONDS = 4  # Then a list gives what it has, and says that it is still indexing.
_LONG_PATIENCE_SECONDS = 20
_ENDINGS: dict[Status, EndState] = {"completed": "finished", "failed": "failed"}
_UUID_VERSION = 14


class ClaudeHome:
    id, label = CLAUDE_HOME_ID, AGENTS["claude"]
    is_up = True

    def __init__(self, folder: Path, tasks: Tasks, *, is_usual: bool) -> None:
        self.folder = folder
        self._indexer = Indexer(folder, tasks)
        self.index = self._indexer.index
        self._is_usual = is_usual
        self._unlisted: dict[str, ThreadFile] = {}

    def following(self) -> AbstractContextManager[None]:
        """Whoever follows it asks for its revision, and that looks at the files."""
        return nullcontext()

    async def revision(self) -> object:
        await self._indexer.freshen(_PATIENCE_SECONDS)
        return self.index.revision, self._indexer.processes

    async def select(self, selection: Selection) -> Listing:
        await self._indexer.freshen(_PATIENCE_SECONDS, now=selection.below is None)
        as_of = selection.as_of or time.time()
        matches = (
            (position, listed)
            for position, summary in self.index.walk(selection.below, as_of, selection.needle)
            if selection.keep(summary)
            and ((listed := self.as_known(summary)).activity == "running" or not selection.running)
        )
        found, limit = list(islice(matches, selection.limit + 1)), selection.limit
        return Listing(found[:limit], len(found) > limit, self._indexer.is_whole, as_of)

    async def summaries(self) -> list[Summary]:
        await self._indexer.freshen(_PATIENCE_SECONDS)
        return [summary for _, summary in self.index.walk()]

    async def records(self) -> ClaudeRecords:
        return ClaudeRecords(self.folder)

    def as_known(self, summary: Summary) -> Listed:
        stored = self._indexer.stored.get(summary.id)
        return self._listed(stored) if stored else Listed(summary)

    async def resolve(self, matches: Callable[[str], bool]) -> set[str]:
        await self._indexer.freshen(_LONG_PATIENCE_SECONDS, now=True)
        return set(filter(matches, self.index.ids()))

    async def has(self, thread_id: str) -> bool:
        """Every read of a Codex thread asks this, and their ids are of another version."""
        may_be_new = thread_id[_UUID_VERSION : _UUID_VERSION + 1] != "7"
        return thread_id in self._indexer.stored or (
            may_be_new and bool(await self._file(thread_id))
        )

    async def listed(self, thread_id: str) -> Listed:
        return self._listed(await self._stored(thread_id))

    async def thread(
        self, thread_id: str, *, or_archived: bool = False, read_ahead: bool = False
    ) -> ClaudeThread:
        stored = await self._stored(thread_id)
        return ClaudeThread(stored, self._listed(stored).activity == "running")

    async def sub_agents(self, thread_id: str) -> list[SubAgent]:
        stored = await self._stored(thread_id)
        is_open = self._process_of(stored) is not None
        return await asyncio.to_thread(sub_agents.below, stored, is_open=is_open)

    async def outline(self, thread_id: str, per_page: int) -> AsyncIterator[StoredTurn]:
        thread = await self.thread(thread_id)
        async for turn in newest_first(partial(thread.turns, limit=per_page, with_speech=False)):
            yield turn

    async def why(self, fragment: str) -> tuple[str, Cause]:
        await self._indexer.freshen(_LONG_PATIENCE_SECONDS, now=True)
        for thread_id, stored in self._indexer.stored.items():
            if has_part(thread_id, fragment):
                return thread_id, "listed" if stored.is_listed else "empty"
        if sub_agent := next((i for i in await self._scan() if has_part(i, fragment)), None):
            return sub_agent, "sourceKind"
        return fragment, "unknown"

    def resume_command(self, summary: Summary) -> str | None:
        if summary.source == "subAgent":
            return None
        where = "" if self._is_usual else f"CLAUDE_CONFIG_DIR={shlex.quote(str(self.folder))} "
        entering = f"cd {shlex.quote(summary.cwd)} && " if summary.cwd else ""
        return f"{entering}{where}claude --resume {summary.id}"

    def _process_of(self, stored: Stored) -> Process | None:
        return (self._indexer.processes or {}).get(stored.parent_id or stored.summary.id)

    def _listed(self, stored: Stored) -> Listed:
        process, is_unfinished = self._process_of(stored), stored.status == "inProgress"
        activity: Activity | None = "unfinished" if is_unfinished else None
        if process and stored.parent_id:
            activity = "running" if is_unfinished else None
        elif process:
            is_at_work = process.is_at_work if process.status else is_unfinished
            activity = "running" if is_at_work else "open"
        ending = Ending(_ENDINGS.get(stored.status, "stopped"), stored.ended_ms, stored.reply)
        if is_unfinished and self._indexer.processes is None:  # It may well be running.
            return Listed(stored.summary, is_hidden=True, is_source=stored.is_listed)
        waits = process is not None and process.is_asking and not stored.parent_id
        return Listed(stored.summary, activity, waits, ending=ending, is_source=stored.is_listed)

    async def _stored(self, thread_id: str) -> Stored:
        """Give it as it is now."""
        await self._indexer.freshen(_PATIENCE_SECONDS)
        if (file := await self._file(thread_id)) is None:
            raise RefusedError(
                Reason.NOT_FOUND,
                "Claude Code has no such session here. It deletes those that are over 30 days "
                "old. See `pilothouse sessions`.",
            )
        if (known := self._indexer.stored.get(thread_id)) and known.file == file:
            return known
        try:
            stored = await asyncio.to_thread(summaries.read, file)
        except OSError as error:
            raise unreadable(error) from error
        if known:
            self._indexer.put(stored)
        return stored

    async def _file(self, thread_id: str) -> ThreadFile | None:
        stored = self._indexer.stored.get(thread_id)
        known = stored.file if stored else self._unlisted.get(thread_id)
        if file := known and files.as_now(thread_id, known.path):
            return file
        return (await self._scan()).get(thread_id)

    async def _scan(self) -> dict[str, ThreadFile]:
        """Find every file, those of sub-agents too."""
        try:
            every = await asyncio.to_thread(files.scan, self.folder, with_sub_agents=True)
        except OSError:
            return {}
        self._unlisted = {
            id_: each for id_, each in every.items() if id_ not in self._indexer.stored
        }
        return every
