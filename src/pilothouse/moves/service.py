"""A move from its preview to its branch. The gateway keeps nothing of it but the audit log."""

import asyncio
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from pilothouse.catalog.marks import MarkStore
from pilothouse.chat.control import Control, Sender
from pilothouse.chat.service import ChatService
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.registry import Hosts
from pilothouse.moves.relay import relay
from pilothouse.protocol.audit import as_id
from pilothouse.protocol.catalog import DEFAULT_HOME_ID, MovedFrom
from pilothouse.protocol.chat import Branched, Chat
from pilothouse.protocol.methods import moves as m
from pilothouse.protocol.methods.base import Operation
from pilothouse.protocol.moves import (
    NEWEST_COMMITS,
    Departure,
    Landing,
    MovePreview,
    MoveProgress,
    Parcel,
)
from pilothouse.store.gateway.audit import AuditLog, Record
from pilothouse.store.gateway.marks import Place
from pilothouse.tasks import wait_for
from pilothouse.text import counted, one_line

T = TypeVar("T")

_PROGRESS_EVERY_SECONDS = 0.25
_DROP_SECONDS = 2
_BETWEEN_ASKINGS_SECONDS = 0.1  # A host waits before it answers, but a faulty one need not.


class _Source(NamedTuple):
    host_id: str
    start: m.Start
    chat: Chat | None


