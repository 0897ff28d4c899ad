"""Asking the hosts what their sessions take, and what a batch would do. It changes nothing."""

import asyncio
import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from sqlite3 import Connection

from msgspec.structs import replace

from pilothouse.catalog.marks import MarkStore
from pilothouse.chat.control import Control, Sender
from pilothouse.config.live import LiveConfig
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.registry import Hosts
from pilothouse.protocol.catalog import HostError
from pilothouse.protocol.methods.tidy import Measure, MeasureDisk, Rehearse
from pilothouse.protocol.projects import of_folder
from pilothouse.protocol.refusals import after_its_name, node_failed
from pilothouse.protocol.tidy import (
    MOST_IN_A_BATCH,
    Amounts,
    BatchAction,
    Disk,
    HostDisk,
    Place,
    Rule,
    Step,
    Stored,
    Total,
)
from pilothouse.store.database import Database
from pilothouse.store.gateway import chats, marks
from pilothouse.text import one_line
from pilothouse.tidy import chat_steps

_REHEARSED_AT_ONCE = 200  # A node must answer each call within its time.
_LONGEST_TEXT = 1000


@dataclass(frozen=True)
class Survey:
    config: LiveConfig
    hosts: Hosts
    control: Control
    marks: MarkStore
    database: Database
    require_catalog: Callable[[], None]

    async def disk(self, sender: Sender, asked: MeasureDisk) -> Disk:
        self.require_catalog()
        rule = asked.rule
        hosts = self.hosts.catalogs([rule.host_id] if rule.host_id else None)
        disk = Disk([], Amounts(0, 0), [], [Total.empty(h.host_id, h.label) for h in hosts], [])
        projects = dict[str, Total]()

        async def add(host: Total) -> None:
            try:
                measured = await self._measure_host(sender, host.id, asked)
            except RefusedError as error:
                host.error = HostError(error.reason, after_its_name(error))
                return
            for part in measured.projects:
                projects.setdefault(part.id, Total.empty(part.id, part.label)).add(part)
                host.add(part)
            host.other_bytes = measured.other_bytes
            disk.sessions += measured.sessions
            disk.fitting.add(measured.fitting.bytes, measured.fitting.sessions)
            disk.notices += [f"On {host.label}: {notice}" for notice in measured.notices]

        await asyncio.gather(*map(add, disk.hosts))
        disk.sessions = heapq.nlargest(asked.limit, disk.sessions, key=lambda each: each.bytes)
        disk.projects = sorted(projects.values(), key=lambda p: -p.listed.bytes - p.archived.bytes)
        return disk

    async def by_rule(
        self, sender: Sender, action: BatchAction, rule: Rule
    ) -> tuple[list[Step], list[str]]:
        """Give the steps, and what they lack."""
        disk = await self.disk(sender, MeasureDisk(rule, action == "restore", MOST_IN_A_BATCH))
        if rule.host_id and (error := disk.hosts[0].error):
            raise RefusedError(error.code, error.message)
        notices = [f"{h.label} is left out. {h.error.message}" for h in disk.hosts if h.error]
        if more := disk.fitting.sessions - len(disk.sessions):
            notices.append(
                f"A batch takes the largest {MOST_IN_A_BATCH:,}. Repeat it for {more:,} more."
            )
        steps = await self.by_hand(sender, action, disk.sessions)
        for step in steps:
            if step.session.pinned and action == "archive":
                step.skip(
                    RefusedError(Reason.PINNED, "It is pinned. Unpin it, or choose it by hand.")
                )
        # A host's list may be some seconds old, and a step is not.
        steps = [step for step in steps if step.state == "skipped" or rule.fits(step.session)]
        return steps, [*notices, *disk.notices]

    async def by_hand(
        self, sender: Sender, action: BatchAction, places: Iterable[Place]
    ) -> list[Step]:
        """A session that is given as `Stored` keeps its description if its host says nothing."""
        steps = [Step(p if isinstance(p, Stored) else Stored.at(p), "waiting") for p in places]
        await self.database.run(lambda sql: self._complete(sql, (s.session for s in steps)))
        by_host = defaultdict[str, list[Step]](list)
        for step in steps:
            by_host[step.session.host_id].append(step)
        await asyncio.gather(*(self._rehearse(sender, action, *each) for each in by_host.items()))

        def complete(sql: Connection) -> None:
            self._complete(sql, (step.session for step in steps))
            for step in steps:
                if key := step.session.session_key:
                    chat_steps.rehearse(action, step, chats.get(sql, key))

        await self.database.run(complete)
        for step in steps:
            try:
                self.control.require_rights(sender, step.session.host_id)
            except RefusedError as error:
                step.skip(error)
        return list({step.session.identity: step for step in steps}.values())

    async def _measure_host(self, sender: Sender, host_id: str, asked: MeasureDisk) -> HostDisk:
        """Measure a host, and put its chats among its sessions."""
        measure = Measure(asked.rule, asked.archived, asked.limit, host_id=host_id)
        measured = await self.control.perform(sender, measure)
        measured.sessions = [each for each in measured.sessions[: asked.limit] if each.thread_id]

        def complete(sql: Connection) -> list[Stored]:
            own = [
                Stored(host_id=host_id, session_key=key, bytes=size)
                for key, size in measured.chat_bytes.items()
                if chats.host_of(sql, key) == host_id
            ]
            for session in measured.sessions:
                session.host_id = host_id
            self._complete(sql, (*measured.sessions, *own))
            return own

        for chat in await self.database.run(complete):
            if chat.project:
                measured.projects.append(total := Total.empty(chat.project.id, chat.project.label))
                total.count(chat)
            if chat.archived == asked.archived and asked.rule.fits(chat):
                measured.sessions.append(chat)
                measured.fitting.add(chat.bytes)
        return measured

    async def _rehearse(
        self, sender: Sender, action: BatchAction, host_id: str, steps: list[Step]
    ) -> None:
        """Of a chat, its host tells only the size, so a chat needs no answer."""
        for start in range(0, len(steps), _REHEARSED_AT_ONCE):
            some = steps[start : start + _REHEARSED_AT_ONCE]
            places: list[Place] = [Stored.at(step.session) for step in some]
            try:
                self.require_catalog()
                told = await self.control.perform(sender, Rehearse(action, places, host_id=host_id))
                if list(map(_id_of, told)) != list(map(_id_of, some)):
                    raise node_failed("told of other sessions than it was asked about")
            except RefusedError as error:
                for step in steps[start:]:
                    if step.session.thread_id:
                        step.skip(error)
                return
            for step, answer in zip(some, told, strict=True):
                if step.session.session_key:
                    step.session.bytes = answer.session.bytes
                    continue
                if answer.session.project:  # Otherwise it was not found.
                    step.session = replace(
                        answer.session, host_id=host_id, name=_bounded(answer.session.name)
                    )
                step.descendants, step.revision = answer.descendants, answer.revision
                if answer.reason:
                    step.skip(RefusedError(answer.reason, _bounded(answer.message) or ""))

    def _complete(self, sql: Connection, sessions: Iterable[Stored]) -> None:
        """Add what only the gateway knows."""
        titles = self.config.current.codex.session_catalog.prompt_titles
        for session in sessions:
            host_id, key = session.host_id, session.session_key
            if key and (chat := chats.get(sql, key, prompt_titles=titles)):
                session.host_id, session.name = chat.host_id, chat.display_name
                session.active_at, session.archived = chat.updated_at, chat.hidden
                session.project = chat.project or of_folder(chat.cwd)
                session.pinned = bool(self.marks.of(marks.Place.of_chat(chat.host_id, key)).pinned)
            elif thread_id := session.thread_id:
                own = self.marks.of(
                    marks.Place.of_thread(host_id, session.source_home_id, thread_id)
                )
                session.name = own.name or session.name
                session.pinned = session.pinned if own.pinned is None else own.pinned
            session.host_label = self.hosts.label(session.host_id)


def _bounded(text: str | None) -> str | None:
    """What a node says here is stored, and goes into the audit log."""
    return text and one_line(text[:_LONGEST_TEXT])


def _id_of(step: Step) -> tuple[str | None, str | None]:
    return step.session.thread_id, step.session.session_key
