"""What only an OpenClaw node needs: its transcripts, its sessions of Claude Code, and polling."""

import asyncio
import itertools
import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from pilothouse.agents.codex.appserver import native
from pilothouse.agents.codex.home import items
from pilothouse.agents.home import TURNS_PER_PAGE, SortOrder, Turns
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.interfaces import ListQuery, ReadQuery, RemoteMachine, RowPage
from pilothouse.host.transcript import Transcripts
from pilothouse.node.gateway import rows
from pilothouse.node.gateway.merging import Lister
from pilothouse.protocol import node_catalog, node_claude
from pilothouse.protocol.catalog import (
    CATALOG_ID,
    CLAUDE_HOME_ID,
    Row,
    ThreadRef,
    Transcript,
)
from pilothouse.protocol.ids import is_whole
from pilothouse.protocol.nodes import ClaudeCommand, Command
from pilothouse.protocol.refusals import bad_cursor, no_such_thread, node_failed
from pilothouse.text import one_line

_POLL_SECONDS = 1.5
_DEEP_POLL_EVERY = 16  # Which is within 30 s.


@dataclass
class OpenClawNode:
    machine: RemoteMachine
    transcripts: Transcripts

    @property
    def lists_claude(self) -> bool:
        """Our own nodes offer that command too, but have a better one."""
        commands = self.machine.commands
        return ClaudeCommand.LIST in commands and Command.LIST_V2 not in commands

    async def claude_rows(self, query: ListQuery) -> RowPage:
        if query.running or query.pinned:  # It tells of neither.
            return RowPage([])
        params = node_claude.ListParams(query.limit, query.cursor)
        params.search_term = one_line(query.search or "") or None
        page = await self.machine.invoke(ClaudeCommand.LIST, params, node_claude.Sessions)
        return RowPage(rows.wanted(list(map(_row, page.sessions)), query), page.next_cursor)

    async def claude_row(self, thread: ThreadRef) -> Row | None:
        """Give None for what may be a thread of Codex."""
        is_surely_claudes = thread.home_id == CLAUDE_HOME_ID or (
            self.lists_claude and Command.LIST not in self.machine.commands
        )
        if is_surely_claudes:
            return await self._claude_row(thread.thread_id)
        if self.lists_claude:
            with suppress(RefusedError):
                return await self._claude_row(thread.thread_id)
        return None

    async def read(self, query: ReadQuery) -> Transcript:
        thread_id, machine = query.thread.thread_id, self.machine
        row = await self.claude_row(query.thread)
        turns = self._claude_turns if row else self._codex_turns

        async def fetch(cursor: str | None, order: SortOrder) -> Turns:
            if order != "desc":
                raise bad_cursor()
            return await turns(thread_id, cursor)

        page = await self.transcripts.read(fetch, query)
        transcript = Transcript(machine.host_id, machine.label, thread_id, *page[:3])
        transcript.match_id = page.match_id
        transcript.catalog_id = "claude" if row else CATALOG_ID
        return transcript

    async def poll(self, lister: Lister, changed: Callable[[], None]) -> None:
        """It does not tell of changes."""
        seen: object = None
        for turn in itertools.count(1):
            if Command.FOLLOW in self.machine.commands:
                return
            await asyncio.sleep(_POLL_SECONDS)
            try:
                found: object = (await lister(ListQuery(limit=100, catalog_id=None))).rows
            except RefusedError as error:
                found = error.reason
            # Older rows are not polled. Now and then, clients are told to look at theirs again.
            if found != seen or turn % _DEEP_POLL_EVERY == 0:
                seen = found
                changed()

    async def _claude_row(self, thread_id: str) -> Row:
        params = node_claude.ListParams(search_term=thread_id)  # Its search takes in the ids.
        page = await self.machine.invoke(ClaudeCommand.LIST, params, node_claude.Sessions)
        for row in (_row(each) for each in page.sessions if each.thread_id == thread_id):
            if is_whole(thread_id):  # Any other could be taken for an option.
                entering = f"cd {shlex.quote(one_line(row.cwd))} && " if row.cwd else ""
                row.resume_command = f"{entering}claude --resume {thread_id}"
            return row
        raise no_such_thread()

    async def _claude_turns(self, thread_id: str, cursor: str | None) -> Turns:
        from pilothouse.agents.claude import relayed  # Most gateways never need it.

        params = node_claude.ReadParams(thread_id, node_claude.MOST_ENTRIES, cursor)
        page = await self.machine.invoke(ClaudeCommand.READ, params, node_claude.Entries)
        if page.thread_id != thread_id:
            raise node_failed("sent another session than was asked for")
        return relayed.turns_of(page)

    async def _codex_turns(self, thread_id: str, cursor: str | None) -> Turns:
        async def fetch(limit: int) -> Turns:
            params = node_catalog.ThreadParams(thread_id, limit, cursor)
            page = await self.machine.invoke(Command.TURNS, params, native.Page[native.Turn])
            return items.turns_of(page)

        try:
            return await fetch(TURNS_PER_PAGE)
        except RefusedError as error:
            may_be_size = error.reason in (Reason.NODE_INVOKE_FAILED, Reason.PAGE_TOO_LARGE)
            if not may_be_size or error.details.get("timedOut"):
                raise
        return await fetch(1)  # It does not say when a page was only too large.


def _row(sent: node_claude.Session) -> Row:
    def seconds(milliseconds: float | None) -> float | None:
        return milliseconds and milliseconds / 1000

    row = node_catalog.NodeRow(sent.thread_id, "notLoaded", False, sent.name, cwd=sent.cwd)
    row.created_at, row.updated_at = seconds(sent.created_at), seconds(sent.updated_at)
    row.recency_at, row.source_home_id = seconds(sent.recency_at), CLAUDE_HOME_ID
    row.source, row.model_provider = sent.source, sent.model_provider
    row.cli_version, row.git_branch = sent.cli_version, sent.git_branch
    return rows.checked(row)
