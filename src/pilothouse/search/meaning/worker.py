"""A process that has the model. It answers each pickled request, and ends when its input closes."""

import os
import pickle
import shutil
import signal
import sqlite3
import sys
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pilothouse.search import schema
from pilothouse.search.ledger import Ledger
from pilothouse.search.meaning import vectors
from pilothouse.search.meaning.embedding import Embedder
from pilothouse.search.meaning.messages import LENGTH_BYTES, Answer, Embed, Failure, Request
from pilothouse.search.meaning.model import Model, ModelError
from pilothouse.search.snapshot import Snapshot
from pilothouse.search.worker import LEAST_FREE_BYTES

if TYPE_CHECKING:
    from pilothouse.search.meaning.nearest import Nearest

_LOWEST_PRIORITY = 19


def main(folder: Path, model_folder: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.umask(0o077)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    worker = Worker(folder, model_folder)
    with suppress(EOFError, BrokenPipeError):
        while True:
            answer = worker.answer(pickle.load(sys.stdin.buffer))
            if answer is False and hasattr(os, "nice"):  # There is more than a moment's work.
                os.nice(_LOWEST_PRIORITY)
            pickled = pickle.dumps(answer)
            sys.stdout.buffer.write(len(pickled).to_bytes(LENGTH_BYTES) + pickled)
            sys.stdout.buffer.flush()


class Worker:
    def __init__(self, folder: Path, model_folder: Path, slice_seconds: float = 2) -> None:
        self._folder = folder
        self._model_folder = model_folder
        self._slice_seconds = slice_seconds
        self._snapshot: Snapshot | None = None

    def answer(self, request: Request) -> Answer:
        try:
            snapshot = self._current_snapshot()
        except BaseException as error:
            if not (schema.is_damage(error) or isinstance(error, OSError | sqlite3.Error)):
                raise
            self._snapshot = None
            return Failure("The full-text index cannot be read.")
        try:
            with closing(vectors.Vectors(self._folder)) as stored:
                return self._answer(request, snapshot, stored)
        except ModelError as error:
            return Failure(str(error))
        except (OSError, sqlite3.OperationalError) as error:
            return Failure(f"The vectors cannot be kept: {error}.")
        except (ValueError, sqlite3.Error):
            vectors.erase(self._folder.parent)
            return Failure("The vectors were damaged, and will be made again.")

    def _answer(self, request: Request, snapshot: Snapshot, stored: vectors.Vectors) -> Answer:
        if isinstance(request, Embed):
            embedder = Embedder(snapshot, stored, request.homes)
            return embedder.work(self._model_to_write_with, self._slice_seconds)
        self._nearest.refresh(stored)
        return self._nearest.additions(snapshot, request.homes, request.query)

    def _current_snapshot(self) -> Snapshot:
        with closing(Ledger(self._folder)) as ledger:
            state = ledger.state()
        if self._snapshot is None or self._snapshot.state != state:
            self._snapshot = Snapshot(self._folder, self._snapshot)
        return self._snapshot

    def _model_to_write_with(self) -> Model:
        if shutil.disk_usage(self._folder).free < LEAST_FREE_BYTES:
            raise OSError("the disk of the state folder is nearly full")
        return self._model

    @cached_property
    def _model(self) -> Model:
        return Model(self._model_folder)

    @cached_property
    def _nearest(self) -> "Nearest":
        model = self._model  # That says so if the extra is missing.
        from pilothouse.search.meaning.nearest import Nearest

        return Nearest(model)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
