"""The second of the two interfaces to an agent: running turns in a home, and changing its threads.

Every method raises `RefusedError` to refuse. A binding that is passed in is only read.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Protocol, TypeAlias

from pilothouse.agents.index import Summary
from pilothouse.agents.requests import Form, Permission
from pilothouse.errors import RefusedError
from pilothouse.protocol.chat import Background, Completion, Message, Model, Prompt
from pilothouse.protocol.journal import HostEvent, RunEnded
from pilothouse.protocol.moves import StoredHistory
from pilothouse.protocol.shape import JsonObject
from pilothouse.store.host.binding import Binding, Ceiling


class AgentError(RefusedError):
    """The agent itself said no."""

    @property
    def in_full(self) -> str:
        """Give the agent's own words too, for a chat, where paths may be seen."""
        return str(self)


class Policy(NamedTuple):
    """What a turn may do. Whatever else the user's settings for the agent forbid stays so."""

    sandbox: str
    approval: str
    is_approval_explicit: bool
    hidden: Collection[str]
    """Paths that no sandboxed command may read."""
    may_write_temporary: bool


PolicyFor: TypeAlias = Callable[[Ceiling], Policy]


class Route(NamedTuple):
    """A model provider, and a model that it serves. With none, the agent chooses."""

    provider: str
    model: str | None


class Offer(NamedTuple):
    """What the agent would choose in a folder, and the models that it knows."""

    provider: str
    configured_model: str | None
    configured_effort: str | None
    models: list[Model]
    hidden: Collection[str]
    usual_efforts: Mapping[str, str | None]

    @property
    def usual_model(self) -> str | None:
        return self.configured_model or next((m.id for m in self.models if m.is_default), None)


class Started(NamedTuple):
    thread_id: str
    route: Route
    is_source_rewound: bool = False
    last_turn_id: str | None = None
    """The newest of the turns that it has inherited."""


class Difference(NamedTuple):
    """What a chat must be told to agree with its thread."""

    events: list[HostEvent]
    keys: list[str]
    """The idempotency keys of the messages that the thread has."""
    last_turn_id: str | None


class RunListener(Protocol):
    """Hears what happens in a run, and in its sub-agents, which may outlast it."""

    def tell(self, *events: HostEvent) -> None: ...

    def took(self, key: str, thread_id: str, turn_id: str) -> None:
        """The model has the run's prompt, or the steer with this key."""

    def showed(self, thread_id: str, turn_id: str) -> None:
        """A turn has been told of, and must not pass for someone else's later."""

    def ask(
        self, request: Permission | Form, reply: Callable[[JsonObject], None]
    ) -> Callable[[], None]:
        """Have `reply` called once. What this gives withdraws the request, which denies it."""

    def ask_in_passing(self, form: Form) -> None:
        """Put a question whose answer is the user's next message."""

    def keeps(self, background: Sequence[Background], *, lost: Sequence[Background] = ()) -> None:
        """This is all that is alive in the thread now. What is `lost` ended with the agent."""

    def began_by_itself(self) -> None:
        """The thread has a turn that no run follows. It waits for one whose action is `follow`."""


class AgentRun(Protocol):
    """A run's use of its chat's thread."""

    ceiling: Ceiling
    was_kept: bool
    """We have held the thread since the last run, so nobody else has written to it."""
    has_acted: bool
    """The model has done something, so that another cannot simply be tried."""

    async def resume(self, model: str | None) -> Route:
        """Load the chat's thread. `model` is only for a review."""

    async def start(self, model: str | None) -> Started:
        """Fork the chat's base if that is full. Else start a thread, which seeding stores."""

    async def seed(self, messages: list[Message], omissions: Sequence[str]) -> None: ...

    async def take_turn(self, prompt: Prompt, model: str | None) -> RunEnded: ...

    async def under_way(self) -> None:
        """Wait until there is a turn to steer, or until it is clear that none will come."""

    async def steer(self, key: str, prompt: Prompt) -> None: ...

    def stop(self) -> None:
        """Interrupt every turn of the run and of its sub-agents, and any that is yet to start."""

    def finish(self) -> None:
        """Let go of the thread, as soon as nothing is alive in it."""


class HeldThread(Protocol):
    """A chat's thread, during a run and for as long as work is alive in it.

    While we hold it, every other writer is kept out.
    """

    run_id: str
    """Of the last run that used it."""

    @property
    def background(self) -> list[Background]: ...

    @property
    def is_working(self) -> bool:
        """Say whether a model works in it, or is about to."""

    @property
    def has_unfollowed_turn(self) -> bool: ...

    async def stop(self) -> None:
        """Stop every model, and return when none works. Commands go on."""

    async def abandon(self) -> None:
        """Stop as `stop` does, and leave no turn for a run to follow."""

    async def stop_background(self, work: Background) -> None: ...

    async def close(self) -> None:
        """End all that is alive, and return when the thread has been let go of."""


