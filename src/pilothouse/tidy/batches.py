"""Carrying out batches, and undoing them.

A step is stored as unsure before its host is asked. So wherever the gateway is killed, an undo
knows every session that may have been changed.
"""

import asyncio
import secrets
import time
from collections import defaultdict
from collections.abc import Callable
from sqlite3 import Connection

from msgspec.structs import replace

from pilothouse.chat.control import Control, Sender
from pilothouse.chat.service import ChatService
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Chat, now_ms
from pilothouse.protocol.methods.operations import Archive, Unarchive
from pilothouse.protocol.refusals import needs_confirmation
from pilothouse.protocol.tidy import Batch, BatchAction, Place, Step, Stored
from pilothouse.store.database import Database
from pilothouse.store.gateway import batches
from pilothouse.store.gateway.audit import AuditLog, Record
from pilothouse.tasks import Tasks
from pilothouse.tidy import chat_steps

MOST_PREVIEWS = 20

_TELL_EVERY_SECONDS = 0.2
_SILENCES = (Reason.APP_SERVER_UNAVAILABLE, Reason.NODE_INVOKE_FAILED, Reason.NODE_OFFLINE)


class Batches:
    def __init__(
        self,
        control: Control,
        chats: ChatService,
        audit: AuditLog,
        database: Database,
        publish: Callable[[str, object], None],
        require_catalog: Callable[[], None],
        tasks: Tasks,
    ) -> None:
        self._control = control
        self._chats = chats
        self._audit = audit
        self._database = database
        self._publish = publish
        self._require_catalog = require_catalog
        self._tasks = tasks
        self._previews: dict[str, Batch] = {}
        self._running: dict[str, asyncio.Task[None]] = {}
        self._stopping: set[str] = set()
        self._starting = asyncio.Lock()
        self._quiet_until = 0.0

    def preview(self, sender: Sender, action: BatchAction, steps: list[Step]) -> Batch:
        batch = _new(sender, action, steps)
        self._previews[batch.id] = batch
        if len(self._previews) > MOST_PREVIEWS:
            del self._previews[next(iter(self._previews))]
        return batch

    async def start(self, sender: Sender, batch_id: str, *, confirmed: bool) -> Batch:
        async with self._starting:
            if batch := self._previews.get(batch_id):
                await self._start(sender, batch, confirmed)
                self._previews.pop(batch_id, None)
        return await self.get(batch_id)

    async def stop(self, batch_id: str) -> Batch:
        if running := self._running.get(batch_id):
            self._stopping.add(batch_id)
            await asyncio.wait([running])
        return await self.get(batch_id)

    async def undo(self, sender: Sender, batch_id: str, *, confirmed: bool) -> Batch:
        batch = await self.stop(batch_id)
        if not batch.can_undo:
            raise RefusedError(Reason.NOT_FOUND, "Nothing of that is left to undo.")
        steps = [
            Step(step.session, "waiting", descendants=step.descendants, revision=step.revision)
            for step in batch.steps
            if step.state in ("done", "unsure")
        ]
        undoing = _new(sender, "restore" if batch.action == "archive" else "archive", steps)
        undoing.undoes = batch.id
        await self._start(sender, undoing, confirmed)
        return await self.get(undoing.id)

    async def get(self, batch_id: str) -> Batch:
        def read(sql: Connection) -> Batch | None:
            batch = batches.get(sql, batch_id)
            return batch and replace(batch, steps=batches.steps(sql, batch_id))

        running = set(self._running)
        if batch := await self._database.run(read):
            return _as_now(batch, running)
        raise RefusedError(
            Reason.NOT_FOUND,
            "There is no such batch. A preview is lost when the gateway restarts: make another.",
        )

    async def newest(self, limit: int) -> list[Batch]:
        running = set(self._running)
        found = await self._database.run(lambda sql: batches.newest(sql, limit))
        return [_as_now(batch, running) for batch in found]

    async def archive_thread(self, sender: Sender, archive: Archive) -> None:
        session = _session_of(archive)
        session.name = await self._control.perform_titled(sender, archive)
        await self._note(sender, session)

    async def restore_thread(self, sender: Sender, unarchive: Unarchive) -> None:
        await self._control.perform(sender, unarchive)
        await self._note_restored(_session_of(unarchive))

    async def set_chat(self, sender: Sender, key: str, *, archived: bool) -> None:
        if (chat := await self._chats.get(key)).hidden == archived:
            return
        await self._hide(sender, chat, archived)
        session = Stored(host_id=chat.host_id, session_key=key, name=chat.display_name, bytes=0)
        await (self._note(sender, session) if archived else self._note_restored(session))

    async def _note(self, sender: Sender, archived: Stored) -> None:
        """A single archive is a batch of one, so that it is listed and undone as any other."""
        batch = _new(sender, "archive", [Step(archived, "done")])
        await self._database.run(lambda sql: batches.add(sql, batch))
        await self._tell(batch.id)

    async def _note_restored(self, place: Place) -> None:
        for batch_id in await self._database.run(lambda sql: batches.supersede(sql, place)):
            await self._tell(batch_id)

    async def _start(self, sender: Sender, batch: Batch, confirmed: bool) -> None:
        if any(step.session.thread_id and step.state == "waiting" for step in batch.steps):
            self._require_catalog()
            if batch.action == "archive" and not confirmed:
                raise needs_confirmation()
        batch.at_ms, batch.by = now_ms(), sender.name
        await self._database.run(lambda sql: batches.add(sql, batch))
        self._running[batch.id] = self._tasks.spawn(self._run(sender, batch))

    async def _run(self, sender: Sender, batch: Batch) -> None:
        """Each home takes one session at a time, and none waits for another."""
        lanes = defaultdict[object, list[Step]](list)
        for step in batch.steps:
            if step.state == "waiting":
                at = step.session
                lanes[at.thread_id and (at.host_id, at.source_home_id)].append(step)
        try:
            await self._tell(batch.id)
            async with asyncio.TaskGroup() as group:
                for steps in lanes.values():
                    group.create_task(self._run_lane(sender, batch, steps))
        except* RefusedError:
            pass  # Nothing more can be stored, so nothing more is done. The database says why.
        finally:
            del self._running[batch.id]
            self._stopping.discard(batch.id)
        await self._tell(batch.id)

    async def _run_lane(self, sender: Sender, batch: Batch, steps: list[Step]) -> None:
        async def store(*changed: Step, durable: bool = False) -> None:
            await self._database.run(
                lambda sql: batches.put_steps(sql, batch.id, changed), durable=durable
            )

        for number, step in enumerate(steps, 1):
            if batch.id in self._stopping:
                return
            step.state = "unsure"
            await store(step, durable=True)
            error = await self._take(sender, batch.action, step)
            await store(step)
            if error and error.reason in _SILENCES:  # Each of the rest would wait as long.
                untried = RefusedError(
                    error.reason, "Its machine, or Codex there, does not answer."
                )
                for later in steps[number:]:
                    later.skip(untried)
                await store(*steps[number:])
                return
            if time.monotonic() >= self._quiet_until:
                self._quiet_until = time.monotonic() + _TELL_EVERY_SECONDS
                await self._tell(batch.id)

    async def _take(self, sender: Sender, action: BatchAction, step: Step) -> RefusedError | None:
        try:
            if key := step.session.session_key:
                chat = await self._chats.get(key)
                if refusal := chat_steps.refusal(action, step, chat):
                    raise refusal
                await self._hide(sender, chat, action == "archive")
            else:
                name = step.session.name
                await self._control.perform_titled(sender, _operation(action, step), name)
        except RefusedError as error:
            step.skip(error)
            if (
                error.details.get("mayHaveHappened")
                or error.reason == Reason.APP_SERVER_UNAVAILABLE
            ):
                step.state = "unsure"
            elif error.details.get("notArchived"):
                await self._note_restored(step.session)
            return error
        step.state = "done"
        return None

    async def _hide(self, sender: Sender, chat: Chat, hidden: bool) -> None:
        record = Record(sender.name, "archive-chat" if hidden else "unarchive-chat", chat.host_id)
        record.device_id = sender.device_id
        record.place_in(chat)
        async with self._audit.recording(record):
            self._control.require_rights(sender, chat.host_id)
            await self._chats.edit(chat.key, hidden=hidden)

    async def _tell(self, batch_id: str) -> None:
        running = set(self._running)
        if batch := await self._database.run(lambda sql: batches.get(sql, batch_id)):
            self._publish("tidy.changed", _as_now(batch, running))


