"""The mirror: the part of a source's conversation that a branch starts from."""

import uuid

from pilothouse.codex.appserver.native import Turn
from pilothouse.codex.catalog import threads
from pilothouse.codex.catalog.items import text_of
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Message, Role, now_ms, text_content
from pilothouse.protocol.shape import KIB, JsonObject
from pilothouse.text import cut

MAX_MESSAGES = 200
MAX_BYTES = 512 * KIB
MAX_MESSAGE_BYTES = 64 * KIB

_ROLES: dict[object, Role] = {"userMessage": "user", "agentMessage": "assistant"}
_PART_TYPES = {"user": "input_text", "assistant": "output_text", "developer": "input_text"}


class Mirror:
    """Give it a source's turns, newest first, until it is `full`."""

    def __init__(self, end_at: str | None = None) -> None:
        self.end_at = end_at
        self.has_begun = False
        self.newest_turn_id: str | None = None
        self.last_turn_id: str | None = None
        self.full = False
        self._newest_first: list[Message] = []
        self._size = 0

    @property
    def messages(self) -> list[Message]:
        return self._newest_first[::-1]

    def add(self, turn: Turn) -> None:
        self.newest_turn_id = self.newest_turn_id or turn.id
        if turn.finished:
            self.last_turn_id = self.last_turn_id or turn.id
        if turn.id == self.end_at and not turn.finished:
            raise RefusedError(
                Reason.TURN_UNFINISHED, "That turn has not finished. Branch at an earlier one."
            )
        self.has_begun |= turn.id == (self.end_at or self.last_turn_id)
        if not self.has_begun:
            return
        at_ms = turn.started_at * 1000 if turn.started_at else now_ms()
        for item in reversed(turn.items):
            if not self.full and (role := _ROLES.get(item.get("type"))) and (text := text_of(item)):
                self._take(role, cut(text, MAX_MESSAGE_BYTES), at_ms)

    def _take(self, role: Role, text: str, at_ms: int) -> None:
        count, size = len(self._newest_first) + 1, self._size + len(text.encode())
        if count > MAX_MESSAGES or size > MAX_BYTES:
            self.full = True
            return
        self._size = size
        message = Message(uuid.uuid4().hex, role, text_content(text), at_ms, mirrored=True)
        self._newest_first.append(message)


async def read_mirror(fetch: threads.Fetch, end_at: str | None = None) -> Mirror:
    mirror = Mirror(end_at)
    async for turn in threads.newest_first(fetch):
        mirror.add(turn)
        if mirror.full:
            break
    if end_at and not mirror.has_begun:
        raise RefusedError(
            Reason.NOT_FOUND, "This thread has no such turn. `pilothouse codex show` names them."
        )
    return mirror


def injection(messages: list[Message]) -> list[JsonObject]:
    said: list[tuple[str, str]] = [(message.role, message.text) for message in messages]
    # Codex does not store a thread with nothing in it, and could then never resume it.
    said = said or [("developer", "This conversation starts here.")]
    return [
        {"type": "message", "role": role, "content": [{"type": _PART_TYPES[role], "text": text}]}
        for role, text in said
    ]
