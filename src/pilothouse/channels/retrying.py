"""Trying again for as long as a channel is down."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from pilothouse.errors import PilothouseError, RefusedError

log = logging.getLogger(__name__)
T = TypeVar("T")

_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 30


class ChannelDownError(PilothouseError):
    """The message is logged, so it holds no secret."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


async def persist(attempt: Callable[[], Awaitable[T]]) -> T:
    pause, reported = _FIRST_PAUSE_SECONDS, ""
    while True:
        try:
            return await attempt()
        except ChannelDownError as error:
            if str(error) != reported:
                log.warning("%s Pilothouse keeps trying.", reported := str(error))
            await asyncio.sleep(error.retry_after or pause)
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)
        except RefusedError:  # The database has said what is wrong with it.
            await asyncio.sleep(_LONGEST_PAUSE_SECONDS)
