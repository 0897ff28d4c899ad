"""Finding the handler of a request by the request's type."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias, TypeVar

Handler: TypeAlias = Callable[..., Awaitable[Any]]
_H = TypeVar("_H", bound=Handler)


def handler(function: _H) -> _H:
    """Mark a method as the handler of the type that its first parameter has."""
    _, request, *_ = inspect.signature(function).parameters.values()
    function.__dict__["handles"] = request.annotation
    return function


def handlers_of(*parts: object) -> dict[type, Handler]:
    return {
        member.handles: getattr(part, name)
        for part in parts
        for name, member in vars(type(part)).items()
        if hasattr(member, "handles")
    }
