"""Claude Code's `settings.json`, and whether the hook works there. It needs no trust."""

from pathlib import Path

from pilothouse.agents.hook.entry import HooksFile, command_in, fault_in
from pilothouse.protocol.requests import HookStatus
from pilothouse.state import StateFolder


def file_in(folder: Path) -> HooksFile:
    return HooksFile(
        folder / "settings.json",
        agent="Claude Code",
        status_message="Asking in Pilothouse too",
        takes_byte_order_mark=True,
    )


def hook_status(state: StateFolder, folder: Path) -> HookStatus:
    settings = (file := file_in(folder)).document()
    if fault := fault_in(command_in(settings), state):
        return fault
    if settings.get("disableAllHooks"):
        words = f"The hook is installed, but off. Remove `disableAllHooks` from {file.path}."
        return HookStatus("off", words)
    return HookStatus("working", "The hook is installed and working.")
