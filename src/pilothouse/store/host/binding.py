"""A binding as it is stored: which thread a chat came from, and which it runs on."""

import secrets
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TypedDict

import msgspec

from pilothouse.protocol.catalog import DEFAULT_HOME_ID, MovedFrom, Project, catalog_of
from pilothouse.protocol.chat import KEY_DIGITS, Background, ChatFacts


class State(StrEnum):
    PENDING = "pending"
    INITIALIZING = "initializing"
    COMMITTED = "committed"


class Choices(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the operator chose for one chat, in place of the configuration's."""

    model: str | None = None
    fast: bool | None = None
    effort: str | None = None
    effort_is_default: bool = False
    """The operator chose none. A thread keeps its last effort, so the usual one is still named."""
    plan: bool | None = None
    sandbox: str | None = None
    approval_policy: str | None = None
    exceeds: bool = False
    """An admin chose more than the configuration allowed. Any other choice can only narrow it."""


class Ceiling(msgspec.Struct, frozen=True, omit_defaults=True):
    """Where the user's own Codex configuration is stricter than our defaults."""

    read_only: bool = False
    asks_always: bool = False


class Permissions(msgspec.Struct, frozen=True):
    """The policy as it was last announced. Each turn works out its own."""

    sandbox: str
    approval_policy: str
    widened: bool


class Source(msgspec.Struct, frozen=True):
    """A thread that a chat starts from, and how much of it."""

    id: str
    last_turn_id: str | None
    """Its last finished turn, where the mirror ends."""
    newest_turn_id: str | None
    """Its newest turn at that moment, finished or not."""
    branched_at: float
    cut_turn_id: str | None = None
    """An earlier turn at which the operator had the mirror end."""
    provider: str | None = None
    """Where its history may go. None stands for the source's own provider."""
    model: str | None = None
    """What to ask that provider for, if it is not Codex's default one at the first turn."""
    omissions: tuple[str, ...] = ()
    """What the mirror lacks, in the words that the operator and the model are both given."""
    is_full: bool = False
    """The chat's thread is a fork of it, and not a new one that is given the mirror."""
    before_turn_id: str | None = None
    """The first turn that the fork leaves out, if that is how it was cut."""
    home_id: str | None = None
    """Its home, if that is another agent's and so not the chat's own."""

    @property
    def end_turn_id(self) -> str | None:
        return self.cut_turn_id or self.last_turn_id

    @property
    def is_cut(self) -> bool:
        return self.cut_turn_id not in (None, self.last_turn_id)


class Binding(msgspec.Struct, frozen=True, kw_only=True):
    chat_key: str
    supervised: bool
    cwd: str
    permissions: Permissions
    home_id: str = DEFAULT_HOME_ID
    """An ordinary chat counts as in the default home, which may be the one that it uses."""
    state: State = State.PENDING
    connection: str | None = None
    """An ordinary chat has none until it has a thread."""
    choices: Choices = Choices()
    ceiling: Ceiling = Ceiling()
    """As it was last read for the chat's folder. Each turn reads it again."""
    source: Source | None = None
    source_is_newer: bool = False
    parent: Source | None = None
    """The thread of the chat that it was branched from, whose `source` it shares."""
    parent_key: str | None = None
    first_key: str | None = None
    """The chat that its line of parents began with."""
    moved_from: MovedFrom | None = None
    number: int = 1
    traits: tuple[str, ...] = ()
    """With its number in its `family`, they tell it from the others."""
    in_worktree: bool = False
    project: Project | None = None
    used_at: float = 0
    home_removed: bool = False
    adopted: bool = False
    """The thread was there before this chat, so it is neither hidden nor ever deleted."""
    queued: int = 0
    queue_paused: bool = False
    handed_back: bool = False
    known_turn_id: str | None = None
    """The newest turn of its thread that the chat shows."""
    in_doubt: bool = False
    """The gateway's chat may have more turns than that, or fewer, as after a restore."""
    left_threads: tuple[str, ...] = ()
    """Threads that were made for this chat, and that it has moved on from."""
    thread_id: str | None = None
    """Recorded before the thread is relied on. Short of the commit, it is one to delete."""
    forking_at: float | None = None
    """When a fork was asked for whose id has not been recorded."""
    lacks_tools: bool = False
    """Its thread goes back to one that another client started, so it has none of our tools."""
    background: tuple[Background, ...] = ()
    model: str | None = None
    model_provider: str | None = None
    """The pair is only shown, and never sent back."""
    grants: frozenset[str] = frozenset()
    """Fingerprints of the requests that the operator allowed for the rest of this chat."""

    @property
    def committed(self) -> bool:
        return self.state is State.COMMITTED

    @property
    def base(self) -> Source | None:
        """Give what the first turn starts from."""
        return self.parent or self.source

    @property
    def source_home_id(self) -> str:
        return (self.source and self.source.home_id) or self.home_id

    @property
    def has_folder(self) -> bool:
        with suppress(OSError):
            return Path(self.cwd).is_dir()
        return False

    @property
    def family(self) -> tuple[str, str]:
        """Name the branches of one source or, with none, those of one first chat."""
        return (
            self.home_id,
            self.source.id if self.source else f"of {self.first_key or self.chat_key}",
        )

    @property
    def own_threads(self) -> tuple[str, ...]:
        current = () if self.adopted or not self.thread_id else (self.thread_id,)
        return *self.left_threads, *current

    @property
    def facts(self) -> ChatFacts:
        source = self.source
        return ChatFacts(
            state=State.COMMITTED if self.committed else State.PENDING,
            model_locked=self.supervised,
            sandbox=self.permissions.sandbox,
            approval_policy=self.permissions.approval_policy,
            widened=self.permissions.widened,
            handed_back=self.handed_back,
            effort=None if self.choices.effort_is_default else self.choices.effort,
            plan=bool(self.choices.plan),
            queued=self.queued,
            queue_paused=self.queue_paused,
            fast=self.choices.fast,
            cwd=self.cwd,
            background=len(self.background),
            source_thread_id=source.id if source else None,
            source_catalog_id=catalog_of(source.home_id) if source and source.home_id else None,
            source_turn_id=source.end_turn_id if source else None,
            history=("full" if source.is_full else "messages") if source else None,
            parent_key=self.parent_key,
            moved_from=self.moved_from,
            variant=", ".join([str(self.number)] * (self.number > 1) + [*self.traits]) or None,
            in_worktree=self.in_worktree,
            project=self.project,
            source_home_id=None if self.home_id == DEFAULT_HOME_ID else self.home_id,
            home_removed=self.home_removed,
            thread_id=self.thread_id if self.committed else None,
            model=self.model,
            model_provider=self.model_provider,
            newer_than_branch=self.source_is_newer,
        )


class Changes(TypedDict, total=False):
    """The parts of a binding that can change."""

    state: State
    cwd: str
    permissions: Permissions
    connection: str | None
    choices: Choices
    ceiling: Ceiling
    source: Source | None
    source_is_newer: bool
    parent: Source | None
    number: int
    in_worktree: bool
    project: Project
    used_at: float
    forking_at: float | None
    lacks_tools: bool
    background: tuple[Background, ...]
    home_removed: bool
    adopted: bool
    queued: int
    queue_paused: bool
    handed_back: bool
    known_turn_id: str | None
    in_doubt: bool
    left_threads: tuple[str, ...]
    thread_id: str | None
    model: str | None
    model_provider: str | None
    grants: frozenset[str]


def new_key() -> str:
    return f"agent:main:codex:{secrets.token_hex(KEY_DIGITS // 2)}"
