"""Keeping one connection to App Server alive."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Protocol

import tenacity

from pilothouse.agents.codex.appserver import binary
from pilothouse.agents.codex.appserver.api import CLIENT_NAME, Codex
from pilothouse.agents.codex.appserver.channel import Channel
from pilothouse.agents.codex.appserver.child import Child
from pilothouse.agents.codex.appserver.endpoint import Endpoint
from pilothouse.agents.codex.appserver.errors import CodexError, UnavailableError
from pilothouse.agents.codex.appserver.native import InitializeReply
from pilothouse.agents.codex.appserver.peer import Incoming, Peer, lost
from pilothouse.agents.codex.appserver.sockets import Socket
from pilothouse.backoff import keep_trying
from pilothouse.errors import Reason, RefusedError
from pilothouse.tasks import Signal, Tasks, log_bug, wait_for
from pilothouse.version import __version__

log = logging.getLogger(__name__)

_USUAL_START_SECONDS = 3  # A start that takes longer is indexing, so callers stop waiting for it.
_PAUSES = tenacity.wait_exponential(0.25, max=30)
_PING_SECONDS = 10


class Listener(Protocol):
    def connected(self, codex: Codex) -> None: ...

    def received(self, codex: Codex, incoming: Incoming) -> None: ...

    def disconnected(self) -> None: ...


class AppServer:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.current: Codex | None = None
        self.installation = binary.Installation()
        self._failure: RefusedError | None = None
        self._starting_since = time.monotonic()
        self._wanted = False
        self._changed = Signal()
        self._listeners: list[Listener] = []
        self._tasks = Tasks()
        self._hang_up = asyncio.Event()

    def add_listener(self, listener: Listener) -> None:
        self._listeners.append(listener)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._tasks.spawn(self.keep_connected())
        try:
            yield
        finally:
            await self._tasks.close()

    def set_wanted(self, wanted: bool) -> None:
        """Start or stop the connection."""
        if wanted != self._wanted:
            self._wanted = wanted
            self.restart()

    def restart(self) -> None:
        self._begin_start()
        self._hang_up.set()

    async def connect(self) -> Codex:
        """Give the connection. A caller waits for a usual start, and for nothing else."""
        with suppress(TimeoutError):
            async with asyncio.timeout(
                self._starting_since + _USUAL_START_SECONDS - time.monotonic()
            ):
                return await self.wait_for_start()
        if not self.endpoint.managed:
            raise UnavailableError("The App Server is slow to answer. Check it, and try again.")
        raise RefusedError(
            Reason.APP_SERVER_STARTING,
            "Codex is indexing its sessions. On a first start that takes about half a minute for "
            "10,000. Try again shortly.",
        )

    async def wait_for_start(self) -> Codex:
        while self.current is None:
            if self._failure:
                raise RefusedError(self._failure.reason, str(self._failure))
            await self._changed.wait()
        return self.current

    def _begin_start(self) -> None:
        self.current = self._failure = None
        self.installation = binary.Installation()
        self._starting_since = time.monotonic()

    def _fail(self, failure: RefusedError) -> None:
        self.current, self._failure = None, failure
        self._changed.notify()

    async def keep_connected(self) -> None:
        while True:
            await keep_trying(
                self._attempt,
                RefusedError,
                wait=_PAUSES,
                warn=lambda error: log.warning("%s", error),
                endings=RefusedError,
                sleep=self._pause,
            )

    async def _attempt(self) -> None:
        self._hang_up.clear()
        if not self._wanted:
            await self._hang_up.wait()
            return
        self._begin_start()
        try:
            await self._serve_one_connection()
        except RefusedError as error:
            self._fail(error)
            raise
        except Exception as error:
            log_bug(error)
            self._fail(lost())
            raise lost() from None

    async def _pause(self, seconds: float) -> None:
        """A restart ends the pause."""
        with suppress(TimeoutError):
            await wait_for(self._hang_up.wait(), seconds)

    async def _serve_one_connection(self) -> None:
        """Return if we chose to hang up, and otherwise raise why the connection ended."""
        endpoint = self.endpoint
        channel: Channel = await (Child.start if endpoint.managed else Socket.open)(endpoint)
        early: list[Incoming] = []
        codex: Codex | None = None

        def received(incoming: Incoming) -> None:
            if codex is None:
                early.append(incoming)
                return
            for listener in self._listeners:
                listener.received(codex, incoming)

        peer = Peer(channel, endpoint.settings.request_timeout_ms / 1000, received)
        try:
            codex = await self._initialize(channel, peer)
            for listener in self._listeners:
                listener.connected(codex)
            for incoming in early:
                received(incoming)
            if not self._hang_up.is_set():
                self.current = codex
                if isinstance(channel, Child):
                    self.installation = channel.installation
                self._changed.notify()
                await self._monitor(codex)
        finally:
            self.current = None
            for listener in self._listeners:
                listener.disconnected()
            await peer.close()
            await channel.close()

    async def _initialize(self, channel: Channel, peer: Peer) -> Codex:
        params = {
            "clientInfo": {"name": CLIENT_NAME, "version": __version__},
            "capabilities": {"experimentalApi": True},
        }
        # Our own child may be indexing, for as long as that takes.
        call = peer.call_patiently if self.endpoint.managed else peer.call
        try:
            greeting = await call("initialize", params, InitializeReply)
        except RefusedError:
            raise UnavailableError(await channel.explain_failed_start()) from None
        channel.answered()
        version = binary.version_in(greeting.user_agent.partition("/")[2])
        binary.require_supported(version)
        peer.notify("initialized")
        identity = self.endpoint.identity(greeting.codex_home)
        return Codex(peer, identity, str(version), Path(greeting.codex_home), channel.pid)

    async def _monitor(self, codex: Codex) -> None:
        peer = codex.peer
        while True:
            await _any_of(self._hang_up, peer.closed, peer.went_unanswered)
            if self._hang_up.is_set():
                return
            try:
                with suppress(CodexError):
                    await wait_for(codex.ping(), _PING_SECONDS)
            except (UnavailableError, TimeoutError):
                self._fail(lost())  # Now, as closing a hung child takes a while.
                raise lost() from None
            peer.went_unanswered.clear()


async def _any_of(*events: asyncio.Event) -> None:
    waits = [asyncio.create_task(event.wait()) for event in events]
    try:
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for wait in waits:
            wait.cancel()
