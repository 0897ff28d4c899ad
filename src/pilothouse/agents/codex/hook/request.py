"""What Codex asks the hook to allow. No I/O."""

from pilothouse.agents.hook.request import HookInput, Subject, notes_on

_KINDS = {"Bash": ("command", "Run this command?"), "apply_patch": ("patch", "Apply this patch?")}


def subject_of(asked: HookInput) -> Subject | None:
    """Give None for a request that we cannot show whole, which only its terminal should answer."""
    given = asked.tool_input if isinstance(asked.tool_input, dict) else {}
    command = given.get("command")
    if asked.tool_name not in _KINDS or not (command and isinstance(command, str)):
        return None
    return Subject(*_KINDS[asked.tool_name], notes_on(given, beside=["command"]), command)
