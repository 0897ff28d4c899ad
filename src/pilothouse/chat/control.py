"""The one way in which anyone has a host do something: who may, and what is recorded of it."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import Any, NamedTuple, TypeVar, cast

from pilothouse.chat.service import ChatService
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.registry import Hosts
from pilothouse.protocol import scopes
from pilothouse.protocol.audit import Audited, as_id, subject_of
from pilothouse.protocol.catalog import DEFAULT_HOME_ID, LOCAL_HOST_ID, ThreadRef
from pilothouse.protocol.chat import Branched, Chat, Released
from pilothouse.protocol.methods import operations as op
from pilothouse.protocol.methods.base import OnThread, Operation
from pilothouse.protocol.methods.moves import UnpackMove
from pilothouse.protocol.refusals import node_failed
from pilothouse.protocol.requests import ApprovalRequest, QuestionRequest
from pilothouse.store.gateway.audit import AuditLog, Record
from pilothouse.tasks import wait_for
from pilothouse.text import one_line

T = TypeVar("T")

_TITLE_SECONDS = 2


class Sender(NamedTuple):
    name: str
    scopes: Collection[str]
    device_id: str | None = None


class Control:
    """`switched_off` gives the gateway's own refusal of new work, supervised or not."""

    def __init__(
        self,
        hosts: Hosts,
        chats: ChatService,
        audit: AuditLog,
        switched_off: Callable[[bool], RefusedError | None],
    ) -> None:
        self._hosts = hosts
        self._chats = chats
        self._audit = audit
        self._switched_off = switched_off

    async def perform(self, sender: Sender, operation: Operation[T]) -> T:
        """An operation goes to the host of its chat or, if it is on none, to the one it names."""
        key = None if isinstance(operation, OnThread) else getattr(operation, "chat_key", None)
        chat = await self._chats.get(key) if key else None
        host_id = chat.host_id if chat else getattr(operation, "host_id", LOCAL_HOST_ID)
        return await self._perform(sender, host_id, operation, chat)

    async def perform_titled(
        self, sender: Sender, operation: OnThread[None], title: str | None = None
    ) -> str | None:
        """Give the thread's title in the audit log. Its host is asked only if none is given."""
        record = _record(sender, operation.host_id, operation, None)
        assert record, "It is for operations that are audited."
        record.title = title
        await self._perform(sender, operation.host_id, operation, None, record=record)
        return record.title

    async def answer(self, sender: Sender, operation: op.OnRequest) -> None:
        match (await self._chats.request(operation.request_id)).request:
            case ApprovalRequest(session_key=None, host_id=str(host_id)) as request:
                await self._perform(sender, host_id, operation, None, request)
            case request:
                chat = await self._chats.get(request.session_key or "")
                await self._perform(sender, chat.host_id, operation, chat, request)

    def require_rights(self, sender: Sender, host_id: str) -> None:
        if host_id != LOCAL_HOST_ID:
            scopes.require(
                sender.scopes, scopes.Scope.ADMIN, "Only an admin acts on another machine."
            )

    def require_supervision(self) -> None:
        if refusal := self._switched_off(True):
            raise refusal

    async def _perform(
        self,
        sender: Sender,
        host_id: str,
        operation: Operation[T],
        chat: Chat | None,
        request: ApprovalRequest | QuestionRequest | None = None,
        record: Record | None = None,
    ) -> T:
        self._hosts.runner(host_id)
        if (record := record or _record(sender, host_id, operation, chat)) is None:
            return await self._carry_out(sender, host_id, operation, chat)
        if request:
            record.subject = subject_of(request)
        if isinstance(request, ApprovalRequest):
            record.cwd = request.cwd
            record.thread_id = record.thread_id or as_id(request.thread_id)
        async with self._audit.recording(record, essential=operation.only_stops()):
            doing = self._carry_out(sender, host_id, operation, chat)
            if isinstance(operation, op.MAKES_A_CHAT):
                result = await doing
                record.session_key = key = op.key_in(result)
                await self._chats.catch_up()  # The log takes its title from the new chat.
                with suppress(RefusedError):
                    _name_home(record, (await self._chats.get(key)).source_home_id)
            elif chat:
                result = await doing
            else:
                home_id = operation.source_home_id if isinstance(operation, OnThread) else None
                result = await self._with_thread_title(doing, host_id, record, home_id)
            return result

    async def _with_thread_title(
        self, doing: Awaitable[T], host_id: str, record: Record, home_id: str | None
    ) -> T:
        """Ask while the action runs: it must not start late, and may archive the thread."""
        titling = asyncio.create_task(self._add_thread_title(host_id, record, home_id))
        try:
            result = await doing
        finally:
            await titling
        if record.action == "unarchive":
            await self._add_thread_title(host_id, record, home_id)
        return result

    async def _add_thread_title(self, host_id: str, record: Record, home_id: str | None) -> None:
        if record.thread_id and not record.title:
            with suppress(RefusedError, TimeoutError):
                asking = self._hosts.catalog(host_id).row(ThreadRef(record.thread_id, home_id))
                row = await wait_for(asking, _TITLE_SECONDS)
                record.title = row.name or PureWindowsPath(row.cwd or "").name
                _name_home(record, row.source_home_id)

    async def _carry_out(
        self, sender: Sender, host_id: str, operation: Operation[T], chat: Chat | None
    ) -> T:
        try:
            if host_id == LOCAL_HOST_ID:
                return await self._hosts.runner(host_id).perform(operation)
            return await self._carry_out_on_node(sender, host_id, operation, chat)
        finally:
            if operation.kind == "action" and not chat:
                self._hosts.acted_on(host_id)

    async def _carry_out_on_node(
        self, sender: Sender, host_id: str, operation: Operation[T], chat: Chat | None
    ) -> T:
        if operation.kind == "action":
            self.require_rights(sender, host_id)
        refusal = self._switched_off(_is_supervised(operation, chat))
        if refusal and operation.starts_work():
            raise refusal
        try:
            result = await self._hosts.runner(host_id).perform(operation)
        except RefusedError as error:
            if error.reason != Reason.NOT_FOUND or not isinstance(
                operation, op.Delete | op.DiscardChat
            ):
                raise
            await self._chats.forget(operation.chat_key)  # Its node has lost its state.
            return cast(T, None)
        if operation.kind != "answer":  # That must not wait behind a backlog.
            await self._chats.catch_up_with(host_id)
        await self._check(result, host_id, operation, chat)
        return result

    async def _check(
        self, result: object, host_id: str, operation: Operation[Any], chat: Chat | None
    ) -> None:
        """Put what we know in place of what a node says."""
        if isinstance(result, Released) and chat:
            result.host_label = chat.host_label
        if isinstance(operation, op.MAKES_A_CHAT | UnpackMove):
            if await self._chats.host_of(key := op.key_in(result)) != host_id:
                raise node_failed("named a chat that has not arrived here as its own")
            if isinstance(result, Branched):
                result.cwd = (await self._chats.get(key)).cwd


def _is_supervised(operation: Operation[Any], chat: Chat | None) -> bool:
    if isinstance(operation, op.Create):
        return operation.supervised
    return isinstance(operation, op.Branch | op.SendReply) or bool(chat and chat.model_locked)


def _record(
    sender: Sender, host_id: str, operation: Operation[Any], chat: Chat | None
) -> Record | None:
    audited = operation.audited()
    if isinstance(operation, op.Send | op.ResumeQueue) and chat and chat.handed_back:
        audited = Audited("takeback")
    if audited is None:
        return None
    record = Record(
        sender.name, audited.action, host_id, audited.thread_id, detail=audited.detail or None
    )
    record.device_id = sender.device_id
    if isinstance(operation, OnThread):
        record.thread_id = as_id(operation.thread_id)
        _name_home(record, operation.source_home_id)
    elif chat:
        record.place_in(chat)
    return record


def _name_home(record: Record, home_id: str | None) -> None:
    place = f"in the Codex home {one_line(home_id or '')[:64]}"
    if home_id not in (None, DEFAULT_HOME_ID) and not (record.detail or "").endswith(place):
        record.detail = ", ".join(filter(None, [record.detail, place]))
