"""One request to a push service. The endpoint comes from a client, and is a secret of its own."""

import asyncio
import ipaddress
import logging
import re
import socket
import ssl
from contextlib import suppress
from http import HTTPStatus

import httpx2

from pilothouse.channels.push import encryption
from pilothouse.channels.push.failures import GoneError, RejectedError
from pilothouse.channels.retrying import ChannelDownError
from pilothouse.protocol.scopes import Scope, allows
from pilothouse.store.gateway.subscriptions import Subscription
from pilothouse.tasks import in_daemon_thread

_SECONDS = 15
_LONGEST_PAUSE_SECONDS = 600
_ENDPOINT = re.compile(r"https://[A-Za-z0-9.-]+(:[0-9]+)?([/?][!-~]*)?")

logging.getLogger("httpx2").setLevel(logging.WARNING)  # It would quote the endpoint.


async def check(to: Subscription) -> None:
    """Raise `RejectedError` unless we may send there."""
    url = _parse(to.endpoint)
    try:
        encryption.encrypt(b"", to)
    except ValueError:
        raise RejectedError("Those keys are not a push subscription's. Subscribe again.") from None
    # Whoever can start a chat and approve its commands can reach our network anyway.
    is_trusted = allows(to.scopes, Scope.WRITE) and allows(to.scopes, Scope.APPROVALS)
    if not is_trusted and await in_daemon_thread(lambda: _is_private(url.raw_host)):
        raise RejectedError(
            f"The push service {url.host} has a private address. "
            "Only a device that may work and approve can use such a one."
        )


async def send(to: Subscription, message: bytes, ttl: int, seed: bytes, page_url: str) -> None:
    await check(to)  # A name may lead elsewhere by now.
    url = _parse(to.endpoint)
    headers = {
        "Authorization": encryption.authorization(seed, f"https://{url.netloc.decode()}", page_url),
        "Content-Encoding": "aes128gcm",
        "Content-Type": "application/octet-stream",
        "TTL": str(ttl),
        "Urgency": "high",  # Or a sleeping phone gets it only when it next wakes.
    }
    body, service = encryption.encrypt(message, to), f"The push service {url.host}"
    try:
        async with (
            asyncio.timeout(_SECONDS),
            _client() as client,
            # The answer's body is never read, so it can neither be huge nor be passed on.
            client.stream("POST", url, headers=headers, content=body) as answer,
        ):
            _judge(answer, service)
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
        if _is_untrusted(error):
            advice = "has a certificate that the gateway does not trust. Check its clock and proxy."
        else:
            advice = "cannot be reached. Check that the gateway can reach the internet."
        raise ChannelDownError(f"{service} {advice}") from None


def _client() -> httpx2.AsyncClient:
    try:
        return httpx2.AsyncClient(follow_redirects=False, timeout=None)
    except (ImportError, ValueError, httpx2.InvalidURL):
        raise ChannelDownError(
            "Push cannot use the proxy in the gateway's environment. "
            "Name an HTTP proxy in HTTPS_PROXY, and unset ALL_PROXY."
        ) from None


def _parse(endpoint: str) -> httpx2.URL:
    if _ENDPOINT.fullmatch(endpoint):
        with suppress(httpx2.InvalidURL, ValueError):
            url = httpx2.URL(endpoint)
            if url.host.encode("idna") and (url.port or 0) < 2**16:
                return url
    raise RejectedError("A push endpoint must be an https URL with no user name or password.")


def _is_private(name: bytes) -> bool:
    try:
        found = socket.getaddrinfo(name, None)
    except OSError:
        return False  # Then only a proxy can find it, or sending fails.
    return not all(ipaddress.ip_address(address[0]).is_global for *_, address in found)


def _judge(answer: httpx2.Response, service: str) -> None:
    status = answer.status_code
    if status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
        raise GoneError(f"{service} no longer knows this device. Turn notifications on again.")
    if status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS) or status >= 500:
        asked = answer.headers.get("Retry-After", "")
        pause = min(float(asked), _LONGEST_PAUSE_SECONDS) if asked.isdecimal() else None
        raise ChannelDownError(f"{service} is busy or down (HTTP {status}).", pause)
    if answer.is_redirect:
        raise RejectedError(f"{service} redirects (HTTP {status}), which is never followed.")
    if not answer.is_success:
        raise RejectedError(
            f"{service} refused a notification (HTTP {status}). "
            "Check the gateway's clock, then turn notifications off and on again."
        )


def _is_untrusted(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None
