"""The third interface to an agent: its stored files, as records to search and to count tokens by.

It needs no running agent, and only reads. It is pickled to the process that builds the index.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeAlias

import msgspec

from pilothouse.protocol.catalog import Project
from pilothouse.protocol.search import HitKind


class ThreadFile(NamedTuple):
    """The file to which a thread's next turn would go, as it looked in a scan."""

    thread_id: str
    path: str
    size: int
    modified_ns: int
    is_archived: bool


class About(msgspec.Struct, frozen=True):
    """A read from the start gives this first. It also means: forget all that was read before."""

    created_at: int
    source: str
    cwd: str | None = None
    model_provider: str | None = None
    git_branch: str | None = None
    parent_id: str | None = None
    """The thread whose sub-agent it is."""
    forked_from_id: str | None = None
    project: Project | None = None
    """It is there if the agent noted the remote of the thread's repository."""


class Text(msgspec.Struct, gc=False):
    """Words that a transcript shows, in the item and the turn that it shows them in."""

    kind: HitKind
    text: str
    turn_id: str
    item_id: str
    at: int
    place: str
    """A short note by which `Records.texts` finds it again, even if the file is moved or packed."""
    is_inherited: bool = False
    """It is of a thread that this one was forked from."""


class Tokens(msgspec.Struct, gc=False):
    """What one call of a model took.

    With no `call_id`, none is given twice, nor for a fork's inherited turns.
    """

    at: int
    model: str
    input: int
    cached_input: int
    output: int
    call_id: str = ""
    """With one, the call counts once, however many threads give it. A thread's last word holds."""
    is_inherited: bool = False
    """Then it counts for this thread only if the one that made the call is gone."""


class Undone(msgspec.Struct):
    """The texts of these turns, which were given before, are no longer in the thread."""

    turn_ids: list[str]


class Named(msgspec.Struct):
    """What the thread is called now, if its agent keeps that in the thread's own file."""

    name: str | None


class Checkpoint(msgspec.Struct):
    """A later read can go on from here. It comes last, and after every few MiB."""

    state: bytes


Record: TypeAlias = About | Text | Tokens | Undone | Named | Checkpoint


class Records(Protocol):
    def scan(self) -> Iterator[ThreadFile]:
        """Give one file for each thread, without opening any. Raise `OSError` if it cannot tell."""

    def sizes(self) -> Counter[str]:
        """Give the bytes of all the files of each thread. Raise `OSError` if it cannot tell."""

    def names(self) -> Mapping[str, str] | None:
        """Give the name of each thread that has one, or None if only `read` tells."""

    def read(self, file: ThreadFile, checkpoint: bytes | None) -> Iterator[Record]:
        """Give what follows a checkpoint or, if that no longer fits the file, all of the thread.

        It streams, and passes over what it does not understand. It raises only `OSError`.
        """

    def texts(self, file: ThreadFile, places: Sequence[str]) -> list[str | None]:
        """Give the texts at some places again, with None for any that is gone."""
