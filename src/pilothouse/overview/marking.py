"""Marking a session: read or unread, its tags, its pin and its name."""

from dataclasses import dataclass
from typing import Any

from pilothouse.catalog.marks import MarkStore
from pilothouse.chat.control import Control, Sender
from pilothouse.chat.service import ChatService
from pilothouse.errors import Reason, RefusedError
from pilothouse.overview.service import Found, OverviewService
from pilothouse.protocol.catalog import CATALOG_ID
from pilothouse.protocol.methods.overview import Mark, MarkInAgent
from pilothouse.protocol.overview import as_tag
from pilothouse.text import one_line

_CANNOT_BE_SET_THERE = Reason.HOST_READ_ONLY, Reason.NODE_OUTDATED


@dataclass(frozen=True)
class Marker:
    overview: OverviewService
    marks: MarkStore
    chats: ChatService
    control: Control

    async def mark(self, sender: Sender, asked: Mark) -> None:
        found, changes = await self.overview.find(asked), dict[str, Any]()
        name = None if asked.name is None else one_line(asked.name)
        if key := found.session.session_key:
            if name is not None:
                await self.chats.edit(key, name, None)
            if asked.pinned is not None:
                changes["pinned"] = asked.pinned
        elif name is not None or asked.pinned is not None:
            changes |= await self._set_in_agent(sender, found, name, asked.pinned)
        if asked.tags is not None:
            changes["tags"] = tuple(dict.fromkeys(filter(None, map(as_tag, asked.tags))))
        if asked.unread is not None:
            changes["unread"] = asked.unread
        if asked.unread is False and found.ending:
            changes["seen_ms"] = max(found.ending.at_ms, self.marks.of(found.place).seen_ms)
        if await self.marks.change(found.place, **changes):
            self.overview.changed()

    async def mark_all_read(self) -> None:
        await self.marks.read_all(await self.overview.last_endings())
        self.overview.changed()

    async def _set_in_agent(
        self, sender: Sender, found: Found, name: str | None, pinned: bool | None
    ) -> dict[str, Any]:
        """Give what the gateway must keep of them."""
        given = {k: v for k, v in {"name": name, "pinned": pinned}.items() if v is not None}
        if found.session.catalog_id != CATALOG_ID:  # We never write another agent's files.
            return {field: value or None for field, value in given.items()}
        if name == "" and not self.marks.of(found.place).name:
            raise RefusedError(
                Reason.BAD_PARAMS, "Codex cannot take a session's name away. Give it another."
            )
        marking = MarkInAgent(
            pinned,
            name or None,
            host_id=found.place.host_id,
            thread_id=found.place.id,
            source_home_id=found.session.source_home_id,
        )
        try:
            await self.control.perform(sender, marking)
        except RefusedError as error:
            if error.reason not in _CANNOT_BE_SET_THERE:
                raise
            return given
        return dict.fromkeys(given)
