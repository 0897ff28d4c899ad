"""The folder that a chat works in."""

from contextlib import suppress
from pathlib import Path

from pilothouse.errors import Reason, RefusedError
from pilothouse.runner.policy import Rules
from pilothouse.store.host.binding import Binding

NAME_ANOTHER = "Name another, by its whole path."


def default_folder(rules: Rules) -> str:
    named = rules.config.codex.app_server.default_workspace_dir
    return str(Path(named).expanduser() if named else rules.state.workspace)


def require_folder(cwd: str | None, fix: str) -> str:
    """Give a folder's plain path. A `~` is this host's home."""
    with suppress(OSError, RuntimeError, ValueError):
        folder = Path(cwd or "").expanduser()
        if folder.is_absolute() and folder.is_dir():
            return str(folder)
    raise RefusedError(Reason.CWD_MISSING, f"There is no folder {cwd or 'to work in'}. {fix}")


def require_chats_folder(chat: Binding) -> str:
    move = f"`pilothouse chats move {chat.chat_key[-8:]} FOLDER`"
    fix = "If it has moved, move the chat too"
    if chat.in_worktree:
        fix = "This chat's worktree is gone. To go on, move the chat to another folder"
    return require_folder(chat.cwd, f"{fix}, in the page or with {move}. It keeps its turns.")


def overlap(one: str | Path, other: str | Path) -> bool:
    return Path(one).is_relative_to(other) or Path(other).is_relative_to(one)
