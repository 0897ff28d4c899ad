"""The model's calls of tools, which are all that a legacy rollout has of most commands."""

import re
import shlex
from typing import Literal

import msgspec

from pilothouse.agents.codex.rollouts.shapes import MALFORMED, Change, Response

CALLS = frozenset({"function_call", "custom_tool_call", "local_shell_call"})
OUTPUTS = frozenset({"function_call_output", "custom_tool_call_output"})

_SHELLS = frozenset({"exec_command", "shell_command", "shell", "container.exec"})
_FOLLOW_UPS = frozenset({"write_stdin", "wait"})  # They bring more of a command's output.
_HEADER = re.compile(
    r"(?:(?:Process exited with code|Exit code:) (-?\d{1,10})\n|(Script failed)\n"
    r"|(?:Chunk ID|Wall time|Process|Original|Total output|Script).*+\n){1,8}+Output:\n?"
)
_PATCHED_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n?", re.MULTILINE)


class Call(msgspec.Struct, gc=False):
    kind: Literal["command", "file", "tool"]
    text: str


class Result(msgspec.Struct, gc=False):
    output: str
    exit_code: int | None = None
    has_failed: bool | None = None


class _Arguments(msgspec.Struct):
    cmd: str | list[str] = ""
    command: str | list[str] = ""
    input: str = ""


class _Exit(msgspec.Struct):
    exit_code: int


class _Wrapped(msgspec.Struct):
    output: str
    metadata: _Exit


_ARGUMENTS = msgspec.json.Decoder(_Arguments)


def call_in(call: Response) -> Call:
    given = call.arguments if isinstance(call.arguments, str) else call.input
    try:
        if call.name in _SHELLS:
            arguments = _ARGUMENTS.decode(given)
            return _shell_call(arguments.cmd or arguments.command)
        if call.type == "local_shell_call":
            return _shell_call(msgspec.convert(call.action, _Arguments).command)
        if call.name == "apply_patch":
            return Call("file", call.input or _ARGUMENTS.decode(given).input)
    except MALFORMED:
        return Call("tool", given)
    if call.name == "exec":  # In code mode a script runs the commands, and only it is recorded.
        return Call("command", given)
    if call.name in _FOLLOW_UPS:
        return Call("command", f"{call.name} {given}")
    return Call("tool", given)


def result_in(response: Response) -> Result:
    """Take off what Codex puts round an output for the model's sake."""
    text = response.output or ""
    if not isinstance(text, str):
        text = "".join(part.text or "" for part in text)
    if header := _HEADER.match(text):
        code = int(header[1]) if header[1] else None
        return Result(text[header.end() :], code, bool(code or header[2]))
    if text.startswith('{"output":'):
        try:
            wrapped = msgspec.json.decode(text, type=_Wrapped)
        except MALFORMED:
            return Result(text)
        return Result(wrapped.output, wrapped.metadata.exit_code, wrapped.metadata.exit_code != 0)
    return Result(text)


def script_of(command: list[str]) -> str:
    """Give a command as it was written, without the shell that ran it."""
    match command:
        case [_, "-c" | "-lc", script]:
            return script
        case ["apply_patch", patch]:
            return f"apply_patch\n{patch}"
    return shlex.join(command)


def changes_in(patch: str) -> dict[str, Change]:
    _, *pieces = _PATCHED_FILE.split(patch.partition("\n*** End Patch")[0] + "\n")
    changes = {}
    for action, path, body in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        if action == "Update":
            changes[path] = Change("update", unified_diff=body)
        else:
            changes[path] = Change(action.lower(), re.sub(r"(?m)^\+", "", body))
    return changes


def _shell_call(command: str | list[str]) -> Call:
    script = command if isinstance(command, str) else script_of(command)
    is_patch = script.startswith("apply_patch") and _PATCHED_FILE.search(script)
    return Call("file" if is_patch else "command", script)
