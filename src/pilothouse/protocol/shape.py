"""The bases of everything that crosses the wire."""

from typing import Annotated, Any, TypeAlias

import msgspec

KIB = 1024
MIB = 1024 * KIB

JsonObject: TypeAlias = dict[str, Any]
Id: TypeAlias = Annotated[str, msgspec.Meta(min_length=1, max_length=256)]
Cursor: TypeAlias = Annotated[str, msgspec.Meta(min_length=1, max_length=4096)]


class Shape(msgspec.Struct, rename="camel", omit_defaults=True):
    """A field with a default is left out while it has that value, so none is ever null.

    Unknown fields are dropped on the way in, which makes every shape an allow-list.
    """


class Done(Shape):
    ok: bool