def _as_now(batch: Batch, running: set[str]) -> Batch:
    """`running` must be taken before the read, or a batch that ends meanwhile seems cut short."""
    return replace(batch, state="running") if batch.id in running else batch


def _new(sender: Sender, action: BatchAction, steps: list[Step]) -> Batch:
    name = next((step.session.name for step in steps if step.state != "skipped"), None)
    batch = batches.blank(secrets.token_hex(6), action, now_ms(), sender.name, name)
    batch.steps = steps
    for step in steps:
        batch.amounts(step.state).add(step.session.bytes)
    return batch


def _session_of(operation: Archive | Unarchive) -> Stored:
    return Stored(
        host_id=operation.host_id,
        thread_id=operation.thread_id,
        source_home_id=operation.source_home_id,
        bytes=0,
    )


def _operation(action: BatchAction, step: Step) -> Archive | Unarchive:
    at = step.session
    host_id, thread_id, home_id = at.host_id, at.thread_id or "", at.source_home_id
    if action == "restore":
        return Unarchive(host_id=host_id, thread_id=thread_id, source_home_id=home_id)
    return Archive(
        host_id=host_id,
        thread_id=thread_id,
        source_home_id=home_id,
        include_descendants=bool(step.descendants),
        descendants=step.descendants or None,
        revision=step.revision,
    )
