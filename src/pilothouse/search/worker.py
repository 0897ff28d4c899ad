"""The process that builds the index, so that its work and its memory are not the gateway's.

It reads pickled `Order`s and writes a line of JSON for each `Report`. It ends when it has been idle
for a while, and at once when its input closes: the index is safe from a kill at any moment.
"""

import os
import pickle
import queue
import shutil
import signal
import sqlite3
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from pilothouse.protocol.search import IndexProgress
from pilothouse.protocol.shape import MIB
from pilothouse.search.indexer import Indexer
from pilothouse.search.orders import Order, Report
from pilothouse.search.schema import is_damage

LEAST_FREE_BYTES = 100 * MIB
_IDLE_SECONDS = 20
_FIRST_SLICE_SECONDS, _LONGEST_SLICE_SECONDS = 0.75, 2.5
_LONG_JOB_BYTES = 20 * MIB
_DISK_FULL = (
    "Indexing has stopped, since the disk of the state folder is nearly full. Make room there."
)
_FAILED = "Indexing has stopped, since the index cannot be written. Check the state folder's disk."
_UNLISTED = "A folder of sessions cannot be listed. Check its permissions and its disk."


def main(folder: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.umask(0o077)
    orders = queue.SimpleQueue[Order]()
    threading.Thread(target=_listen, args=(orders,), daemon=True).start()
    worker = Worker(folder)
    with suppress(queue.Empty, BrokenPipeError):
        while True:
            order = orders.get(timeout=_IDLE_SECONDS)
            for report in worker.obey(order):
                os.write(sys.stdout.fileno(), msgspec.json.encode(report) + b"\n")
                if not orders.empty():
                    break
    worker.close()
    os._exit(0)  # The listener still waits for input.


def _listen(orders: queue.SimpleQueue[Order]) -> None:
    try:
        while True:
            orders.put(pickle.load(sys.stdin.buffer))
    except EOFError:
        os._exit(0)
    except Exception:  # As from an older release. With 0, the host would start us again and again.
        traceback.print_exc()
    finally:
        os._exit(1)


class Worker:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._indexer: Indexer | None = None
        self._progress = IndexProgress(0, 0)
        self._slice_seconds = _FIRST_SLICE_SECONDS
        self._has_yielded_priority = False

    def obey(self, order: Order) -> Iterator[Report]:
        """Report after each slice of work."""
        for anew in (order.anew, True):
            try:
                yield from self._index(order, anew=anew)
            except BaseException as error:
                if not (is_damage(error) or isinstance(error, OSError | sqlite3.Error)):
                    raise
                self.close()
                if self._is_disk_full() or anew:
                    fault = _DISK_FULL if self._is_disk_full() else _FAILED
                    yield Report(order.number, msgspec.structs.replace(self._progress, fault=fault))
                    return
            else:
                return

    def close(self) -> None:
        """What was not committed is dropped."""
        indexer, self._indexer = self._indexer, None
        if indexer:
            with suppress(ValueError, sqlite3.Error):
                indexer.close()

    def _index(self, order: Order, *, anew: bool) -> Iterator[Report]:
        if anew:
            self.close()
        indexer = self._indexer = self._indexer or Indexer(self._folder, anew=anew)
        indexer.scan(order.homes)
        if indexer.bytes_left > _LONG_JOB_BYTES or indexer.state.purge_below:
            self._yield_priority()
        while True:
            self._progress = IndexProgress(indexer.total - indexer.left, indexer.total)
            if indexer.left and self._is_disk_full():
                raise OSError
            was_behind = bool(indexer.left)
            indexer.work(self._slice_seconds)
            fault = _UNLISTED if indexer.lacks_a_home and not indexer.left else None
            self._progress = IndexProgress(indexer.total - indexer.left, indexer.total, fault)
            yield Report(order.number, self._progress, indexer.state.was_complete)
            if not indexer.has_work:
                self._slice_seconds = _FIRST_SLICE_SECONDS
                return
            if was_behind:
                self._slice_seconds = _LONGEST_SLICE_SECONDS

    def _is_disk_full(self) -> bool:
        """We stop short of the last of it, which chats and Codex need more."""
        with suppress(OSError):
            return shutil.disk_usage(self._folder.parent).free < LEAST_FREE_BYTES
        return False

    def _yield_priority(self) -> None:
        """A short job keeps its priority, since a search waits for it."""
        if hasattr(os, "nice") and not self._has_yielded_priority:
            os.nice(10)
        self._has_yielded_priority = True


if __name__ == "__main__":
    main(Path(sys.argv[1]))
