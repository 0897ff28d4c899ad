"""One process at a time serves from a state folder."""

from collections.abc import Iterator
from contextlib import contextmanager

import filelock

from pilothouse.errors import PilothouseError
from pilothouse.state import StateFolder


@contextmanager
def sole_owner(state: StateFolder) -> Iterator[None]:
    state.create()
    lock = filelock.FileLock(state.lock, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        other = state.running_gateway()
        where = f" (pid {other.pid}, {other.url})" if other else ""
        raise PilothouseError(
            f"A gateway or node is already running on {state.path}{where}. "
            "Use it, stop it, or set PILOTHOUSE_HOME to another folder."
        ) from None
    try:
        yield
    finally:
        lock.release()
