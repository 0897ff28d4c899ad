"""Writing a file that appears whole, or not at all."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pilothouse.errors import PilothouseError


@contextmanager
def whole_file(path: Path, *, replace: bool) -> Iterator[BinaryIO]:
    try:
        if path.exists() and not path.is_file():  # A pipe or a device is written to, and stays.
            with path.open("wb") as file:
                yield file
        else:
            yield from _by_way_of_a_draft(Path(os.path.realpath(path)), replace)
    except FileExistsError:
        raise PilothouseError(f"{path} exists. Add `--force` to replace it.") from None
    except OSError as error:
        raise PilothouseError(
            f"Cannot write {path}: {error.strerror}. Check it, then retry."
        ) from error


def _by_way_of_a_draft(path: Path, replace: bool) -> Iterator[BinaryIO]:
    if path.exists() and not replace:
        raise FileExistsError
    _clean_up_on_any_stop()
    draft = path.with_name(f".pilothouse-{os.urandom(8).hex()}.part")
    try:
        draft.touch(mode=0o600, exist_ok=False)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if not replace:
            path.touch(exist_ok=False)  # It may have appeared meanwhile.
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _clean_up_on_any_stop() -> None:
    """Have the other signals to stop unwind the stack, as Ctrl-C does."""
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
