"""The method table: the one place where scopes and parameters are checked."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, TypeAlias, get_type_hints

import msgspec

from pilothouse.channels import extras
from pilothouse.errors import Reason, RefusedError
from pilothouse.gateway.context import Call
from pilothouse.gateway.methods import (
    audit,
    catalog,
    chat,
    devices,
    hosts,
    nodes,
    queue,
    requests,
    sessions,
    threads,
    tools,
)
from pilothouse.gateway.methods.params import Params
from pilothouse.protocol.scopes import Scope
from pilothouse.protocol.shape import JsonObject

_IGNORED_PARAMS = ("agentId", "sourceHomeId")  # OpenClaw's clients send them.

Handler: TypeAlias = Callable[[Call, Any], Awaitable[object]]


class Method(NamedTuple):
    scope: Scope | None  # None is for any operator.
    handler: Handler


async def health(call: Call, params: Params) -> JsonObject:
    config, problems = call.gateway.config, await call.gateway.storage_problems()
    warnings = [*problems, *config.warnings, *extras.missing(config.current)]
    supervision = config.current.codex.supervision.enabled
    return {
        "ok": not problems,
        "demo": call.gateway.demo,
        "supervision": supervision,
        "warnings": warnings,
    }


METHODS = {
    "health": Method(Scope.READ, health),
    "sessions.catalog.list": Method(Scope.WRITE, catalog.list_rows),
    "sessions.catalog.subscribe": Method(Scope.WRITE, catalog.subscribe),
    "sessions.catalog.get": Method(Scope.WRITE, catalog.get),
    "sessions.catalog.read": Method(Scope.WRITE, catalog.read),
    "sessions.catalog.find": Method(Scope.WRITE, catalog.find),
    "sessions.catalog.export": Method(Scope.WRITE, catalog.export),
    "sessions.catalog.why": Method(Scope.WRITE, catalog.why),
    "sessions.catalog.watch": Method(Scope.WRITE, catalog.watch),
    "sessions.catalog.watches": Method(Scope.WRITE, catalog.watches),
    "sessions.catalog.resolve": Method(Scope.WRITE, catalog.resolve),
    "sessions.catalog.continue": Method(Scope.WRITE, threads.continue_thread),
    "sessions.catalog.discard": Method(Scope.WRITE, threads.discard),
    "sessions.catalog.descendants": Method(Scope.WRITE, threads.descendants),
    "sessions.catalog.archive": Method(Scope.WRITE, threads.archive),
    "sessions.catalog.unarchive": Method(Scope.WRITE, threads.unarchive),
    "sessions.catalog.steer": Method(Scope.WRITE, threads.steer),
    "sessions.catalog.interrupt": Method(Scope.WRITE, threads.interrupt),
    "sessions.list": Method(Scope.READ, sessions.list_chats),
    "sessions.get": Method(Scope.READ, sessions.get),
    "sessions.create": Method(Scope.WRITE, sessions.create),
    "sessions.patch": Method(Scope.WRITE, sessions.patch),
    "sessions.reset": Method(Scope.WRITE, sessions.reset),
    "sessions.delete": Method(Scope.WRITE, sessions.delete),
    "sessions.discard": Method(Scope.WRITE, sessions.discard),
    "models.list": Method(Scope.WRITE, sessions.list_models),
    "commands.list": Method(Scope.WRITE, chat.list_commands),
    "chat.send": Method(Scope.WRITE, chat.send),
    "chat.steer": Method(Scope.WRITE, chat.steer),
    "chat.abort": Method(Scope.WRITE, chat.abort),
    "chat.release": Method(Scope.WRITE, chat.release),
    "chat.complete": Method(Scope.WRITE, chat.complete),
    "chat.queue.list": Method(Scope.WRITE, queue.list_queued),
    "chat.queue.edit": Method(Scope.WRITE, queue.edit),
    "chat.queue.remove": Method(Scope.WRITE, queue.remove),
    "chat.queue.resume": Method(Scope.WRITE, queue.resume),
    "chat.history": Method(Scope.WRITE, chat.history),
    "chat.image": Method(Scope.WRITE, chat.image),
    "tools.invoke": Method(Scope.WRITE, tools.invoke),
    "plugin.approval.list": Method(Scope.APPROVALS, requests.list_approvals),
    "plugin.approval.resolve": Method(Scope.APPROVALS, requests.decide),
    "question.list": Method(Scope.APPROVALS, requests.list_questions),
    "question.resolve": Method(Scope.APPROVALS, requests.answer),
    "away.list": Method(Scope.APPROVALS, hosts.list_away),
    "away.set": Method(Scope.APPROVALS, hosts.set_away),
    "usage.list": Method(Scope.WRITE, hosts.list_usage),
    "audit.list": Method(Scope.ADMIN, audit.list_entries),
    "device.invite": Method(Scope.PAIRING, devices.invite),
    "device.list": Method(Scope.PAIRING, devices.list_devices),
    "device.rename": Method(Scope.PAIRING, devices.rename),
    "device.revoke": Method(Scope.PAIRING, devices.revoke),
    "device.logout": Method(None, devices.log_out),
    "node.list": Method(Scope.READ, nodes.list_nodes),
    "node.invite": Method(Scope.PAIRING, nodes.invite),
    "node.pair.list": Method(Scope.PAIRING, nodes.list_requests),
    "node.pair.approve": Method(Scope.PAIRING, nodes.approve),
    "node.pair.decline": Method(Scope.PAIRING, nodes.decline),
    "node.revoke": Method(Scope.PAIRING, nodes.revoke),
}
NODE_METHODS: dict[str, Handler] = {
    "node.invoke.result": nodes.take_result,
    "node.event": nodes.take_event,
    # An OpenClaw node tells of things that we have no use for, and wants that acknowledged.
    "node.pluginTools.update": nodes.take_news,
    "node.runnerInventory.update": nodes.take_news,
    "node.skills.update": nodes.take_news,
}
_HANDLERS = {name: method.handler for name, method in METHODS.items()} | NODE_METHODS
_PARAMS = {name: get_type_hints(handler)["params"] for name, handler in _HANDLERS.items()}


async def dispatch(call: Call, name: str, params: object) -> object:
    if name in METHODS:
        # A node has no scopes, so it can call none of these.
        if scope := METHODS[name].scope or (call.caller.node and Scope.ADMIN):
            call.require(scope, "An operator asks for it when connecting.")
    elif not (name in NODE_METHODS and call.caller.node):
        raise RefusedError(
            Reason.UNKNOWN_METHOD, f"unknown method: {name}. The hello's `features` lists them all."
        )
    if name.startswith("sessions.catalog."):
        call.gateway.require_catalog()
    return await _HANDLERS[name](call, _parsed(name, {} if params is None else params))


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
