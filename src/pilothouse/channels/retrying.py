"""Trying again for as long as a channel is down."""

import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

import tenacity

from pilothouse.backoff import error_of, keep_trying
from pilothouse.errors import PilothouseError, RefusedError

log = logging.getLogger(__name__)
T = TypeVar("T")

_LONGEST_PAUSE_SECONDS = 30
_GROWING = tenacity.wait_exponential(0.5, _LONGEST_PAUSE_SECONDS)


class ChannelDownError(PilothouseError):
    """The message is logged, so it holds no secret."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


async def persist(attempt: Callable[[], Awaitable[T]]) -> T:
    return await keep_trying(attempt, (ChannelDownError, RefusedError), wait=_pause, warn=_warn)


def _pause(state: tenacity.RetryCallState) -> float:
    if isinstance(error := error_of(state), ChannelDownError):
        return error.retry_after or _GROWING(state)
    return _LONGEST_PAUSE_SECONDS


def _warn(error: BaseException | None) -> None:
    if isinstance(error, ChannelDownError):  # The database says by itself what is wrong with it.
        log.warning("%s Pilothouse keeps trying.", error)
