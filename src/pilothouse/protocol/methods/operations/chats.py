"""Operations that ask about a chat, change its settings, hand it back or delete it."""

from typing import Literal

from msgspec import field

from pilothouse.protocol.audit import Audited
from pilothouse.protocol.catalog import Row
from pilothouse.protocol.chat import (
    Completion,
    Models,
    Released,
)
from pilothouse.protocol.methods.base import (
    OnChat,
    OnHost,
    method,
    operation,
)
from pilothouse.protocol.scopes import Scope
from pilothouse.protocol.shape import Id

DEFAULT = "default"


@operation("query")
class Refresh(OnHost[None]):
    """Journal what has happened elsewhere: to the chats' sources, and on one chat's own thread."""

    chat_key: str | None = None


@operation("query")
class ListModels(OnHost[Models]):
    """Say what a chat's Codex offers or, with no chat, what a new one's does."""

    chat_key: str | None = None
    supervised: bool = False
    source_home_id: str | None = None


@operation("query")
class Complete(OnChat[list[Completion]]):
    """`@` asks for files, `$` for skills, and `/` for the path that was typed, if it exists."""

    sigil: Literal["@", "$", "/"]
    typed: str


@operation("query")
class ListThreads(OnChat[list[Row]]):
    """Give the newest threads of a chat's own home."""

    search: str = ""


@operation(audit={"permissions": "Set a chat's permissions to"})
class Adjust(OnChat[None]):
    """Change how a chat's turns run. A field that is absent stays, and `default` clears one."""

    by: str
    model: str | None = None
    fast: bool | None = None
    effort: str | None = None
    plan: bool | None = None
    sandbox: str | None = None
    approval_policy: str | None = None
    may_widen: bool = False

    def audited(self) -> Audited | None:
        policy = " ".join(filter(None, [self.sandbox, self.approval_policy]))
        return Audited("permissions", policy) if policy else None


@operation(audit={"rebind": "Moved a chat to another Codex session", "reset": "Reset a chat"})
class Rebind(OnChat[None]):
    """Move a chat to a stored thread, named by any unique part of its id, or else to a new one."""

    thread: str | None = None
    cwd: str | None = None
    model: str | None = None
    clear_history: bool = False

    def audited(self) -> Audited:
        return Audited("reset" if self.clear_history else "rebind")


@operation(audit={"move": "Moved a chat to another folder"})
class Relocate(OnChat[None]):
    """Have a chat take its next turns in another folder."""

    cwd: str


@method("chat.release", Scope.WRITE)
@operation(audit={"handoff": "Handed a chat back"})
class Release(OnChat[Released]):
    """Free a chat's thread for another Codex, and say how to open it there.

    That ends its background work, which `chat.background.list` gives beforehand.
    """


@operation(audit={"delete": "Deleted a chat"})
class Delete(OnChat[None]):
    """Delete an ordinary chat. `onlyOurs` keeps a thread that has work from outside the chat."""

    only_ours: bool = False


@method("sessions.discard", Scope.WRITE)
@operation(audit={"discard": "Deleted a chat"})
class DiscardChat(OnChat[None]):
    """Drop a supervised chat, if it is pending or has lost its thread."""

    chat_key: Id = field(name="key")
