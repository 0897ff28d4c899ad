"""Operations on a thread in the catalog, which another client made."""

from msgspec import field

from pilothouse.protocol import audit
from pilothouse.protocol.audit import Audited
from pilothouse.protocol.catalog import Descendant, Reply
from pilothouse.protocol.methods.base import (
    OnThread,
    Operation,
    SomeText,
    method,
    operation,
)
from pilothouse.protocol.scopes import Scope
from pilothouse.protocol.shape import Id, JsonObject


@method("sessions.catalog.descendants", Scope.WRITE, under="descendants")
@operation("query")
class ListDescendants(OnThread[list[Descendant]]):
    """Give the threads that an archive of this one would take along."""


@operation(audit={"archive": "Archived a session"})
class Archive(OnThread[None]):
    """Archive a thread. No descendants may go with it but those named, if any are."""

    include_descendants: bool = False
    descendants: list[str] | None = None
    revision: str | None = None
    """A preview gave it. If the thread has another by now, it is refused."""

    def audited(self) -> Audited:
        return Audited("archive", "with its descendants" * self.include_descendants)


@method("sessions.catalog.unarchive", Scope.WRITE)
@operation(audit={"unarchive": "Restored an archived session"})
class Unarchive(OnThread[None]):
    """Restore an archived thread, with its archived descendants."""


@method("sessions.catalog.discard", Scope.WRITE)
@operation(audit={"discard": "Deleted a chat"})
class Discard(OnThread[None]):
    """Drop a thread's newest branch, or the one named, if it is pending or has lost its thread."""

    chat_key: Id | None = field(name="sessionKey", default=None)


@method("sessions.catalog.steer", Scope.WRITE)
@operation(audit={"steer": "Steered a turn"})
class SteerThread(OnThread[None]):
    """Add to a turn that another client of a shared App Server runs."""

    text: SomeText = field(name="message")


@method("sessions.catalog.interrupt", Scope.WRITE)
@operation(audit={"interrupt": "Stopped a turn"})
class InterruptThread(OnThread[None]):
    """Stop a turn that another client of a shared App Server runs."""

    def only_stops(self) -> bool:
        return True


@method("sessions.catalog.reply", Scope.WRITE, also_needs=Scope.APPROVALS)
@operation(audit={"reply": "Replied to a session"})
class SendReply(OnThread[None]):
    """Give a message to the other Codex that holds a thread, which runs it under its own policy."""

    text: SomeText = field(name="message")
    key: Id = field(name="idempotencyKey")

    def starts_work(self) -> bool:
        return True


@method("sessions.catalog.replies", Scope.WRITE, under="replies")
@operation("query")
class ListReplies(OnThread[list[Reply]]):
    """Give the newest replies to a thread, oldest first."""


@method("sessions.catalog.reply.withdraw", Scope.WRITE, also_needs=Scope.APPROVALS)
@operation(audit={"withdraw": "Withdrew a reply"})
class WithdrawReply(OnThread[None]):
    """Take back a reply that waits, or dismiss one that was returned."""

    id: Id

    def only_stops(self) -> bool:
        return True


@method("tools.invoke", Scope.WRITE)
@operation(audit={"fork": "Forked a session", "rename": "Renamed a session"})
class InvokeTool(Operation[JsonObject]):
    """Call one of the tools for agents, on the host of the chat that is named.

    The tool's refusal is the call's.
    """

    name: Id
    args: JsonObject = {}
    chat_key: Id | None = field(name="sessionKey", default=None)

    def audited(self) -> Audited | None:
        return audit.of_tool(self.name, self.args)

    def starts_work(self) -> bool:
        return True
