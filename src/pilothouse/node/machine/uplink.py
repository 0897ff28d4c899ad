"""A node's end of its link: dialling out, staying connected, and answering invocations."""

import asyncio
import logging
import random
import sys
from contextlib import AbstractContextManager, suppress
from typing import Protocol

import msgspec
import tenacity

from pilothouse.backoff import error_of, keep_trying
from pilothouse.client.discovery import Target
from pilothouse.client.link import Link
from pilothouse.errors import ConnectionFailedError, PilothouseError, Reason, RefusedError
from pilothouse.node.machine import identity
from pilothouse.node.machine.identity import Membership
from pilothouse.protocol import device
from pilothouse.protocol.frames import (
    PROTOCOL_VERSION,
    Challenge,
    ClientInfo,
    Connect,
    Credentials,
    Event,
)
from pilothouse.protocol.nodes import CAPABILITY, ClaudeCommand, Invocation, Tell
from pilothouse.state import StateFolder
from pilothouse.tasks import Tasks, log_bug, wait_for
from pilothouse.version import __version__

log = logging.getLogger(__name__)

# The dial, the challenge and the login have this long each. With the pause, that makes 30 s.
_DIAL_SECONDS = 6
_LONGEST_PAUSE_SECONDS = 12
_FIRST_PAUSE_SECONDS = 0.5
_CALL_SECONDS = 60
_MOST_AT_ONCE = 32
_FOR_GOOD = (
    Reason.AUTH_TOKEN_MISMATCH,
    Reason.DEVICE_REVOKED,
    Reason.INVITATION_SPENT,
    Reason.PROTOCOL_MISMATCH,
)
_REMOVED_BY_OPENCLAW = "AUTH_DEVICE_TOKEN_MISMATCH"


class FinalRefusalError(PilothouseError):
    """Trying again cannot help."""


class _LinkEndedError(ConnectionFailedError):
    pass


class Commands(Protocol):
    def offered(self) -> list[str]: ...

    def serving(self, tell: Tell) -> AbstractContextManager[None]:
        """Last for one link. `tell` sends its gateway an event, and returns when that is taken."""

    async def run(self, command: str, params_json: str) -> object: ...


