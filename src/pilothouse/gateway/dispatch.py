"""The one place where a call's scope and parameters are checked, and its handler is found."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import msgspec

from pilothouse.chat.control import Control
from pilothouse.errors import Reason, RefusedError
from pilothouse.gateway.connection import Connection
from pilothouse.gateway.methods.nodes import NODE_METHODS
from pilothouse.handlers import handlers_of
from pilothouse.protocol.methods import METHODS
from pilothouse.protocol.methods.base import Operation
from pilothouse.protocol.scopes import Scope

T = TypeVar("T", bound=msgspec.Struct)

_IGNORED_PARAMS = {"agentId", "sourceHomeId"}  # OpenClaw's clients send them with any call.


class Dispatcher:
    def __init__(
        self, parts: list[object], control: Control, require_catalog: Callable[[], None]
    ) -> None:
        self._handlers = handlers_of(*parts)
        self._control = control
        self._require_catalog = require_catalog

    async def answer(self, caller: Connection, name: str, params: object) -> object:
        if caller.node and (shape := NODE_METHODS.get(name)):
            return await self._handlers[shape](_parsed(name, shape, params), caller.node)
        if (method := METHODS.get(name)) is None:
            raise RefusedError(
                Reason.UNKNOWN_METHOD,
                f"unknown method: {name}. The hello's `features` lists them all.",
            )
        # A node has no scopes, so it can call none of these.
        usual = method.scope or (Scope.ADMIN if caller.node else None)
        for scope in filter(None, [usual, method.also_needs]):
            caller.require(scope, "An operator asks for it when connecting.")
        if name.startswith("sessions.catalog."):
            self._require_catalog()
        request = _parsed(name, method.request, params)
        if reason := request.why_admin():
            caller.require(Scope.ADMIN, reason)
        if isinstance(request, Operation) and method.request not in self._handlers:
            return method.to_answer(await self._control.perform(caller.sender, request))
        return method.to_answer(await self._handlers[method.request](request, caller))


def _parsed(name: str, shape: type[T], params: Any) -> T:
    known = _names(shape)
    if isinstance(params, dict):
        params = {k: v for k, v in params.items() if k in known or k not in _IGNORED_PARAMS}
    try:
        return msgspec.convert({} if params is None else params, shape)
    except msgspec.ValidationError as error:
        fault = f"{str(error)[:300]}. It takes {', '.join(known) or 'none'}."
        raise RefusedError(Reason.BAD_PARAMS, f"Bad parameters for {name}: {fault}") from None


@cache
def _names(shape: type[msgspec.Struct]) -> list[str]:
    return [field.encode_name for field in msgspec.structs.fields(shape)]
