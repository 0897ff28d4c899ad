"""One process at a time serves from a state folder."""

from collections.abc import Iterator
from contextlib import contextmanager

import filelock

from pilothouse.errors import PilothouseError
from pilothouse.state import StateFolder


@contextmanager
def sole_owner(state: StateFolder, *, to_serve: bool = True) -> Iterator[None]:
    state.create()
    lock = filelock.FileLock(state.lock, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        if not to_serve:
            raise PilothouseError(
                f"Pilothouse is running on {state.path}. Stop it first."
            ) from None
        advice = "Stop it, or set PILOTHOUSE_HOME to another folder."
        if other := state.running_gateway():
            raise PilothouseError(
                f"A gateway is already running on {state.path} (pid {other.pid}, {other.url}), and "
                f"`pilothouse devices invite` logs a browser in. {advice}"
            ) from None
        raise PilothouseError(f"Pilothouse is already running on {state.path}. {advice}") from None
    try:
        yield
    finally:
        lock.release()
