"""The mirror: the part of a source's conversation that a branch starts from."""

import uuid
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from pilothouse.agents.home import ReadableHome, Said, StoredTurn, Thread, newest_first
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Message, Role, now_ms, text_content
from pilothouse.protocol.items import ItemKind
from pilothouse.protocol.shape import KIB
from pilothouse.text import counted, cut, exceeds

MAX_MESSAGES = 200
MAX_BYTES = 512 * KIB
MAX_MESSAGE_BYTES = 64 * KIB
MOST_COUNTED_TURNS = 1000  # Codex parses a whole legacy rollout again for each page.

_ROLES: dict[ItemKind, Role] = {"prompt": "user", "reply": "assistant", "plan": "assistant"}


class Count(NamedTuple):
    turns: int
    is_exact: bool


class Mirror:
    """Give it a source's turns, newest first, until it is `full`. Then `add_injected`."""

    def __init__(self, end_at: str | None = None) -> None:
        self.end_at = end_at
        self.has_begun = False
        self.newest_turn_id: str | None = None
        self.last_turn_id: str | None = None
        self.oldest_turn_id: str | None = None
        self.full = False
        self.injected = 0
        """How many messages the source had before its first turn."""
        self._injected_without_room = 0
        self._unfinished_turns = 0
        self._unfinished_messages = 0
        self._without_room = 0
        """How many messages of the oldest turn did not fit."""
        self._oldest_is_split = False
        self._clipped = 0
        self._newest_first: list[Message] = []
        self._size = 0

    @property
    def messages(self) -> list[Message]:
        return self._newest_first[::-1]

    def add(self, stored: StoredTurn) -> None:
        turn = stored.turn
        self.newest_turn_id = self.newest_turn_id or turn.id
        if stored.finished:
            self.last_turn_id = self.last_turn_id or turn.id
        if turn.id == self.end_at and not stored.finished:
            raise RefusedError(
                Reason.TURN_UNFINISHED, "That turn has not finished. Branch at an earlier one."
            )
        self.has_begun |= turn.id == (self.end_at or self.last_turn_id)
        said = list(_said(stored))
        if self.has_begun:
            at_ms = turn.started_at * 1000 if turn.started_at else now_ms()
            self._without_room = self._take(said, turn.id, at_ms)
            self._oldest_is_split = 0 < self._without_room < len(said)
            self.oldest_turn_id = turn.id
        elif not self.end_at:
            self._unfinished_turns += 1
            self._unfinished_messages += len(said)

    def add_injected(self, said: list[Said]) -> None:
        at_ms = self._newest_first[-1].timestamp if self._newest_first else now_ms()
        self.injected, self._injected_without_room = len(said), self._take(said, None, at_ms)

    def omissions(self, earlier: Count) -> Iterator[str]:
        """Say what is left out, given how many turns come before the oldest that was added."""
        if self.full:
            turns = earlier.turns + bool(self._without_room and not self._oldest_is_split)
            parts = [counted(turns, "earlier turn")] if turns else []
            if self._oldest_is_split:
                parts.append(f"the first {counted(self._without_room, 'message')} of one turn")
            if left_out := self._injected_without_room:
                parts.append(f"{counted(left_out, 'message')} from before the first turn")
            yield (
                "This branch starts from the original session's newest "
                f"{counted(len(self._newest_first), 'message')}. It leaves out "
                f"{'at least ' * (not earlier.is_exact)}{' and '.join(parts)}, with any "
                "instructions in them."
            )
        if self._clipped:
            yield (
                f"This branch has only the first {MAX_MESSAGE_BYTES // KIB} KiB of "
                f"{counted(self._clipped, 'long message')}."
            )
        yield from self.unfinished

    @property
    def unfinished(self) -> tuple[str, ...]:
        """Say what even a full branch leaves out."""
        if not self._unfinished_turns:
            return ()
        cause = "turn has not finished, so this branch leaves it"
        if self._unfinished_turns > 1:
            cause = f"{self._unfinished_turns} turns never finished, so this branch leaves them"
        return (
            f"The original session's last {cause} out "
            f"({counted(self._unfinished_messages, 'message')})"
            f"{' and starts empty' * (not (self.has_begun or self.injected))}. "
            "That work may have changed files.",
        )

    def _take(self, said: list[Said], turn_id: str | None, at_ms: int) -> int:
        """Take the newest of these that fit, and say how many did not."""
        for taken, (role, whole) in enumerate(reversed(said)):
            text = cut(whole, MAX_MESSAGE_BYTES)
            count, size = len(self._newest_first) + 1, self._size + len(text.encode())
            if self.full or count > MAX_MESSAGES or size > MAX_BYTES:
                self.full = True
                return len(said) - taken
            self._size = size
            self._clipped += exceeds(whole, MAX_MESSAGE_BYTES)
            message = Message(uuid.uuid4().hex, role, text_content(text), at_ms, mirrored=True)
            message.turn_id = turn_id
            self._newest_first.append(message)
        return 0


async def read_mirror(
    thread: Thread, end_at: str | None = None, *, after: str | None = None, to_show: bool = False
) -> Mirror:
    """Mirror the turns up to `end_at`. If the thread has the turn `after`, start behind it.

    One that is only `to_show` need not learn whether it has left anything out.
    """
    mirror = Mirror(end_at)
    async for stored in newest_first(partial(thread.turns, limit=thread.best_page_size)):
        if stored.turn.id == after:
            mirror.newest_turn_id = mirror.newest_turn_id or after
            return mirror
        mirror.add(stored)
        if mirror.full or (to_show and len(mirror.messages) == MAX_MESSAGES):
            break
    if end_at and not mirror.has_begun:
        raise RefusedError(
            Reason.NOT_FOUND, "This session has no such turn. `pilothouse codex show` names them."
        )
    if not after:
        mirror.add_injected(await thread.injected())
    return mirror


async def read_mirror_up_to(thread: Thread, last: str | None, *, to_show: bool = False) -> Mirror:
    """With no `last` turn, it ends before the first."""
    if last:
        return await read_mirror(thread, last, to_show=to_show)
    mirror = Mirror()
    mirror.add_injected(await thread.injected())
    return mirror


async def omissions_of(mirror: Mirror, home: ReadableHome, source_id: str) -> tuple[str, ...]:
    count, has_passed = 0, not (mirror.full and mirror.oldest_turn_id)
    if not has_passed:
        async for stored in home.outline(source_id, per_page=100):
            if count == MOST_COUNTED_TURNS:
                has_passed = False
                break
            count += has_passed
            has_passed |= stored.turn.id == mirror.oldest_turn_id
    return tuple(mirror.omissions(Count(count, is_exact=has_passed)))


def _said(turn: StoredTurn) -> Iterator[Said]:
    for item in turn.items:
        if item.view and item.text and (role := _ROLES.get(item.view.kind)):
            # A proposed plan is taken out of the reply that held it.
            heading = "Proposed plan:\n\n" if item.view.kind == "plan" else ""
            yield Said(role, heading + item.text)
