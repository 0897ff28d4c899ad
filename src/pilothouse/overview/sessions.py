"""The rules by which a row or a chat becomes a session of the overview."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from pilothouse.catalog.marks import MarkStore
from pilothouse.overview.feeds import active_ms
from pilothouse.protocol.catalog import CATALOG_ID, Row, catalog_of, home_of
from pilothouse.protocol.chat import Chat
from pilothouse.protocol.overview import Session, State, state_of_chat
from pilothouse.protocol.projects import of_folder
from pilothouse.protocol.requests import Approval, Question
from pilothouse.store.gateway.marks import Place


def waiting_ids(requests: Iterable[Approval | Question]) -> set[tuple[str | None, str | None]]:
    """Give the host and thread of each terminal that waits, and None and the key of each chat."""
    return {
        (each.request.host_id, each.request.thread_id)
        if isinstance(each, Approval) and not each.request.session_key
        else (None, each.request.session_key)
        for each in requests
    }


@dataclass(frozen=True)
class Rules:
    marks: MarkStore
    waiting: Collection[tuple[str | None, str | None]]
    shows_replies: bool
    """Of chats. A thread's own host has already decided."""

    def of_row(self, host_id: str, row: Row) -> Session:
        place = Place.of_thread(host_id, row.source_home_id, row.thread_id)
        own = self.marks.of(place)
        return Session(
            catalog_id=catalog_of(row.source_home_id),
            host_id=host_id,
            thread_id=row.thread_id,
            source_home_id=row.source_home_id,
            name=own.name or row.name,
            project=row.project or of_folder(row.cwd),
            state=_state_of_row(row, (host_id, row.thread_id) in self.waiting),
            unread=self.marks.is_unread(place, row.ending),
            pinned=row.pinned if own.pinned is None else own.pinned,
            tags=list(own.tags),
            active_at=active_ms(row),
            family="/".join(place),
            cwd=row.cwd,
            git_branch=row.git_branch,
            last_reply=row.ending.reply if row.ending else None,
        )

    def of_chat(self, chat: Chat, source: Place) -> Session:
        place = Place.of_chat(chat.host_id, chat.key)
        own, ending = self.marks.of(place), None if chat.run_id else chat.ending
        return Session(
            catalog_id=CATALOG_ID,
            host_id=chat.host_id,
            session_key=chat.key,
            name=chat.display_name,
            project=chat.project or of_folder(chat.cwd),
            state=state_of_chat(chat, is_asking=(None, chat.key) in self.waiting),
            unread=self.marks.is_unread(place, ending),
            pinned=bool(own.pinned),
            tags=list(own.tags),
            active_at=chat.updated_at,
            family="/".join(source),
            cwd=chat.cwd,
            last_reply=(ending.reply or None) if ending and self.shows_replies else None,
            background=chat.background,
        )

    def may_be_in_inbox(self, host_id: str, row: Row) -> bool:
        """It is much cheaper than `of_row`, and misses only what was marked unread or waits."""
        return (
            row.is_running
            or bool(row.active_flags)
            or (row.ending is not None and row.ending.at_ms > self.marks.read_until(host_id))
        )


def source_of(chat: Chat, chats: Mapping[str, Chat]) -> Place:
    """Give the thread that a chat goes back to or, with none, the first chat of its line.

    New chats that try one prompt go back to their comparison.
    """
    line = {chat.key}
    while (parent := chats.get(_parent_key(chat) or "")) and parent.key not in line:
        line.add((chat := parent).key)
    place = chat.moved_from or chat
    if chat.original_id:
        home_id = home_of(chat.source_catalog_id) or place.source_home_id
        return Place.of_thread(place.host_id, home_id, chat.original_id)
    return Place.of_chat(place.host_id, _parent_key(chat) or chat.comparison_id or chat.key)


def _parent_key(chat: Chat) -> str | None:
    if chat.original_id:
        return None
    return chat.moved_from.session_key if chat.moved_from else chat.parent_key


def _state_of_row(row: Row, is_asking: bool) -> State:
    if is_asking or any(flag.startswith("waitingOn") for flag in row.active_flags):
        return "needsYou"
    if row.is_running:
        return "running"
    if row.status == "systemError":
        return "failed"
    if row.ending:
        return row.ending.state
    return "stopped" if row.activity == "unfinished" else "unknown"
