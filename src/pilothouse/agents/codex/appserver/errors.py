"""The ways in which a call to App Server fails."""

import errno
import os
import re

from pilothouse.agents.driver import AgentError
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.refusals import refusal

_OVERLOADED = -32001
# SQLite's code 4874 says that a database's shared-memory file could not grow.
_NO_ROOM = re.compile(r"No space left|disk is full|\(code: 4874\)|[Qq]uota exceeded \(os error")
_NO_PROVIDER = re.compile(
    r"[Mm]odel provider [`“]([\w. -]{1,64})[`”](?: not found|, which is no longer configured)"
)
_BAD_CONFIG = re.compile(r"failed to (?:load|read) configuration")
_OS_ERROR = re.compile(r"\(os error (\d{1,3})\)")


class UnavailableError(RefusedError):
    def __init__(self, message: str) -> None:
        super().__init__(Reason.APP_SERVER_UNAVAILABLE, message)


def diagnose(said: str) -> RefusedError | None:
    """Name the fault of Codex's machine or set-up that its words tell of, without quoting them."""
    if _NO_ROOM.search(said):
        return refusal(Reason.HOME_FULL)
    if provider := _NO_PROVIDER.search(said):
        return RefusedError(
            Reason.PROVIDER_UNKNOWN,
            f'The model provider "{provider[1]}" is needed, and Codex\'s config.toml does not '
            "define it. If it was renamed or removed, define it under that name again.",
        )
    if "but your current provider is" in said:  # Only Codex 0.167.0 says so.
        return RefusedError(
            Reason.CODEX_TOO_OLD,
            "This Codex runs a turn only on its default model provider, and this chat has another. "
            "Upgrade Codex.",
        )
    if _BAD_CONFIG.search(said):
        return refusal(Reason.CODEX_CONFIG_INVALID)
    if (failure := _OS_ERROR.search(said)) and (number := int(failure[1])) != errno.ENOENT:
        return RefusedError(
            Reason.CODEX_REFUSED,
            f"The system refused Codex: {os.strerror(number)}. "
            "Check its home folder, that folder's permissions and its disk, then try again.",
        )
    return None


class CodexError(AgentError):
    """Codex said no. Its own words, which may hold paths, stay in `cause`."""

    def __init__(self, method: str, cause: str, code: int = 0) -> None:
        diagnosis = diagnose(cause)
        told = diagnosis or RefusedError(
            Reason.CODEX_REFUSED,
            f"Codex refused {method}, for a reason that Pilothouse does not know. Try again, or "
            "do the same in Codex itself, which says why.",
        )
        super().__init__(told.reason, str(told))
        self.cause = cause
        self.is_diagnosed = diagnosis is not None
        self.overloaded = code == _OVERLOADED

    @property
    def in_full(self) -> str:
        return (
            f"{self} Codex said: {self.cause}"
            if self.is_diagnosed
            else f"Codex refused: {self.cause}"
        )

    def says(self, *fragments: str) -> bool:
        """Nearly every error has the same code, so only the words tell them apart."""
        return any(fragment in self.cause for fragment in fragments)

    @property
    def thread_is_gone(self) -> bool:
        return self.says(
            "thread not loaded", "no rollout found", "is archived", "invalid thread id"
        )

    @property
    def source_is_missing(self) -> bool:
        """A fork keeps only its own turns, and points to its source's file for the earlier ones."""
        return self.says("missing source rollout")

    @property
    def thread_is_held(self) -> bool:
        return self.says("already has an active writer")


class ReplyTooLargeError(RefusedError):
    def __init__(self) -> None:
        super().__init__(
            Reason.PAGE_TOO_LARGE,
            "One turn of this session is too large to load. Read it in Codex.",
        )
