"""The approvals of terminal sessions, from when the hook asks until it has its verdict."""

import asyncio
import uuid
from contextlib import suppress
from pathlib import PurePath
from sqlite3 import Connection
from typing import NamedTuple

from pilothouse.agents.codex.hook import request
from pilothouse.agents.codex.hook.status import hook_status
from pilothouse.config import switches
from pilothouse.errors import PilothouseError, Reason, RefusedError
from pilothouse.host.catalog import CodexCatalog
from pilothouse.protocol.catalog import ThreadRef
from pilothouse.protocol.chat import now_ms
from pilothouse.protocol.journal import AwayChanged, RequestOpened, RequestSettled, TerminalWaits
from pilothouse.protocol.refusals import no_longer_waiting
from pilothouse.protocol.requests import Approval, ApprovalRequest, Decision, HookStatus
from pilothouse.runner.context import Harness
from pilothouse.store.host import away
from pilothouse.store.host.journal import record

_MOST_WAITING = 100
_NOTIFY_AFTER_SECONDS = 3  # Someone who is at the desk has answered by then, or is about to.


class _Ruling(NamedTuple):
    decision: str
    by: str


_WITHDRAWN = _Ruling("withdrawn", "terminal")
_VERDICTS = {"allow-once": "allow", "deny": "deny"}


class Terminals:
    def __init__(self, harness: Harness, catalog: CodexCatalog) -> None:
        self.is_away = False
        self._harness = harness
        self._catalog = catalog
        self._is_attended = not harness.is_node
        self._waiting: dict[str, asyncio.Future[str | None]] = {}

    def __contains__(self, request_id: str) -> bool:
        return request_id in self._waiting

    async def load(self) -> None:
        self.is_away = await self._harness.database.run(away.get)

    async def set_away(self, is_away: bool) -> None:
        if is_away:
            switches.require(self._refusal())

        def store(sql: Connection) -> None:
            away.put(sql, is_away)
            record(sql, "", AwayChanged(is_away))

        await self._harness.journal.commit(store, essential=not is_away)
        self.is_away = is_away
        self.reconsider()

    async def check_hook(self) -> HookStatus:
        harness = self._harness
        if refusal := self._refusal():
            return HookStatus("off", str(refusal))
        try:
            return await hook_status(harness.state, harness.config.current, harness.supervision)
        except PilothouseError as error:  # Codex skips a hooks.json that we cannot read.
            return HookStatus("off", str(error))

    def attend(self, is_attended: bool) -> None:
        """A node's requests reach an operator only while a gateway has control of it."""
        self._is_attended = is_attended
        self.reconsider()

    def reconsider(self) -> None:
        """Hand every request back to its terminal, if it can no longer be answered here."""
        if not self._takes_requests:
            for request_id in list(self._waiting):
                self._settle(request_id, _WITHDRAWN)

    async def judge(self, raw: bytes) -> str | None:
        harness, asked = self._harness, request.parse(raw)
        connections = harness.supervision, harness.ordinary
        if asked is None or any(each.leases.holds(asked.session_id) for each in connections):
            return None
        thread_id, activity = asked.session_id, self._catalog.activity
        card = request.card(asked, self._catalog.host_id, self._catalog.label)
        activity.set_waiting(thread_id, True)
        if card and self._takes_requests and len(self._waiting) < _MOST_WAITING:
            verdict = await self._put_to_operator(card)
            activity.set_waiting(thread_id, verdict is None)
            return verdict
        if self._is_attended:
            harness.tasks.spawn(self._tell_if_still_waiting(thread_id, asked.cwd))
        return None

    def decide(self, request_id: str, decision: Decision, by: str) -> None:
        if request_id not in self._waiting:
            raise no_longer_waiting()
        if decision not in _VERDICTS:
            raise RefusedError(
                Reason.BAD_PARAMS, "This request can only be allowed once or denied."
            )
        self._settle(request_id, _Ruling(decision, by))

    @property
    def _takes_requests(self) -> bool:
        return self.is_away and self._is_attended and not self._refusal()

    def _refusal(self) -> RefusedError | None:
        return switches.turn_refusal(self._harness.config.current, supervised=False)

    async def _put_to_operator(self, card: ApprovalRequest) -> str | None:
        approval = Approval(uuid.uuid4().hex, card, now_ms())
        verdict = self._waiting[approval.id] = asyncio.Future[str | None]()
        self._harness.journal.append("", RequestOpened(approval))
        try:
            return await asyncio.shield(verdict)
        finally:
            if approval.id in self._waiting:
                self._settle(approval.id, _WITHDRAWN)

    def _settle(self, request_id: str, ruling: _Ruling) -> None:
        self._waiting.pop(request_id).set_result(_VERDICTS.get(ruling.decision))
        self._harness.journal.append("", RequestSettled(request_id, *ruling))

    async def _tell_if_still_waiting(self, thread_id: str, cwd: str) -> None:
        since = self._catalog.activity.waiting_since(thread_id)
        await asyncio.sleep(_NOTIFY_AFTER_SECONDS)
        place = PurePath(cwd).name
        with suppress(RefusedError):  # It may be a thread that the catalog does not list.
            place = (await self._catalog.run_state(ThreadRef(thread_id))).place
        if self._catalog.activity.waiting_since(thread_id) == since:
            self._harness.journal.append("", TerminalWaits(thread_id, place))
