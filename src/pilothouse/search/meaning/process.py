"""A worker that is started for a request, and ended when it has been idle for a while."""

import asyncio
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from pilothouse.search.meaning.messages import LENGTH_BYTES, Answer, Failure, Request
from pilothouse.tasks import wait_for

_Job: TypeAlias = tuple[Request, asyncio.Future[Answer]]


class WorkerProcess:
    _job: _Job

    def __init__(self, folder: Path, model_folder: Path, idle_seconds: float) -> None:
        module = "pilothouse.search.meaning.worker"
        self._command = sys.executable, "-P", "-m", module, folder, model_folder
        self._idle_seconds = idle_seconds
        self._jobs = asyncio.Queue[_Job]()
        self.is_running = False

    def ask(self, request: Request) -> asyncio.Future[Answer]:
        """A request whose answer is cancelled before its turn is dropped."""
        answer = asyncio.Future[Answer]()
        self._jobs.put_nowait((request, answer))
        return answer

    async def serve(self) -> None:
        while True:
            self._job = await self._jobs.get()
            self.is_running = True
            try:
                await self._run()
            except (OSError, EOFError):
                self._settle(Failure("The process that runs the model has failed."))
            finally:
                self.is_running = False

    async def _run(self) -> None:
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(*self._command, stdin=pipe, stdout=pipe)
        assert process.stdin, "It has a pipe."
        assert process.stdout, "It has a pipe."
        try:
            with suppress(TimeoutError):
                while True:
                    request, answer = self._job
                    if not answer.done():
                        process.stdin.write(pickle.dumps(request))
                        length = int.from_bytes(await process.stdout.readexactly(LENGTH_BYTES))
                        self._settle(pickle.loads(await process.stdout.readexactly(length)))
                    self._job = await wait_for(self._jobs.get(), self._idle_seconds)
        finally:
            with suppress(ProcessLookupError):
                process.kill()  # The vectors are safe from that at any moment.
            await process.wait()

    def _settle(self, answer: Answer) -> None:
        if not self._job[1].done():
            self._job[1].set_result(answer)
