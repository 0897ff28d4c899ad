"""The approvals of terminal sessions, from when the hook asks until it has its verdict."""

import asyncio
import uuid
from collections.abc import Coroutine
from sqlite3 import Connection
from typing import Any

from pilothouse.config import switches
from pilothouse.config.live import LiveConfig
from pilothouse.errors import RefusedError
from pilothouse.handlers import handler
from pilothouse.protocol.catalog import ThreadRef
from pilothouse.protocol.chat import now_ms
from pilothouse.protocol.journal import AwayChanged, RequestOpened, RequestSettled, TerminalWaits
from pilothouse.protocol.methods import operations as op
from pilothouse.protocol.refusals import only_once
from pilothouse.protocol.requests import Approval, ApprovalRequest
from pilothouse.store.database import Database
from pilothouse.store.host import away
from pilothouse.store.host.journal import Journal, record
from pilothouse.tasks import Tasks

_MOST_WAITING = 100
_VERDICTS = {"allow-once": "allow", "deny": "deny"}


class Terminals:
    def __init__(
        self,
        config: LiveConfig,
        database: Database,
        journal: Journal,
        tasks: Tasks,
        *,
        is_attended: bool,
    ) -> None:
        self._config = config
        self._database = database
        self._journal = journal
        self._tasks = tasks
        self._is_away = False
        self._is_attended = is_attended
        self._waiting: dict[str, asyncio.Future[str | None]] = {}

    def __contains__(self, request_id: str) -> bool:
        return request_id in self._waiting

    async def load(self) -> None:
        self._is_away = await self._database.run(away.get)

    @handler
    async def is_away(self, _: op.IsAway) -> bool:
        return self._is_away

    @handler
    async def set_away(self, change: op.SetAway) -> None:
        if change.away:
            switches.require(self.refusal())

        def store(sql: Connection) -> None:
            away.put(sql, change.away)
            record(sql, "", AwayChanged(change.away))

        await self._journal.commit(store, essential=not change.away)
        self._is_away = change.away
        self.reconsider()

    @property
    def takes_requests(self) -> bool:
        return self._is_listening and len(self._waiting) < _MOST_WAITING

    def refusal(self) -> RefusedError | None:
        return switches.turn_refusal(self._config.current, supervised=False)

    def attend(self, is_attended: bool) -> None:
        """A node's requests reach an operator only while a gateway has control of it."""
        self._is_attended = is_attended
        self.reconsider()

    def reconsider(self) -> None:
        """Hand every request back to its terminal, if it can no longer be answered here."""
        if not self._is_listening:
            for request_id in list(self._waiting):
                self._settle(request_id)

    async def ask(self, card: ApprovalRequest) -> str | None:
        """Give `allow`, `deny`, or None to let the terminal ask."""
        approval = Approval(uuid.uuid4().hex, card, now_ms())
        verdict = self._waiting[approval.id] = asyncio.Future[str | None]()
        self._journal.append("", RequestOpened(approval))
        try:
            return await asyncio.shield(verdict)
        finally:
            if approval.id in self._waiting:
                self._settle(approval.id)

    async def decide(self, decide: op.Decide) -> None:
        if decide.decision not in _VERDICTS:
            raise only_once()
        self._settle(decide.request_id, decide.decision, decide.by)

    def tell_later(
        self, thread: ThreadRef, place_if_waiting: Coroutine[Any, Any, str | None]
    ) -> None:
        """Tell the operator of a session that is left to wait in its own terminal."""

        async def tell() -> None:
            if (place := await place_if_waiting) and self._is_attended:
                self._journal.append("", TerminalWaits(thread.thread_id, place, thread.home_id))

        self._tasks.spawn(tell())

    @property
    def _is_listening(self) -> bool:
        return self._is_away and self._is_attended and not self.refusal()

    def _settle(self, request_id: str, decision: str = "withdrawn", by: str = "terminal") -> None:
        self._waiting.pop(request_id).set_result(_VERDICTS.get(decision))
        self._journal.append("", RequestSettled(request_id, decision, by))
