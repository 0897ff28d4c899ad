"""Starting the ways of a prompt and keeping one. Each step is stored, so a cut can be made good."""

import asyncio
import hashlib
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from weakref import WeakValueDictionary

from pilothouse.chat.control import Control, Sender
from pilothouse.chat.service import ChatService
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import KEY_DIGITS, Prompt, now_ms
from pilothouse.protocol.events import ChatChange, TriesChange
from pilothouse.protocol.images import checked
from pilothouse.protocol.methods import operations as op
from pilothouse.protocol.methods.changes import ListChanges
from pilothouse.protocol.methods.tries import StartTries
from pilothouse.protocol.scopes import Scope
from pilothouse.protocol.tries import LONGEST_TEXT, Comparison, TriedWay, WaySetting
from pilothouse.store.database import Database
from pilothouse.store.gateway import comparisons
from pilothouse.store.gateway.audit import AuditLog, Record
from pilothouse.tasks import Tasks
from pilothouse.text import cut, one_line
from pilothouse.tries import checks
from pilothouse.tries.clearing import Clearer
from pilothouse.tries.origin import Origin, origin_of

log = logging.getLogger(__name__)

_ITSELF = Sender("recovery", [Scope.ADMIN])


@dataclass(frozen=True)
class Tries:
    control: Control
    chats: ChatService
    clearer: Clearer
    audit: AuditLog
    database: Database
    publish: Callable[[str, object], None]
    require_catalog: Callable[[], None]
    tasks: Tasks
    _locks: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    async def start(self, sender: Sender, asked: StartTries) -> str:
        """Give the comparison's id. Like `keep`, it goes on if its caller leaves."""
        id_ = hashlib.sha256(asked.idempotency_key.encode()).hexdigest()[:KEY_DIGITS]
        await asyncio.shield(self.tasks.spawn(self._start(sender, id_, asked)))
        return id_

    async def keep(self, sender: Sender, id_: str, number: int | None) -> None:
        await asyncio.shield(self.tasks.spawn(self._keep(sender, id_, number)))

    async def recover(self) -> None:
        """Take back the starts that a kill cut short. One on a node waits for the operator."""
        for id_ in await self.database.run(comparisons.ids):
            async with self._lock(id_):
                found = await self._get(id_)
                if found and found.stage == "starting":
                    try:
                        await self._take_back(_ITSELF, found)
                    except RefusedError as error:
                        log.warning("The start of the comparison %s was cut short. %s", id_, error)

    async def _start(self, sender: Sender, id_: str, asked: StartTries) -> None:
        async with self._lock(id_):
            if earlier := await self._get(id_):
                if earlier.stage != "starting":
                    return
                await self._take_back(sender, earlier)
            prompt = Prompt(asked.message, checked([each.content for each in asked.attachments]))
            origin, settings = await self._plan(sender, asked)
            comparison = Comparison(
                id=id_,
                host_id=origin.host_id,
                prompt=cut(asked.message, LONGEST_TEXT),
                at_ms=now_ms(),
                stage="starting",
            )
            record = _record(sender, "try", comparison, f"{len(settings)} ways")
            async with self.audit.recording(record):
                await self._save(comparison)
                try:
                    await self._launch(sender, comparison, origin, settings, prompt)
                except RefusedError as error:
                    await self._fail(sender, comparison, error)
                    raise

    async def _plan(self, sender: Sender, asked: StartTries) -> tuple[Origin, list[WaySetting]]:
        checks.require_prompt(asked.message)
        if asked.thread_id:
            self.require_catalog()
        origin = await origin_of(asked, self.chats)
        self.control.require_rights(sender, origin.host_id)
        offer = await self.control.perform(sender, origin.offer)
        if isinstance(origin.maker, op.Create):  # A branch may be on a provider that needs none.
            checks.require_login(offer)
        everywhere = await self.chats.every(prompt_titles=False)
        checks.require_room(len(asked.ways), [c for c in everywhere if c.host_id == origin.host_id])
        check = partial(checks.checked, any_model=bool(asked.provider))
        return origin, [check(each, offer, origin.model) for each in asked.ways]

    async def _launch(
        self,
        sender: Sender,
        comparison: Comparison,
        origin: Origin,
        settings: list[WaySetting],
        prompt: Prompt,
    ) -> None:
        """No model gets the prompt until every way is ready for it."""
        for number, setting in enumerate(settings, start=1):
            await self._add_way(sender, comparison, origin, number, setting)
        for way in comparison.ways:
            await self.control.perform(
                sender, op.Send(comparison.id, prompt, chat_key=way.session_key)
            )
        comparison.stage = "open"
        await self._save(comparison)

    async def _add_way(
        self,
        sender: Sender,
        comparison: Comparison,
        origin: Origin,
        number: int,
        wanted: WaySetting,
    ) -> None:
        model, effort = wanted.model, wanted.effort
        key = op.key_in(await self.control.perform(sender, origin.making(model)))
        name = one_line(", ".join(filter(None, [f"Way {number}", model, effort])))
        cwd = (await self.chats.get(key)).cwd
        way = TriedWay(number=number, name=name, session_key=key, worktree=cwd)
        comparison.ways.append(way)
        await self._save(comparison)
        self.publish("sessions.changed", ChatChange(key))  # It has its name now.
        # The chat may work in a folder below the top.
        way.worktree = (await self.control.perform(sender, ListChanges(chat_key=key))).root
        await self._save(comparison)
        if effort := effort or (None if model else origin.effort):
            adjust = op.Adjust(chat_key=key, by=sender.name, effort=effort)
            await self.control.perform(sender, adjust)

    async def _fail(self, sender: Sender, comparison: Comparison, cause: RefusedError) -> None:
        try:
            await self._take_back(sender, comparison)
        except RefusedError:
            advice = f"To clear away what was made, run `pilothouse tries clear {comparison.id}`."
            raise RefusedError(cause.reason, f"{cause} {advice}", cause.details) from cause

    async def _take_back(self, sender: Sender, comparison: Comparison) -> None:
        await self._clear(sender, comparison)
        await self.database.run(lambda sql: comparisons.remove(sql, comparison.id), durable=True)
        self.publish("tries.changed", TriesChange(comparison.id))

    async def _keep(self, sender: Sender, id_: str, number: int | None) -> None:
        async with self._lock(id_):
            if (comparison := await self._get(id_)) is None:
                raise RefusedError(Reason.NOT_FOUND, "Those ways could not be started.")
            checks.require_choice(comparison, number)
            if comparison.stage == "closed":
                return
            self.control.require_rights(sender, comparison.host_id)
            if number and comparison.stage != "clearing":
                await self.clearer.require_intact(sender, comparison.ways[number - 1])
            words = f"way {number}" if number else "none"
            async with self.audit.recording(_record(sender, "keep-way", comparison, words)):
                comparison.stage, comparison.kept = "clearing", number
                if number:
                    comparison.ways[number - 1].fate = "kept"
                await self._save(comparison)
                await self._clear(sender, comparison)
                comparison.stage = "closed"
                await self._save(comparison)

    async def _clear(self, sender: Sender, comparison: Comparison) -> None:
        """One way that cannot be cleared does not keep the rest running."""
        refusals = []
        for way in comparison.ways:
            if way.fate:
                continue
            try:
                await self.clearer.stop(sender, way)
                way.notices += await self.clearer.remove_worktree(sender, comparison.host_id, way)
                await self._save(comparison)
                way.fate = await self.clearer.put_away(sender, way)
                await self._save(comparison)
            except RefusedError as error:
                words = f"Way {way.number} could not be cleared away. {error}"
                refusals.append(RefusedError(error.reason, words, error.details))
        if refusals:
            raise refusals[0]

    def _lock(self, id_: str) -> asyncio.Lock:
        return self._locks.setdefault(id_, asyncio.Lock())

    async def _get(self, id_: str) -> Comparison | None:
        return await self.database.run(lambda sql: comparisons.get(sql, id_))

    async def _save(self, comparison: Comparison) -> None:
        await self.database.run(lambda sql: comparisons.put(sql, comparison), durable=True)
        self.publish("tries.changed", TriesChange(comparison.id))


def _record(sender: Sender, action: str, comparison: Comparison, detail: str) -> Record:
    return Record(
        sender.name, action, comparison.host_id, detail=detail, device_id=sender.device_id
    )
