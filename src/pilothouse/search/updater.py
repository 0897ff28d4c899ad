"""Starting the worker when the index must be fresh, and waiting for it no longer than is useful."""

import asyncio
import logging
import pickle
import sys
import time
from collections.abc import Mapping
from pathlib import Path

import msgspec

from pilothouse.agents.records import Records
from pilothouse.protocol.search import IndexProgress
from pilothouse.search.orders import Order, Report
from pilothouse.tasks import Signal, Tasks

log = logging.getLogger(__name__)

_LOOK_AGAIN_SECONDS = 1.5  # Someone who types has the next look made in the background.
_GOOD_FOR_SECONDS = 2.5
_PATIENCE_SECONDS = 15
_DIED = "Indexing has stopped, since its process failed. See the log on that machine."


class Updater:
    def __init__(self, folder: Path, tasks: Tasks) -> None:
        self.revision = 0
        """It rises when the index may have changed."""
        self._folder = folder
        self._tasks = tasks
        self._order = Order(0, {})
        self._ordered_at = self._answered_at = float("-inf")
        self._report = Report(0, IndexProgress(0, 0))
        self._process: asyncio.subprocess.Process | None = None
        self._running: asyncio.Task[None] | None = None
        self._changed = Signal()

    async def catch_up(
        self, homes: Mapping[str, Records], *, now: bool = False, anew: bool = False
    ) -> IndexProgress | None:
        """Give the progress if the index is still behind. A first one is not waited for."""
        is_forced = now or anew or homes != self._order.homes
        is_stale = is_forced or time.monotonic() - self._answered_at > _GOOD_FOR_SECONDS
        age, is_answered = (
            time.monotonic() - self._ordered_at,
            self._report.order_number == self._order.number,
        )
        # A look that is still under way may have begun too long ago to be worth waiting for.
        is_due = (
            age > _LOOK_AGAIN_SECONDS
            if is_answered
            else age > _GOOD_FOR_SECONDS and not self._is_building
        )
        if is_forced or is_due:
            self._give(Order(self._order.number + 1, homes, anew))
        if is_stale and (is_forced or not self._is_building):
            try:
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    await self._until_answered(self._order.number)
            except TimeoutError:
                return self._report.progress
        return None if self._report.is_complete else self._report.progress

    async def next_complete(self, revision: int) -> tuple[int, Mapping[str, Records]]:
        """Wait until the index is complete at a later revision. Give that, and the homes."""
        while not (self.revision > revision and self._order.number and self._report.is_complete):
            await self._changed.wait()
        return self.revision, self._order.homes

    async def stop(self) -> None:
        if self._running:
            self._running.cancel()
            await asyncio.wait([self._running])
        self._order, self._report = Order(0, {}), Report(0, IndexProgress(0, 0))
        self._changed.notify()

    @property
    def _is_building(self) -> bool:
        report = self._report
        return not (report.was_complete or report.is_complete or report.progress.fault)

    async def _until_answered(self, number: int) -> None:
        while self._order.number >= number:
            report = self._report
            is_over = report.is_complete or report.progress.fault or not report.was_complete
            if report.order_number >= number and is_over:
                return
            await self._changed.wait()

    def _give(self, order: Order) -> None:
        self._order, self._ordered_at = order, time.monotonic()
        if self._process and self._process.stdin:
            self._process.stdin.write(pickle.dumps(order))
        elif not self._running or self._running.done():
            self._running = self._tasks.spawn(self._keep_running())

    async def _keep_running(self) -> None:
        """A worker may end for being idle just as an order is on its way."""
        while self._report.order_number < self._order.number:
            try:
                status = await self._run_worker()
            except OSError as error:
                status = error.errno or 1
            if status:
                log.warning("The process that builds the search index ended with %s.", status)
                progress = msgspec.structs.replace(self._report.progress, fault=_DIED)
                self._take(Report(self._order.number, progress))

    async def _run_worker(self) -> int:
        pipe = asyncio.subprocess.PIPE
        command = sys.executable, "-P", "-m", "pilothouse.search.worker", str(self._folder)
        process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe)
        assert process.stdin, "It has a pipe."
        try:
            self._process = process
            process.stdin.write(pickle.dumps(self._order))
            while process.stdout and (line := await process.stdout.readline()):
                self._take(msgspec.json.decode(line, type=Report))
        finally:
            self._process = None
            process.stdin.close()  # Then it ends at once.
            status = await process.wait()
        return status

    def _take(self, report: Report) -> None:
        if report.progress.fault and report.progress.fault != self._report.progress.fault:
            log.warning("%s", report.progress.fault)
        if report.order_number == self._order.number:
            self._answered_at = self._ordered_at
        self._report, self.revision = report, self.revision + 1
        self._changed.notify()
