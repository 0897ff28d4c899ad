"""A Codex home's part in a move: its threads' histories leave, and others arrive as copies."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from pilothouse.agents.codex.appserver import binary
from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.driver import providers
from pilothouse.agents.codex.home import threads
from pilothouse.agents.codex.rollouts import copies
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.moves import StoredHistory


@dataclass(frozen=True)
class CodexHistories:
    connect: Callable[[], Awaitable[Codex]]
    delete_thread: Callable[[str], Awaitable[None]]

    async def describe(self, thread_id: str, cwd: str) -> StoredHistory:
        codex = await self._with_files()
        thread = await threads.read_thread(codex, thread_id)
        route = providers.own(providers.of(thread), await providers.default(codex, cwd))
        stretches = await self._stretches(thread_id)
        written_by = (binary.version_in(each.version) or "0" for each in stretches)
        # A branch at home would have had no newer Codex than this machine's.
        version = min(max(written_by, key=binary.numbers), codex.version, key=binary.numbers)
        size = sum(each.end for each in stretches)
        return StoredHistory(route.provider, thread.model or route.model, version, size)

    async def pack(self, thread_id: str, target: Path) -> int:
        return await asyncio.to_thread(copies.pack, await self._stretches(thread_id), target)

    async def require_readable(self, history: StoredHistory) -> None:
        ours, needed = (await self._with_files()).version, binary.version_in(history.version)
        if needed and binary.numbers(ours)[:2] < binary.numbers(needed)[:2]:
            raise RefusedError(
                Reason.CODEX_TOO_OLD,
                f"This session needs Codex {needed}, and the Codex here is {ours}, which could "
                "drop parts of it. Upgrade Codex here.",
            )

    async def unpack(self, packed: Path, history: StoredHistory, copy_id: str, cwd: str) -> None:
        home = (await self._with_files()).home
        await asyncio.to_thread(copies.unpack, packed, history.bytes, home, copy_id, cwd)

    async def delete(self, copy_id: str) -> None:
        await self.delete_thread(copy_id)
        await asyncio.to_thread(copies.delete, (await self.connect()).home, copy_id)

    async def _stretches(self, thread_id: str) -> list[copies.Stretch]:
        codex = await self._with_files()
        path = (await threads.read_thread(codex, thread_id)).path or ""
        try:
            return await asyncio.to_thread(copies.stretches, str(codex.home), path)
        except OSError as error:
            words = f"This session's files cannot be read: {error}. Put them back, and try again."
            raise RefusedError(Reason.TRANSCRIPT_UNREADABLE, words) from error

    async def _with_files(self) -> Codex:
        if not (codex := await self.connect()).home.is_dir():
            raise RefusedError(
                Reason.MOVE_FAILED,
                "A move needs Codex's files, and this App Server has them on another machine. Add "
                "that machine with `pilothouse nodes invite`.",
            )
        return codex