class Uplink:
    def __init__(
        self, state: StateFolder, membership: Membership, offer: Credentials, commands: Commands
    ) -> None:
        self.connected = asyncio.Event()
        self._state = state
        self._membership = membership
        self._offer = offer
        self._commands = commands
        self._key = identity.own_key(state)
        self._advertised: list[str] = []
        self._link: Link | None = None
        self._slots = asyncio.Semaphore(_MOST_AT_ONCE)
        self._tasks = Tasks()
        self._last_refusal = ""

    def reconsider(self) -> None:
        """Commands are offered at login, so a change in them needs a new one."""
        if self._link and self._commands.offered() != self._advertised:
            self._tasks.spawn(self._link.close())

    async def run(self) -> None:
        await keep_trying(
            self._attempt,
            ConnectionFailedError,
            wait=_pause,
            warn=lambda error: log.warning("%s This machine keeps trying.", error),
            endings=_LinkEndedError,
        )

    async def _attempt(self) -> None:
        try:
            await self._serve_one_link()
        except RefusedError as error:
            raise ConnectionFailedError(self._explain(error)) from None
        raise _LinkEndedError("The link to the gateway has ended.")

    def _explain(self, refusal: RefusedError) -> str:
        if refusal.reason == _REMOVED_BY_OPENCLAW:
            raise FinalRefusalError(
                "The gateway no longer accepts this machine. To pair it again, run it with --token."
            )
        unpaired = refusal.reason == Reason.PAIRING_REQUIRED
        if refusal.reason in _FOR_GOOD or (unpaired and not self._offer.token):
            raise FinalRefusalError(str(refusal))
        if unpaired:  # OpenClaw turns a device away until its operator has approved it.
            return "The gateway has yet to approve this device. Approve it there."
        return f"The gateway refused this machine: {refusal}"

    async def _serve_one_link(self) -> None:
        membership = self._membership
        self._link = link = await Link.dial(
            Target(membership.url, "", pin=membership.pin), _DIAL_SECONDS
        )

        async def tell(event: str, payload: object) -> None:
            try:
                await link.call("node.event", {"event": event, "payload": payload}, _CALL_SECONDS)
            except PilothouseError as error:
                if not (isinstance(error, RefusedError) and error.reason == Reason.HOST_READ_ONLY):
                    self._tasks.spawn(link.close())  # A new link starts from what did arrive.
                raise

        try:
            with link.listening() as events, self._commands.serving(tell):
                await self._log_in(link, events)
                while event := await events.get():
                    if event.event == "node.invoke.request":
                        await self._slots.acquire()
                        answer = self._tasks.spawn(self._answer(link, event.payload))
                        answer.add_done_callback(lambda _: self._slots.release())
        finally:
            self._link = None
            self.connected.clear()
            await self._tasks.close()
            await link.close()

    async def _log_in(self, link: Link, events: asyncio.Queue[Event | None]) -> None:
        try:
            first = await wait_for(events.get(), _DIAL_SECONDS)
            challenge = msgspec.convert(first and first.payload, Challenge)
        except (TimeoutError, msgspec.ValidationError):
            raise ConnectionFailedError(
                "What answers at that URL is no gateway. Check it."
            ) from None
        membership, self._advertised = self._membership, self._commands.offered()
        remembered = Credentials(device_token=membership.device_token or "")
        login = Connect(
            min_protocol=PROTOCOL_VERSION,
            max_protocol=PROTOCOL_VERSION,
            client=ClientInfo("node-host", __version__, sys.platform, "node", membership.name),
            role="node",
            caps=[CAPABILITY] if self._advertised else [],
            commands=self._advertised,
            auth=self._offer if self._offer.presented else remembered,
        )
        login.device = device.prove_identity(self._key, login, challenge)
        params = msgspec.to_builtins(login) | {"scopes": []}
        match hello := await link.call("connect", params, _DIAL_SECONDS):
            case {"auth": {"deviceToken": str(token)}}:
                membership.device_token = token
        self._offer = Credentials()
        identity.remember(self._state, membership)
        log.info("Connected to %s as machine %s", membership.url, login.device.id[:8])
        match hello:
            case {"pendingRequestId": str()}:
                approve = f"pilothouse nodes approve {login.device.id[:8]}"
                log.info("It waits for approval. On the gateway, run: %s", approve)
        self.connected.set()
        self.reconsider()

    def _report(self, refusal: RefusedError) -> None:
        """The gateway shows none of our words, and sends its operator here for them."""
        if str(refusal) != self._last_refusal:
            self._last_refusal = str(refusal)
            log.warning("Refused the gateway's request: %s", refusal)

    async def _answer(self, link: Link, payload: object) -> None:
        with suppress(msgspec.ValidationError):
            invocation = msgspec.convert(payload, Invocation)
            try:
                result = await self._commands.run(
                    invocation.command, invocation.params_json or "{}"
                )
                outcome = {"ok": True, "payload": result}
                if invocation.command in tuple(ClaudeCommand):  # OpenClaw reads these only as text.
                    outcome = {"ok": True, "payloadJSON": msgspec.json.encode(result).decode()}
            except RefusedError as error:
                self._report(error)
                outcome = {"ok": False, "error": {"code": error.reason, "message": str(error)}}
                outcome |= {"payload": error.details} if error.details else {}
            except Exception as error:
                log_bug(error)
                outcome = {"ok": False, "error": {"code": Reason.INTERNAL_ERROR}}
            about = {"id": invocation.id, "nodeId": invocation.node_id}
            await link.call("node.invoke.result", about | outcome, _CALL_SECONDS)


def _pause(state: tenacity.RetryCallState) -> float:
    # After a link that ended the gateway is there, and a turn may be waiting for it.
    growth = 1.25 if isinstance(error_of(state), _LinkEndedError) else 2
    growing = tenacity.wait_exponential(_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS, growth)
    return growing(state) * random.uniform(0.5, 1)  # So that a fleet is not back in one instant.
