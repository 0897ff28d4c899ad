"""How a method is declared: as a struct of its parameters, typed by its result."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeAlias, TypeVar, get_args

import msgspec
from msgspec import Meta

from pilothouse.protocol.audit import Audited
from pilothouse.protocol.catalog import CATALOG_ID, LOCAL_HOST_ID, CatalogId, ThreadRef, home_of
from pilothouse.protocol.nodes import control_command
from pilothouse.protocol.scopes import Scope
from pilothouse.protocol.shape import Cursor, Done, Id, Shape

T = TypeVar("T")

Search: TypeAlias = Annotated[str, Meta(max_length=500)]
Folder: TypeAlias = Annotated[str, Meta(min_length=1, max_length=4096, pattern="^[^\0]*$")]
Offset: TypeAlias = Annotated[int, Meta(ge=0, le=2**53)]
Count: TypeAlias = Annotated[int, Meta(ge=1, le=1000)]
Cursors: TypeAlias = Annotated[dict[Id, Cursor], Meta(max_length=1000)]
SomeText: TypeAlias = Annotated[str, Meta(max_length=1_000_000, pattern=r"\S")]

# OpenClaw requires it, and a default that a factory makes is never left out.
USUAL_CATALOG: Any = msgspec.field(default_factory=lambda: CATALOG_ID)

# Git writes there outside any sandbox, and some places would lift that of other chats.
PLACING_A_WORKTREE = "Only an admin chooses where a worktree goes."


class Request(Shape, Generic[T], forbid_unknown_fields=True):
    """An unknown parameter is refused, so that a misspelt or a newer one is never dropped."""

    method: ClassVar["Method"]

    @classmethod
    def result_type(cls) -> Any:
        (result,) = get_args(cls.__orig_bases__[0])  # type: ignore[attr-defined]
        return result

    def why_admin(self) -> str | None:
        """Say why these parameters need an admin, if they do."""
        return None


class Operation(Request[T]):
    """A request that a host serves. The same value goes to our own runner, or over a node's link.

    On the link each field has its attribute's name, whatever the wire calls it.
    """

    command: ClassVar[str]
    kind: ClassVar[Literal["query", "action", "answer"]] = "action"
    audit_action: ClassVar[str | None] = None

    def audited(self) -> Audited | None:
        """Give what the audit log records of it, which is never a message or an answer."""
        return Audited(self.audit_action) if self.audit_action else None

    def starts_work(self) -> bool:
        """Then it is refused on a node too while the gateway's switches forbid turns."""
        return False

    def only_stops(self) -> bool:
        """Then it must work on a full disk, which the turn itself may be filling."""
        return False


class OnHost(Operation[T], kw_only=True):
    host_id: Id = LOCAL_HOST_ID


class OnChat(Operation[T], kw_only=True):
    chat_key: Id = msgspec.field(name="sessionKey")


class OnThread(Operation[T], kw_only=True):
    catalog_id: CatalogId = USUAL_CATALOG
    host_id: Id
    thread_id: Id
    source_home_id: Id | None = None

    def __post_init__(self) -> None:
        self.thread_id = self.thread_id.strip().lower()
        self.source_home_id = home_of(self.catalog_id) or self.source_home_id

    @property
    def thread(self) -> ThreadRef:
        return ThreadRef(self.thread_id, self.source_home_id)


@dataclass(frozen=True)
class Method:
    name: str
    scope: Scope | None
    """None is for any operator."""
    request: type[Request[Any]]
    also_needs: Scope | None
    under: str | None
    """The key under which the wire gives the result, if it is not an object by itself."""

    @cached_property
    def answer_type(self) -> Any:
        result = self.request.result_type()
        if self.under:
            return msgspec.defstruct(f"{self.request.__name__}Answer", [(self.under, result)])
        return Done if result is type(None) else result

    def to_answer(self, result: object) -> object:
        if self.under:
            return {self.under: result}
        return Done(ok=True) if result is None else result

    def from_answer(self, answer: object) -> Any:
        if self.under:
            return getattr(answer, self.under)
        return None if isinstance(answer, Done) else answer


METHODS: dict[str, Method] = {}
OPERATIONS: dict[str, type[Operation[Any]]] = {}
AUDIT_WORDING: dict[str, str] = {}
"""Keyed by an action, whose detail then follows the words, or by an action and its detail."""

_R = TypeVar("_R", bound=type[Request[Any]])
_O = TypeVar("_O", bound=type[Operation[Any]])


def method(
    name: str,
    scope: Scope | None,
    *,
    also_needs: Scope | None = None,
    under: str | None = None,
    audit: Mapping[str, str] = {},
) -> Callable[[_R], _R]:
    """Offer a request on the wire. An operation then needs no handler at the gateway."""

    def declare(request: _R) -> _R:
        request.method = METHODS[name] = Method(name, scope, request, also_needs, under)
        AUDIT_WORDING.update(audit)
        return request

    return declare


def operation(
    kind: Literal["query", "action", "answer"] = "action", *, audit: Mapping[str, str] = {}
) -> Callable[[_O], _O]:
    """Have every host serve a request. On a node, an action needs an admin."""

    def declare(request: _O) -> _O:
        name = re.sub(r"(?<!^)(?=[A-Z])", "-", request.__name__).lower()
        request.command, request.kind = control_command(name), kind
        request.audit_action = next(iter(audit), None)
        OPERATIONS[request.command] = request
        AUDIT_WORDING.update(audit)
        return request

    return declare
