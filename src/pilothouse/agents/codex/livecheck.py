"""Set-up's proof that Codex works here: one small real turn, on a thread that is never stored."""

import asyncio
import tempfile
from collections.abc import Callable

import msgspec

from pilothouse.agents.codex.appserver import native
from pilothouse.agents.codex.appserver.api import Codex, ThreadSetup
from pilothouse.agents.codex.appserver.binary import login_required
from pilothouse.agents.codex.appserver.endpoint import Endpoint
from pilothouse.agents.codex.appserver.errors import CodexError, UnavailableError
from pilothouse.agents.codex.appserver.peer import Incoming, lost
from pilothouse.agents.codex.appserver.policy import ThreadPolicy
from pilothouse.agents.codex.appserver.server import AppServer
from pilothouse.errors import Reason, RefusedError
from pilothouse.tasks import wait_for

_PROMPT = "Reply with the single word: ready"
_POLICY = ThreadPolicy(sandbox="read-only", approval="never")
_TURN_SECONDS = 60


class _Observer:
    def __init__(self) -> None:
        self.thread_id: str | None = None
        self.outcomes: asyncio.Queue[native.Turn | None] = asyncio.Queue()

    def connected(self, codex: Codex) -> None:
        pass

    def received(self, codex: Codex, incoming: Incoming) -> None:
        if incoming.params.get("threadId", self.thread_id) != self.thread_id:
            return
        if incoming.id is not None:
            codex.peer.reject(incoming)
        elif incoming.method == "turn/completed":
            self.outcomes.put_nowait(msgspec.convert(incoming.params["turn"], native.Turn))

    def disconnected(self) -> None:
        self.outcomes.put_nowait(None)


async def check(endpoint: Endpoint, say: Callable[[str], None]) -> None:
    """Raise `RefusedError`, with the fix, unless a turn completes."""
    if endpoint.is_missing():  # Trying would only log the same words again.
        raise UnavailableError(endpoint.if_missing)
    server, observer = AppServer(endpoint), _Observer()
    server.add_listener(observer)
    server.set_wanted(True)
    async with server.running():
        try:
            codex = await server.connect()
        except RefusedError as error:
            if error.reason != Reason.APP_SERVER_STARTING:
                raise
            say("Codex is indexing your sessions, about half a minute for 10,000. It does so once.")
            codex = await server.wait_for_start()
        say(f"Found Codex {codex.version}. Trying one small turn ...")
        if not await codex.logged_in():
            raise await login_required(endpoint)
        try:
            turn = await wait_for(_take_turn(codex, observer), _TURN_SECONDS)
        except TimeoutError:
            raise _failed(f"no reply in {_TURN_SECONDS} s") from None
        except CodexError as error:
            raise _failed(error.cause) from error
    if turn is None:
        raise lost()
    if turn.status != "completed":
        raise _failed(turn.error.message if turn.error else turn.status)


async def _take_turn(codex: Codex, observer: _Observer) -> native.Turn | None:
    with tempfile.TemporaryDirectory() as empty_folder:
        started = await codex.start_thread(ThreadSetup(empty_folder, _POLICY), ephemeral=True)
        observer.thread_id = started.thread.id
        await codex.start_turn(started.thread.id, [{"type": "text", "text": _PROMPT}], _POLICY)
        return await observer.outcomes.get()


def _failed(cause: str) -> RefusedError:
    return RefusedError(
        Reason.TURN_FAILED, f"A test turn failed ({cause}). Check that `codex` can answer a prompt."
    )
