"""Deciding who gets in."""

import hmac
import time
from collections import deque
from typing import NamedTuple

from pilothouse.errors import Reason, RefusedError
from pilothouse.gateway.devices import INVITATION_PREFIX, TOKEN_PREFIX, DeviceRegistry
from pilothouse.node.gateway.pairing import Pairing
from pilothouse.protocol.devices import LONGEST_NAME
from pilothouse.protocol.frames import PROTOCOL_VERSION, Challenge, Connect
from pilothouse.protocol.scopes import Scope, allows
from pilothouse.text import one_line

_MOST_FAILURES = 10
_FAILURE_WINDOW_SECONDS = 60
_UNGUESSABLE_LENGTH = 24
_WRONG_SECRET = (Reason.AUTH_TOKEN_MISMATCH, Reason.INVITATION_SPENT)


class Admission(NamedTuple):
    name: str
    scopes: frozenset[str]
    device_id: str | None = None
    device_token: str | None = None
    node_id: str | None = None


class Authenticator:
    def __init__(self, token: str, devices: DeviceRegistry, pairing: Pairing) -> None:
        self._pairing = pairing
        self._token = token.encode()
        self._token_is_short = len(token) < _UNGUESSABLE_LENGTH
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
        secret, lockout = login.auth.presented.strip(), self._lockout(address)
        # Behind a proxy everyone has one address, so a lockout spares what cannot be guessed.
        # A short token is refused, right or wrong: otherwise guessing could go on at full speed.
        is_token = hmac.compare_digest(secret.encode(), self._token) and not (
            lockout and self._token_is_short
        )
        try:
            if node_id is None:
                return await self._admit_operator(login, secret, is_token=is_token)
            await self._pairing.enrol(node_id, secret, login, is_gateways_token=is_token)
        except RefusedError as error:
            # A revoked node that keeps trying guesses nothing, and must not lock its address out.
            is_unknown_device = not node_id and error.reason == Reason.DEVICE_REVOKED
            if error.reason in _WRONG_SECRET or is_unknown_device:
                if lockout:
                    raise lockout from None
                self._failures.append((time.monotonic(), address))
            raise
        await self._pairing.make_way(node_id)
        return Admission("node", frozenset(), node_id=node_id)

    async def _admit_operator(self, login: Connect, secret: str, *, is_token: bool) -> Admission:
        name = one_line(login.client.display_name or login.client.id)[:LONGEST_NAME]
        asked, new_token = [scope for scope in Scope if scope in login.scopes], None
        if is_token:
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

    def _lockout(self, address: str) -> RefusedError | None:
        now = time.monotonic()
        while self._failures and now - self._failures[0][0] > _FAILURE_WINDOW_SECONDS:
            self._failures.popleft()
        times = [at for at, who in self._failures if who == address]
        if len(times) < _MOST_FAILURES:
            return None
        seconds = int(times[0] + _FAILURE_WINDOW_SECONDS - now) + 1
        return RefusedError(
            Reason.RATE_LIMITED,
            f"Too many failed logins came from this address. Try again in {seconds} s, "
            "or use a new link from `pilothouse devices invite`.",
            {"retryAfterMs": seconds * 1000},
        )


def _check_device(login: Connect, challenge: Challenge) -> None:
    if login.device is None:
        if login.role == "node":
            raise RefusedError(
                Reason.DEVICE_IDENTITY_REQUIRED, "A machine that joins must sign the challenge."
            )
        return
    from pilothouse.protocol.device import proves_identity  # Most clients sign nothing.

    if not proves_identity(login, login.device, challenge):
        raise RefusedError(
            Reason.DEVICE_SIGNATURE_INVALID, "The device's signature is wrong. Sign this challenge."
        )
