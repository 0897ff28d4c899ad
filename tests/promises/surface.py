"""All that programs may rely on, one promise a line. Run it to add new ones to `surface.txt`.

What a caller must give stands in a promise's own line, so to require more breaks it. What a caller
may give has a line of its own.
"""

import enum
import inspect
import typing
from pathlib import Path

import click
import msgspec
from pilothouse.gateway.app import make_app

import pilothouse
from pilothouse.agents.codex.appserver import api
from pilothouse.agents.codex.tools.table import SESSION_TOOLS, thread_tool
from pilothouse.agents.codex.tools.threads import ThreadTool
from pilothouse.cli.serve import pilothouse as root_command
from pilothouse.config.schema import Document
from pilothouse.gateway.methods.nodes import NODE_METHODS
from pilothouse.protocol import journal
from pilothouse.protocol.events import EVENTS
from pilothouse.protocol.methods import METHODS, OPERATIONS
from pilothouse.protocol.node_control import _link_names
from pilothouse.protocol.nodes import Command

RECORD = Path(__file__).with_name("surface.txt")


def recorded():
    return set(RECORD.read_text().splitlines())


def current():
    return {*_python(), *_commands(root_command, "pilothouse"), *_wire(), *_link(), *_others()}


def _python():
    for name in pilothouse.__all__:
        thing = getattr(pilothouse, name)
        yield f"python {name}"
        if isinstance(thing, enum.EnumType):
            yield from (f"python {name}.{each.name} = {each.value}" for each in thing)
        elif isinstance(thing, type) and issubclass(thing, Exception):
            yield f"python {name} is a {thing.__base__.__name__}"
        elif isinstance(thing, type):
            yield from _members(name, thing)
    yield from _signature("Client", pilothouse.Client)
    yield from _signature("Image", pilothouse.Image)


def _members(name, kind):
    is_shape = issubclass(kind, msgspec.Struct)
    sent_as = {f.name: f.encode_name for f in msgspec.structs.fields(kind)} if is_shape else {}
    for attribute, member in inspect.getmembers(kind):
        if attribute in sent_as:
            yield f"python {name}.{attribute}, on the wire {sent_as[attribute]}"
        elif inspect.isfunction(member) and not attribute.startswith("_"):
            yield from _signature(f"{name}.{attribute}", member)
        elif not attribute.startswith("_"):
            yield f"python {name}.{attribute}"


def _signature(name, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    yield f"python {name}({', '.join(p.name for p in parameters if p.default is p.empty)})"
    for place, each in enumerate(parameters, start=1):
        if each.default is not each.empty:
            how = "" if each.kind is each.KEYWORD_ONLY else f", argument {place}"
            yield f"python {name} takes {each.name}{how}"


def _commands(command, path):
    arguments = [p.name.upper() for p in command.params if p.required]
    yield " ".join(["command", path, *arguments])
    for each in command.params:
        names = [each.name.upper()] if isinstance(each, click.Argument) else each.opts
        for name in () if each.required else (*names, *each.secondary_opts):
            yield f"command {path} takes {name}"
        for choice in getattr(each.type, "choices", ()):
            yield f"command {path} takes {names[-1]} {choice}"
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from _commands(command.get_command(context, name), f"{path} {name}")


def _wire():
    for name, method in METHODS.items():
        yield f"method {name} needs {method.scope or 'a login'}"
        yield from _fields(f"method {name}", method.request)
    yield from (f"event {name} needs {event.scope}" for name, event in EVENTS.items())
    yield from (f"route {route.path}" for route in make_app(None).routes)


def _link():
    """A node may be of another release. Its approvals and its journal are stored by these names."""
    yield from (f"node method {name}" for name in NODE_METHODS)
    yield from (f"node command {command}" for command in Command)
    for command, operation in OPERATIONS.items():
        yield from _fields(f"node command {command}", operation, _link_names(operation))
    for event in typing.get_args(journal.HostEvent):
        yield from _fields(f"journal {event.__struct_config__.tag}", event)


def _others():
    for tool in (*SESSION_TOOLS, thread_tool(ThreadTool)):
        yield from _fields(f"tool {tool.name}", tool.arguments)
    yield from _keys(Document, "")
    yield f"Codex stores our threads as {api.CLIENT_NAME} and {api.THREAD_SOURCE}"


def _fields(name, shape, names=None):
    fields = {f.encode_name: f.required for f in msgspec.structs.fields(shape)}
    if names is not None:
        fields = {names[each]: required for each, required in fields.items() if each in names}
    yield f"{name}({', '.join(sorted(each for each, required in fields.items() if required))})"
    yield from (f"{name} takes {each}" for each, required in fields.items() if not required)


def _keys(section, prefix):
    for field in msgspec.structs.fields(section):
        key = prefix + field.encode_name
        inner = [t for t in (field.type, *typing.get_args(field.type)) if _is_section(t)]
        if inner:
            yield from _keys(inner[0], f"{key}.")
        else:
            yield f"key {key}"


def _is_section(kind):
    return isinstance(kind, msgspec.StructMeta)


if __name__ == "__main__":
    RECORD.touch()
    RECORD.write_text("".join(f"{line}\n" for line in sorted(recorded() | current())))
