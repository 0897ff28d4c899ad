"""Trying again for as long as something is down."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

import tenacity

T = TypeVar("T")
Errors = type[Exception] | tuple[type[Exception], ...]

_HEALTHY_AFTER_SECONDS = 10


async def keep_trying(
    attempt: Callable[[], Awaitable[T]],
    errors: Errors,
    *,
    wait: Callable[[tenacity.RetryCallState], float],
    warn: Callable[[BaseException | None], None],
    endings: Errors = (),
    sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
) -> T:
    """Retry on `errors` without end. Tenacity lacks two things that such a loop needs.

    A cause goes to `warn` only when it differs from the one before. And an attempt that lasts
    a while before it raises one of `endings` was a working connection, so the pauses start again.
    """
    began, reported = 0.0, ""

    def failed(state: tenacity.RetryCallState) -> None:
        nonlocal reported
        error = error_of(state)
        if isinstance(error, endings) and time.monotonic() - began > _HEALTHY_AFTER_SECONDS:
            state.attempt_number, reported = 1, ""
        if str(error) != reported:
            reported = str(error)
            warn(error)

    async def timed() -> T:
        nonlocal began
        began = time.monotonic()
        return await attempt()

    retry = tenacity.retry_if_exception_type(errors)
    return await tenacity.AsyncRetrying(sleep, retry=retry, wait=wait, after=failed)(timed)


def error_of(state: tenacity.RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None
