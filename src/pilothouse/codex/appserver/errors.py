"""The ways in which a call to App Server fails."""

from pilothouse.errors import Reason, RefusedError

_OVERLOADED = -32001


class UnavailableError(RefusedError):
    def __init__(self, message: str) -> None:
        super().__init__(Reason.APP_SERVER_UNAVAILABLE, message)


class CodexError(RefusedError):
    """Codex said no. Its own words, which may hold paths, stay in `cause`."""

    def __init__(self, method: str, cause: str, code: int = 0) -> None:
        super().__init__(
            Reason.CODEX_REFUSED, f"Codex refused {method}. Check that `codex` works, and retry."
        )
        self.cause = cause
        self.overloaded = code == _OVERLOADED

    def says(self, *fragments: str) -> bool:
        """Nearly every error has the same code, so only the words tell them apart."""
        return any(fragment in self.cause for fragment in fragments)

    @property
    def thread_is_gone(self) -> bool:
        return self.says(
            "thread not loaded", "no rollout found", "is archived", "invalid thread id"
        )

    @property
    def thread_is_held(self) -> bool:
        return self.says("already has an active writer")


class ReplyTooLargeError(RefusedError):
    def __init__(self) -> None:
        super().__init__(
            Reason.PAGE_TOO_LARGE, "One turn of this thread is too large to load. Read it in Codex."
        )
