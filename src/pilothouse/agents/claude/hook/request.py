"""What Claude Code asks the hook to allow."""

import os

import msgspec

from pilothouse.agents.claude import calls
from pilothouse.agents.hook.request import HookInput, Subject, notes_on
from pilothouse.protocol.requests import FileChange

_NEED_MORE_THAN_A_YES = ("AskUserQuestion", calls.PLANNER)


def subject_of(asked: HookInput) -> Subject | None:
    """Give None for a request that only its terminal can answer."""
    tool, given = asked.tool_name, asked.tool_input
    if tool in _NEED_MORE_THAN_A_YES or not isinstance(given, dict):
        return None
    match tool, given:
        case _, {"command": str(command)} if command and tool in calls.SHELLS:
            notes = notes_on(given, beside=["command"])
            return Subject("command", "Run this command?", notes, command)
        case "Edit", {"file_path": str(path), "old_string": str(old), "new_string": str(new)}:
            notes = notes_on(given, beside=["file_path", "old_string", "new_string"])
            change = FileChange(path, "update", calls.diff_of(old, new))
            return Subject("fileChange", "Change this file?", notes, change=change)
        case "Write", {"file_path": str(path), "content": str(content)}:
            exists = os.path.lexists(os.path.join(asked.cwd, path))  # noqa: PTH118
            notes = ["This replaces all that the file has now."] * exists
            notes += notes_on(given, beside=["file_path", "content"])
            change = FileChange(path, "update" if exists else "add", calls.diff_of("", content))
            return Subject("fileChange", "Write this file?", notes, change=change)
    notes = [f"{name}: {msgspec.json.encode(value).decode()}" for name, value in given.items()]
    return Subject("tool", f"Use the tool {tool}?", notes)
