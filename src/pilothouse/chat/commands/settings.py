"""The commands that show or change how a chat's turns run."""

from pilothouse.chat.commands.call import Answer, Arguments, Call
from pilothouse.config.schema import APPROVAL_POLICIES, SANDBOXES
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Chat
from pilothouse.protocol.methods.operations import DEFAULT, Adjust
from pilothouse.protocol.scopes import Scope, allows

_PRESETS = {DEFAULT: (DEFAULT, DEFAULT), "yolo": ("danger-full-access", "never")}


async def model(call: Call, arguments: Arguments) -> Answer:
    if not arguments.first:
        return Answer(describe_model(call.chat))
    chat = await _adjust(
        call, Adjust(chat_key=call.key, by=call.sender.name, model=arguments.first)
    )
    return Answer(describe_model(chat) + _when(chat))


async def fast(call: Call, arguments: Arguments) -> Answer:
    if arguments.first in (None, "status"):
        return Answer(describe_fast(call.chat))
    chat = await _adjust(
        call, Adjust(chat_key=call.key, by=call.sender.name, fast=arguments.first == "on")
    )
    return Answer(describe_fast(chat) + _when(chat))


async def effort(call: Call, arguments: Arguments) -> Answer:
    if not arguments.first:
        return Answer(describe_effort(call.chat))
    chat = await _adjust(
        call, Adjust(chat_key=call.key, by=call.sender.name, effort=arguments.first)
    )
    return Answer(describe_effort(chat) + _when(chat))


async def plan(call: Call, arguments: Arguments) -> Answer:
    if arguments.first == "status":
        return Answer(describe_plan(call.chat))
    wanted = arguments.first != "off"
    chat = await _adjust(call, Adjust(chat_key=call.key, by=call.sender.name, plan=wanted))
    return Answer(describe_plan(chat) + _when(chat))


async def permissions(call: Call, arguments: Arguments) -> Answer:
    if arguments.words in ([], ["status"]):
        return Answer(describe_permissions(call.chat))
    change = Adjust(
        chat_key=call.key, by=call.sender.name, may_widen=allows(call.sender.scopes, Scope.ADMIN)
    )
    for word in arguments.words:
        if word in SANDBOXES:
            change.sandbox = word
        elif word in APPROVAL_POLICIES:
            change.approval_policy = word
        elif word in _PRESETS:
            change.sandbox, change.approval_policy = _PRESETS[word]
        else:
            raise RefusedError(Reason.BAD_PARAMS, "`status` only shows. Give it by itself.")
    chat = await _adjust(call, change)
    return Answer(describe_permissions(chat) + _when(chat))


def describe_model(chat: Chat) -> str:
    name = chat.model or "Codex's choice"
    return f"Model: {name}{', which this chat keeps' * chat.model_locked}."


def describe_fast(chat: Chat) -> str:
    states = {True: "on, if the model has it", False: "off", None: "as Codex is configured"}
    return f"Fast mode: {states[chat.fast]}."


def describe_effort(chat: Chat) -> str:
    return f"Reasoning effort: {chat.effort or 'as Codex is configured'}."


def describe_plan(chat: Chat) -> str:
    return "Plan mode: on. `/plan off` ends it." if chat.plan else "Plan mode: off."


def describe_permissions(chat: Chat) -> str:
    warning = " That is wider than the configuration's; `/codex permissions default` undoes it."
    return f"Sandbox: {chat.sandbox}. Approvals: {chat.approval_policy}.{warning * chat.widened}"


async def _adjust(call: Call, change: Adjust) -> Chat:
    await call.perform(change)
    return await call.chat_now()


def _when(chat: Chat) -> str:
    return " The running turn goes on as it began." if chat.run_id else ""
