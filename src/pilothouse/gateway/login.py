"""Deciding who gets in."""

import hmac
import time
from collections import deque
from typing import NamedTuple

from pilothouse.errors import Reason, RefusedError
from pilothouse.gateway.devices import INVITATION_PREFIX, TOKEN_PREFIX, DeviceRegistry
from pilothouse.node.pairing import Pairing
from pilothouse.protocol.frames import PROTOCOL_VERSION, Challenge, Connect
from pilothouse.protocol.scopes import Scope, allows
from pilothouse.text import one_line

_MOST_FAILURES = 10
_FAILURE_WINDOW_SECONDS = 60


class Admission(NamedTuple):
    name: str
    scopes: frozenset[str]
    device_id: str | None = None
    device_token: str | None = None
    node_id: str | None = None


class Doorman:
    def __init__(self, token: str, devices: DeviceRegistry, pairing: Pairing) -> None:
        self._pairing = pairing
        self._token = token.encode()
        self._devices = devices
        self._failures: deque[tuple[float, str]] = deque()

    async def admit(self, login: Connect, challenge: Challenge, address: str) -> Admission:
        if not login.min_protocol <= PROTOCOL_VERSION <= login.max_protocol:
            raise RefusedError(
                Reason.PROTOCOL_MISMATCH,
                f"This gateway speaks protocol {PROTOCOL_VERSION}. Upgrade the older side.",
                {"expectedProtocol": PROTOCOL_VERSION},
            )
        _check_device(login, challenge)
        node_id = login.device.id if login.device and login.role == "node" else None
        if not (node_id and self._pairing.knows(node_id)):  # Such a node has nothing to guess.
            self._require_not_locked_out(address)
        try:
            if node_id is None:
                return await self._admit_operator(login)
            secret = login.auth.presented.strip()
            await self._pairing.enrol(node_id, secret, is_gateways_token=self._is_token(secret))
        except RefusedError as error:
            # A revoked node that keeps trying guesses nothing, and must not lock its address out.
            if not node_id or error.reason in (Reason.AUTH_TOKEN_MISMATCH, Reason.INVITATION_SPENT):
                self._failures.append((time.monotonic(), address))
            raise
        await self._pairing.make_way(node_id)
        return Admission("node", frozenset(), node_id=node_id)

    def _is_token(self, secret: str) -> bool:
        return hmac.compare_digest(secret.encode(), self._token)

    async def _admit_operator(self, login: Connect) -> Admission:
        secret, new_token = login.auth.presented.strip(), None
        name = one_line(login.client.display_name or login.client.id)[:64]
        asked = [scope for scope in Scope if scope in login.scopes]
        if self._is_token(secret):
            return Admission(name, frozenset(asked))
        if secret.startswith(INVITATION_PREFIX):
            device, new_token = await self._devices.redeem(secret, name)
        elif secret.startswith(TOKEN_PREFIX):
            device = await self._devices.recognize(secret)
        else:
            raise RefusedError(
                Reason.AUTH_TOKEN_MISMATCH,
                "That is not the gateway's token. It is in the file `token` in the gateway's "
                "state folder, unless gateway.auth.token or PILOTHOUSE_TOKEN set another.",
            )
        both = frozenset(s for s in Scope if allows(asked, s) and allows(device.scopes, s))
        return Admission(device.name, both, device.id, new_token)

    def _require_not_locked_out(self, address: str) -> None:
        # The right token is refused as well: otherwise guessing could go on at full speed.
        now = time.monotonic()
        while self._failures and now - self._failures[0][0] > _FAILURE_WINDOW_SECONDS:
            self._failures.popleft()
        times = [at for at, who in self._failures if who == address]
        if len(times) >= _MOST_FAILURES:
            seconds = int(times[0] + _FAILURE_WINDOW_SECONDS - now) + 1
            raise RefusedError(
                Reason.RATE_LIMITED,
                f"Too many failed logins came from this address. Try again in {seconds} s.",
                {"retryAfterMs": seconds * 1000},
            )


def _check_device(login: Connect, challenge: Challenge) -> None:
    if login.device is None:
        if login.role == "node":
            raise RefusedError(Reason.DEVICE_IDENTITY_REQUIRED, "A node must sign the challenge.")
        return
    from pilothouse.protocol.device import proves_identity  # Most clients sign nothing.

    if not proves_identity(login, login.device, challenge):
        raise RefusedError(
            Reason.DEVICE_SIGNATURE_INVALID, "The device's signature is wrong. Sign this challenge."
        )
