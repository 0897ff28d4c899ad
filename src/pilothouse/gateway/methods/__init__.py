"""The method table: the one place where scopes and parameters are checked."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, get_type_hints

import msgspec

from pilothouse.errors import Reason, RefusedError
from pilothouse.gateway.context import Call
from pilothouse.gateway.methods import catalog, chat, devices, requests
from pilothouse.gateway.methods.params import Params
from pilothouse.protocol.scopes import Scope, allows
from pilothouse.protocol.shape import JsonObject

_IGNORED_PARAMS = ("agentId", "sourceHomeId")  # OpenClaw's clients send them.


class Method(NamedTuple):
    scope: Scope
    handler: Callable[[Call, Any], Awaitable[object]]


async def health(call: Call, params: Params) -> JsonObject:
    return {"ok": True, "demo": call.gateway.demo, "warnings": call.gateway.config.warnings}


METHODS = {
    "health": Method(Scope.READ, health),
    "sessions.catalog.list": Method(Scope.WRITE, catalog.list_rows),
    "sessions.catalog.subscribe": Method(Scope.WRITE, catalog.subscribe),
    "sessions.catalog.get": Method(Scope.WRITE, catalog.get),
    "sessions.catalog.read": Method(Scope.WRITE, catalog.read),
    "sessions.catalog.resolve": Method(Scope.WRITE, catalog.resolve),
    "sessions.catalog.continue": Method(Scope.WRITE, catalog.continue_thread),
    "sessions.catalog.discard": Method(Scope.WRITE, catalog.discard),
    "sessions.catalog.descendants": Method(Scope.WRITE, catalog.descendants),
    "sessions.catalog.archive": Method(Scope.WRITE, catalog.archive),
    "sessions.catalog.unarchive": Method(Scope.WRITE, catalog.unarchive),
    "sessions.list": Method(Scope.READ, chat.list_chats),
    "sessions.patch": Method(Scope.WRITE, chat.patch),
    "sessions.reset": Method(Scope.WRITE, chat.reset),
    "sessions.delete": Method(Scope.WRITE, chat.delete),
    "chat.send": Method(Scope.WRITE, chat.send),
    "chat.steer": Method(Scope.WRITE, chat.steer),
    "chat.abort": Method(Scope.WRITE, chat.abort),
    "chat.history": Method(Scope.WRITE, chat.history),
    "chat.image": Method(Scope.WRITE, chat.image),
    "plugin.approval.list": Method(Scope.APPROVALS, requests.list_approvals),
    "plugin.approval.resolve": Method(Scope.APPROVALS, requests.decide),
    "question.list": Method(Scope.APPROVALS, requests.list_questions),
    "question.resolve": Method(Scope.APPROVALS, requests.answer),
    "device.invite": Method(Scope.PAIRING, devices.invite),
    "device.list": Method(Scope.PAIRING, devices.list_devices),
    "device.revoke": Method(Scope.PAIRING, devices.revoke),
}
_PARAMS = {name: get_type_hints(method.handler)["params"] for name, method in METHODS.items()}


async def dispatch(call: Call, name: str, params: object) -> object:
    method = METHODS.get(name)
    if method is None:
        raise RefusedError(
            Reason.UNKNOWN_METHOD, f"unknown method: {name}. The hello's `features` lists them all."
        )
    if not allows(call.caller.scopes, method.scope):
        raise RefusedError(
            Reason.MISSING_SCOPE,
            f"missing scope: {method.scope}. Ask for it when you connect.",
            {"missingScope": method.scope},
        )
    if name.startswith("sessions.catalog."):
        call.gateway.require_catalog()
    return await method.handler(call, _parsed(name, {} if params is None else params))


def _parsed(name: str, params: object) -> object:
    if isinstance(params, dict):
        params = {key: value for key, value in params.items() if key not in _IGNORED_PARAMS}
    try:
        return msgspec.convert(params, _PARAMS[name])
    except msgspec.ValidationError as error:
        known = ", ".join(field.encode_name for field in msgspec.structs.fields(_PARAMS[name]))
        raise RefusedError(
            Reason.BAD_PARAMS,
            f"Bad parameters for {name}: {str(error)[:300]}. It takes {known or 'none'}.",
        ) from None
