"""What the last release promised. Run this at a release, and at no other time, to record it.

Each line of `released.txt` is a subject and its parts: a command and its flags, a method and its
parameters, a result and its fields. A part that a caller must give ends in `!`.
"""

import enum
import inspect
import re
import typing
from pathlib import Path

import click
import msgspec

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
from pilothouse.protocol.node_control import link_names
from pilothouse.protocol.nodes import Command

RECORD = Path(__file__).with_name("released.txt")
ROOT = Path(__file__).parents[2]


def recorded():
    lines = (line.partition(":") for line in RECORD.read_text().splitlines())
    return {subject: set(parts.split()) for subject, _, parts in lines}


def for_users():
    return dict([*_python(), *_commands(root_command, "pilothouse"), *_wire(), *_keys(Document)])


def between_releases():
    """No upgrade step can change these. They are stored, or cross to another release's node."""
    found = {"node calls": set(NODE_METHODS), "node reads": set(Command)}
    for command, operation in OPERATIONS.items():
        found[f"node {command}"] = _fields(operation, link_names(operation))
    for event in typing.get_args(journal.HostEvent):
        found[f"journal {event.__struct_config__.tag}"] = _fields(event)
    return found | {"stored in Codex": {api.CLIENT_NAME, api.THREAD_SOURCE}}


def breaches(promised, offered):
    """Give each subject and part that has gone, or that a caller must now give."""
    for subject, parts in promised.items():
        if subject not in offered:
            yield subject, subject.split()[-1]
            continue
        kept = offered[subject] | {part.rstrip("!") for part in offered[subject]}
        gone = {part for part in parts if part.rstrip("!") not in kept}
        demanded = {part for part in offered[subject] - parts if part.endswith("!")}
        yield from ((subject, part.rstrip("!")) for part in sorted(gone | demanded))


def shown_in(docs, promises):
    """Keep the parts that the docs name, in Python's spelling or the wire's."""

    def plain(text):
        return text.replace("_", "").lower()

    words = set(re.findall(r"[\w-]+", plain(docs)))
    return {
        subject: {p for p in parts if p.endswith("!") or set(plain(p).split(".")) <= words}
        for subject, parts in promises.items()
    }


def record(promises):
    lines = (" ".join([f"{subject}:", *sorted(parts)]) for subject, parts in promises.items())
    RECORD.write_text("".join(f"{line}\n" for line in sorted(lines)))


def _python():
    yield "python pilothouse", set(pilothouse.__all__)
    for name in pilothouse.__all__:
        if isinstance(thing := getattr(pilothouse, name), enum.EnumType):
            yield f"python {name}", set(thing.__members__)
        elif isinstance(thing, msgspec.StructMeta):
            yield f"python {name}", {each for each in dir(thing) if not each.startswith("_")}
    yield "python Client", _parameters(pilothouse.Client)
    for name, call in inspect.getmembers(pilothouse.Client, inspect.isfunction):
        if not name.startswith("_"):
            yield f"python Client {name}", _parameters(call)


def _parameters(call):
    parameters = inspect.signature(call).parameters.values()
    return {p.name + "!" * (p.default is p.empty) for p in parameters if p.name != "self"}


def _commands(command, path):
    parts = set()
    for each in command.params:
        names = [each.name.upper()] if isinstance(each, click.Argument) else each.opts
        parts |= {name + "!" * each.required for name in (*names, *each.secondary_opts)}
    yield path, parts
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from _commands(command.get_command(context, name), f"{path} {name}")


def _wire():
    yield from ((f"method {name}", _fields(method.request)) for name, method in METHODS.items())
    yield "events", set(EVENTS)
    for tool in (*SESSION_TOOLS, thread_tool(ThreadTool)):
        yield f"tool {tool.name}", _fields(tool.arguments)


def _fields(shape, names=None):
    fields = msgspec.structs.fields(shape)
    names = {f.encode_name: f.encode_name for f in fields} if names is None else names
    return {names[f.encode_name] + "!" * f.required for f in fields if f.encode_name in names}


def _keys(section, path="keys of config"):
    fields = msgspec.structs.fields(section)
    yield path, {field.encode_name for field in fields}
    for field in fields:
        for inner in (field.type, *typing.get_args(field.type)):
            if isinstance(inner, msgspec.StructMeta):
                yield from _keys(inner, f"{path}.{field.encode_name}")


if __name__ == "__main__":
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    record(shown_in("\n".join(map(Path.read_text, pages)), for_users()) | between_releases())