class Histories(Protocol):
    """Takes a thread's history to another machine, where it is a *copy* that no list shows."""

    async def describe(self, thread_id: str, cwd: str) -> StoredHistory: ...

    async def pack(self, thread_id: str, target: Path) -> int:
        """Write it to a new file, and give the bytes that it takes when it is unpacked."""

    async def require_readable(self, history: StoredHistory) -> None: ...

    async def unpack(self, packed: Path, history: StoredHistory, copy_id: str, cwd: str) -> None:
        """Raise `ValueError` if it is not as described. After any failure, call `delete`."""

    async def delete(self, copy_id: str) -> None:
        """Refuse while another thread needs it."""


class TurnDriver(Protocol):
    owns_threads: bool
    """The home is our own, so that its threads may go with their chats."""

    @property
    def histories(self) -> Histories: ...

    @property
    def held(self) -> Mapping[str, HeldThread]:
        """Give the threads that we hold, by the keys of their chats."""

    async def identity(self, known: str | None = None) -> str:
        """Name the connection, and refuse if it is not the one that was `known`."""

    # What a turn would be like.

    async def ceiling(self, cwd: str) -> Ceiling: ...

    async def offer(self, cwd: str | None, *, listed: bool = True) -> Offer:
        """Unless `listed`, it has no `models`, for which the agent may have to ask its maker."""

    async def login_command(self) -> str | None:
        """Give None if no login is needed."""

    async def route(
        self, source: str | Route, cwd: str, provider: str | None, model: str | None
    ) -> Route:
        """Say where a branch's turns go, or refuse if only the operator can.

        `source` is a thread's id or, for one on another machine, the route that it ran on.
        """

    def can_fork_at(self, turn_id: str) -> bool:
        """Say whether a fork can end with a turn that is not the last of its thread."""

    async def complete(
        self, cwd: str, sigil: Literal["@", "$"], typed: str
    ) -> list[Completion]: ...

    # A chat's own thread.

    async def begin(
        self, chat: Binding, run_id: str, prompt: Prompt, policy: PolicyFor, listener: RunListener
    ) -> AgentRun:
        """Refuse what can be told at once. The caller must `finish` what this gives."""

    async def apply(self, chat: Binding, policy: PolicyFor) -> None:
        """Give a held thread the policy for the turns that it starts by itself."""

    async def unused_forks(self, thread_id: str, asked_at: float) -> list[str]:
        """Give a thread's forks that we may have asked for at some time, if they have no work."""

    async def compare(self, chat: Binding, *, held: bool) -> Difference | None:
        """Unless we hold the thread, its last turn may still be running elsewhere."""

    async def adoptable(self, fragment: str) -> str:
        """Give the id of the one stored thread that starts or ends so, if a chat may have it."""

    async def save_policy(self, thread_id: str, cwd: str, policy: PolicyFor) -> bool:
        """Save a policy with a thread that no other process holds, and say whether that worked."""

    async def hand_back(self, chat: Binding, policy: PolicyFor) -> str:
        """Free the thread, and give the command that opens it in a terminal."""

    async def is_lost(self, thread_id: str) -> bool: ...

    async def delete(self, thread_id: str, *, only_ours: bool = False) -> None:
        """With `only_ours`, a thread in which anything was done outside its chat stays."""

    # Any thread.

    async def descendants(self, thread_id: str, *, archived: bool = False) -> list[Summary]: ...

    async def rename(self, thread_id: str, name: str) -> None: ...

    async def pin(self, thread_id: str, pinned: bool) -> None: ...

    async def archive(self, thread_id: str) -> None: ...

    async def unarchive(self, thread_id: str) -> bool:
        """Say whether it was archived."""

    async def steer(self, thread_id: str, text: str) -> None:
        """Add to a turn that another client of a shared server runs."""

    async def interrupt(self, thread_id: str) -> None: ...

    # A thread that another process holds, and whose queue it runs.

    async def enqueue(self, thread_id: str, key: str, text: str) -> None: ...

    async def queued(self, thread_id: str) -> Collection[str]:
        """Give the keys of those that still wait."""

    async def dequeue(self, thread_id: str, key: str) -> bool:
        """Say whether it was still there."""

    async def turn_that_took(self, thread_id: str, key: str, since: float) -> str | None: ...
