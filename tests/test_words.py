"""Users meet session, chat, branch, machine and gateway, and put things away in two ways."""

import ast
import re
from pathlib import Path

import click

from pilothouse.chat.commands.table import COMMANDS
from pilothouse.cli.serve import pilothouse

PACKAGE = Path(__file__).parents[1] / "src/pilothouse"
RETIRED = re.compile(
    r"\b(threads?|sources?|hosts?|nodes?|supervis(ed|ion)|ordinary|locked|agent's home"
    r"|hid(e|es|den)|discard(s|ed)?)\b",
    re.IGNORECASE,
)
# Commands, options, files, methods and keys of the configuration keep their names.
NAMES = re.compile(
    r"\bnodes? (run|share|invite|list|approve|decline|revoke)\b|pilothouse nodes?\b|^ +nodes?  "
    r"|--node\b|/codex threads|(chats|codex) (hide|discard)|\w+(\.\w+)+",
    re.MULTILINE,
)
CODE = re.compile(r"\b(SELECT|FROM|WHERE|INTO|SET|TABLE|INDEX|PRAGMA|HTTP)\b|:thread|<\w+[ >]")
NOT_FOR_PEOPLE = (
    "agents/codex/tools/",  # Models read these, in the terms of OpenClaw's tools.
    "agents/codex/driver/loading.py: This conversation",  # A model reads this too.
    "agents/codex/appserver/errors.py",  # These three recognize Codex's own errors.
    "agents/codex/driver/lease.py",
    "agents/codex/home/threads.py: missing source",
    "protocol/events.py",  # The wire's reference has the wire's names.
    "protocol/methods/gateway.py: pairing invited",  # The audit log stores these two keys.
    "gateway/methods/nodes.py: invited a node",
    "gateway/routes.py: This Host",  # It is the HTTP header.
)


def retired_in(text):
    return RETIRED.findall(NAMES.sub("", text))


def helps(context):
    command = context.command
    yield context.command_path, command.get_help(context)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        if not (child := command.get_command(context, name)).hidden:
            yield from helps(click.Context(child, context, name))


def sentences(source):
    """Give the strings that have several words, but for docstrings, assertions and code."""
    pending = [ast.parse(source.read_text())]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Constant):
            if isinstance(text := node.value, str) and " " in text and not CODE.search(text):
                yield text
        elif not isinstance(node, ast.Assert) and not is_docstring(node):
            pending += ast.iter_child_nodes(node)


def is_docstring(node):
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def test_no_help_has_a_retired_word():
    texts = dict(helps(click.Context(pilothouse, info_name="pilothouse", terminal_width=500)))
    texts |= {command.name: f"{command.usage} {command.help}" for command in COMMANDS}
    assert "--machine NAME" in texts["pilothouse codex show"]
    assert {name: found for name, text in texts.items() if (found := retired_in(text))} == {}


def test_no_message_has_a_retired_word():
    found = [
        f"{source.relative_to(PACKAGE).as_posix()}: {text}"
        for source in PACKAGE.rglob("*.py")
        for text in sentences(source)
        if retired_in(text)
    ]
    assert [each for each in found if not each.startswith(NOT_FOR_PEOPLE)] == []
