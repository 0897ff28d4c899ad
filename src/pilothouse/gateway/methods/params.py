"""What the methods' parameters have in common."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta

from pilothouse.protocol.shape import Shape

Id: TypeAlias = Annotated[str, Meta(min_length=1, max_length=256)]
Cursor: TypeAlias = Annotated[str, Meta(min_length=1, max_length=4096)]
Search: TypeAlias = Annotated[str, Meta(max_length=500)]
Folder: TypeAlias = Annotated[str, Meta(min_length=1, max_length=4096, pattern="^[^\0]*$")]
Offset: TypeAlias = Annotated[int, Meta(ge=0, le=2**53)]


class Params(Shape, forbid_unknown_fields=True):
    """An unknown parameter is refused, so that a misspelt one is never silently dropped."""


class CatalogParams(Params, kw_only=True):
    catalog_id: Literal["codex"] = "codex"


class Locator(CatalogParams):
    host_id: Id
    thread_id: Id

    def __post_init__(self) -> None:
        self.thread_id = self.thread_id.strip().lower()


class InChat(Params):
    session_key: Id
