"""Operations on a chat's runs, its queue and its background work."""

from pilothouse.protocol.chat import (
    Background,
    Image,
    Prompt,
    Queued,
    Sent,
)
from pilothouse.protocol.methods.base import (
    OnChat,
    OnHost,
    method,
    operation,
)
from pilothouse.protocol.scopes import Scope
from pilothouse.protocol.shape import Id


@operation(audit={"takeback": "Took a chat back"})
class Send(OnChat[Sent]):
    """Start a run. The prompt is on the host's disk when this returns."""

    run_id: str
    prompt: Prompt
    queue: bool = False

    def audited(self) -> None:
        """Only a send to a chat that was handed back is recorded, which the gateway sees to."""

    def starts_work(self) -> bool:
        return True


@operation(audit={"steer": "Steered a turn"})
class Steer(OnChat[None]):
    """Add to the running turn, unless a send or a steer had this key already."""

    text: str
    images: list[Image] = []
    key: str | None = None

    def starts_work(self) -> bool:
        return True


@operation(audit={"interrupt": "Stopped a turn"})
class Interrupt(OnChat[str | None]):
    """Stop the chat's run, and give its id if there was one."""

    run_id: str | None = None

    def only_stops(self) -> bool:
        return True


@operation()
class InterruptAll(OnHost[None]):
    """Stop every run and all background work, and turn Away off."""


@method("chat.queue.list", Scope.WRITE, under="queued")
@operation("query")
class ListQueued(OnChat[list[Queued]]):
    """Give the messages that wait. One that is `steering` cannot be edited or removed."""


@operation()
class EditQueued(OnChat[None]):
    """Change a message that waits or, with no text, remove it."""

    run_id: str
    text: str | None = None


@method("chat.queue.resume", Scope.WRITE)
@operation()
class ResumeQueue(OnChat[None]):
    """Let a paused queue go on."""

    def starts_work(self) -> bool:
        return True


@method("chat.background.list", Scope.WRITE, under="background")
@operation("query")
class ListBackground(OnChat[list[Background]]):
    """Give the commands, sub-agents and goal that are alive in a chat."""


@method("chat.background.stop", Scope.WRITE, under="background")
@operation(audit={"stop-background": "Stopped background work"})
class StopBackground(OnChat[list[Background]]):
    """End a command, stop a sub-agent or pause a goal, and give what is left."""

    id: Id

    def only_stops(self) -> bool:
        return True