@dataclass(frozen=True)
class Moves:
    hosts: Hosts
    chats: ChatService
    control: Control
    marks: MarkStore
    audit: AuditLog

    async def preview(self, sender: Sender, asked: m.PreviewMove) -> MovePreview:
        source = await self._source(asked)
        departure, landing = await self._plan(sender, source, asked)
        return _preview(source.start, departure, landing, self.hosts.label(asked.to_host_id))

    async def move(
        self, sender: Sender, asked: m.PreviewMove, tell: Callable[[MoveProgress], None]
    ) -> Branched:
        source, move_id = await self._source(asked), uuid.uuid4().hex
        record = Record(sender.name, "move-session", source.host_id, as_id(asked.thread_id))
        record.detail = f"on {self.hosts.label(asked.to_host_id)}"
        record.device_id = sender.device_id
        if source.chat:
            record.place_in(source.chat)
        async with self.audit.recording(record):
            departure, landing = await self._plan(sender, source, asked)
            record.title = record.title or one_line(departure.title)
            name = source.start.chat_key or departure.thread_id
            progress = MoveProgress(name, asked.to_host_id, "packing")
            try:
                with _before_anything_is_made():
                    parcel = await self._deliver(sender, move_id, source, landing, progress, tell)
                progress.stage = "unpacking"
                tell(progress)
                terms = m.Terms(landing.cwd, asked.provider, asked.model)
                moved_from = await self._introduce(source, parcel.departure)
                unpack = m.UnpackMove(move_id, parcel, terms, moved_from, host_id=asked.to_host_id)
                return await self._see_through(sender, unpack)
            finally:
                ends = source.host_id, asked.to_host_id
                await asyncio.gather(*(self._drop(move_id, host_id) for host_id in ends))

    async def _drop(self, move_id: str, host_id: str) -> None:
        """A node that does not answer drops it when it hears this, or when its link ends."""
        with suppress(RefusedError, TimeoutError):
            await wait_for(self.hosts.runner(host_id).perform(m.DropParcel(move_id)), _DROP_SECONDS)

    async def _source(self, asked: m.PreviewMove) -> _Source:
        start = m.Start(asked.history or "full")
        if asked.thread_id and not asked.session_key:
            start.thread_id, start.home_id = asked.thread_id.strip().lower(), asked.source_home_id
            start.at_turn = asked.at_turn and asked.at_turn.strip().lower()
            return _Source(asked.host_id, start, None)
        if not asked.session_key or asked.thread_id:
            raise RefusedError(Reason.BAD_PARAMS, "Give either `threadId` or `sessionKey`.")
        chat = await self.chats.get(asked.session_key)
        start.chat_key = chat.key
        start.before_message_id, start.before_turn_id = await self.chats.cut(
            chat, asked.before_run_id
        )
        return _Source(chat.host_id, start, chat)

    async def _plan(
        self, sender: Sender, source: _Source, asked: m.PreviewMove
    ) -> tuple[Departure, Landing]:
        if source.host_id == asked.to_host_id:
            raise RefusedError(Reason.BAD_PARAMS, "It is on that machine already. Name another.")
        for host_id in (source.host_id, asked.to_host_id):
            self.control.require_rights(sender, host_id)
            self.hosts.runner(host_id)
        self.control.require_supervision()
        with _before_anything_is_made():
            describe = m.DescribeMove(source.start, host_id=source.host_id)
            departure = await self.control.perform(sender, describe)
            terms = m.Terms(asked.cwd, asked.provider, asked.model)
            plan = m.PlanMove(departure, terms, host_id=asked.to_host_id)
            return departure, await self.control.perform(sender, plan)

    async def _deliver(
        self,
        sender: Sender,
        move_id: str,
        source: _Source,
        landing: Landing,
        progress: MoveProgress,
        tell: Callable[[MoveProgress], None],
    ) -> Parcel:
        told_at = 0.0

        def on_sent(sent: int) -> None:
            nonlocal told_at
            progress.sent = sent
            if time.monotonic() > told_at + _PROGRESS_EVERY_SECONDS:
                told_at = time.monotonic()
                tell(progress)

        tell(progress)
        pack = m.PackMove(move_id, source.start, landing.known_commits, host_id=source.host_id)
        parcel = await self._see_through(sender, pack)
        expect = m.ExpectParcel(move_id, parcel, landing.cwd, host_id=progress.to_host_id)
        await self.control.perform(sender, expect)
        progress.stage, progress.total = "sending", parcel.bytes
        here, there = map(self.hosts.runner, (source.host_id, progress.to_host_id))
        await relay(move_id, parcel, here, there, on_sent)
        return parcel

    async def _introduce(self, source: _Source, departure: Departure) -> MovedFrom:
        """Say where it comes from, and give it the name that only the gateway knows."""
        moved_from = MovedFrom(source.host_id, self.hosts.label(source.host_id))
        if source.chat:
            moved_from.session_key = source.chat.key
            departure.title, departure.prompt_title = await self.chats.titles(source.chat.key)
            return moved_from
        moved_from.thread_id = source.start.thread_id
        moved_from.source_home_id = (
            None if departure.home_id == DEFAULT_HOME_ID else departure.home_id
        )
        place = Place.of_thread(source.host_id, departure.home_id, departure.thread_id)
        if name := self.marks.of(place).name:
            departure.title, departure.prompt_title = name, None
        return moved_from

    async def _see_through(self, sender: Sender, operation: Operation[T]) -> T:
        while True:
            try:
                return await self.control.perform(sender, operation)
            except RefusedError as error:
                if error.reason != Reason.STILL_RUNNING:
                    raise
            await asyncio.sleep(_BETWEEN_ASKINGS_SECONDS)


@contextmanager
def _before_anything_is_made() -> Iterator[None]:
    try:
        yield
    except RefusedError as error:
        if not error.details.get("mayHaveHappened"):
            raise
        words = "One of the machines stopped answering, so nothing was moved. Try again."
        raise RefusedError(error.reason, words) from error


def _preview(start: m.Start, departure: Departure, landing: Landing, label: str) -> MovePreview:
    history = "All of the history"
    if start.at_turn or start.before_message_id or not departure.is_full:
        history += ", though the branch starts from only a part of it"
    stays = [*departure.omissions, *departure.staying, "Logins and running commands stay behind."]
    preview = MovePreview(
        label, one_line(landing.cwd), departure.history.bytes, [history], list(map(one_line, stays))
    )
    if code := departure.code:
        preview.project, preview.changed_files = code.project, code.changed_files
        preview.commits = len({*code.commits[:NEWEST_COMMITS]} - {*landing.known_commits})
        if preview.commits:
            at_least = "At least " * (preview.commits == NEWEST_COMMITS)
            preview.travels.append(
                f"{at_least}{counted(preview.commits, 'commit')} that {label} lacks"
            )
        if code.changed_files:
            preview.travels.append(f"Uncommitted changes in {counted(code.changed_files, 'file')}")
    return preview
