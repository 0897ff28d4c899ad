"""Tailscale's command line: what it serves, and adding or removing one entry of our own."""

import asyncio
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Self, TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec import field

from pilothouse.errors import Reason, RefusedError
from pilothouse.text import one_line

T = TypeVar("T")

ANSWER_SECONDS = 20

_PROGRAMS = ("tailscale", "/Applications/Tailscale.app/Contents/MacOS/Tailscale")
_FUNNEL_PORTS = (443, 8443, 10000)
_LAST_PORT = 65535
_NOT_READY = {
    "NeedsLogin": "Tailscale is logged out. Log in with its app, or with `tailscale up`.",
    "NeedsMachineAuth": "This machine waits to be approved. Do that in Tailscale's admin console.",
    "Stopped": "Tailscale is switched off. Connect with its app, or with `tailscale up`.",
}


class _Json(msgspec.Struct, rename="pascal"):
    pass


class _Machine(_Json):
    name: str = field(name="DNSName", default="")


class _Status(_Json):
    backend_state: str
    machine: _Machine | None = field(name="Self", default=None)
    addresses: list[str] | None = field(name="TailscaleIPs", default=None)
    cert_domains: list[str] | None = None


class _Port(_Json):
    https: bool = field(name="HTTPS", default=False)
    forward: str = field(name="TCPForward", default="")


class _Handler(_Json):
    proxy: str = ""


class _Site(_Json):
    handlers: dict[str, _Handler] | None = None


class _Served(_Json):
    """`web` and `allow_funnel` are keyed by `name:port`."""

    ports: dict[int, _Port] = field(name="TCP", default={})
    web: dict[str, _Site] = {}
    allow_funnel: dict[str, bool] = {}
    foreground: dict[str, "_Served"] = {}

    def targets(self, port: int) -> Iterator[str]:
        yield self.ports.get(port, _Port()).forward
        for site, served in self.web.items():
            if _port(site) == port:
                yield from (handler.proxy for handler in (served.handlers or {}).values())


@dataclass(frozen=True)
class Tailnet:
    """This machine's place in its tailnet, as it was when we asked."""

    name: str
    addresses: list[str]
    _served: _Served

    @classmethod
    async def ask(cls) -> Self:
        """Refuse, with the fix, unless Tailscale could serve HTTPS here."""
        status = await _read(_Status, "status", "--json", "--peers=false")
        if status.backend_state != "Running":
            waiting = "Tailscale is not connected yet. See `tailscale status`, then try again."
            raise _unavailable(_NOT_READY.get(status.backend_state, waiting))
        name = status.machine.name.rstrip(".").lower() if status.machine else ""
        # `tailscale serve` would print a link, and wait for ever for someone to follow it.
        if name not in (status.cert_domains or ()):
            raise _unavailable(
                "HTTPS is not enabled in your tailnet. Turn on MagicDNS and HTTPS Certificates "
                "at https://login.tailscale.com/admin/dns."
            )
        return cls(name, status.addresses or [], await _read_served())

    def target_of(self, url: str) -> str | None:
        return _target_of(self._served, url)

    def is_ours_or_free(self, url: str, our_target: str) -> bool:
        port = _port(url) or 443
        if url != self._url(port):  # The machine or the tailnet was renamed.
            return False
        return port not in self._taken() or self.target_of(url) == our_target

    def url_for(self, target: str) -> str:
        """Give the address that leads to the target already, or else one that nothing uses.

        A new one is never on a port that Funnel can open, or that a plain `tailscale serve` takes.
        """
        for port, kind in self._served.ports.items():
            if kind.https and self.target_of(self._url(port)) == target:
                return self._url(port)
        taken = {*_FUNNEL_PORTS, *self._taken()}
        first = (_port(target) or 0) + 1
        ports = (*range(first, _LAST_PORT + 1), *range(1024, first - 1))
        return self._url(next(port for port in ports if port not in taken))

    def require_no_funnel_to(self, target: str) -> None:
        for port in self._funnels():
            led_to = {_port(t) for each in self._all_served() for t in each.targets(port)}
            if _port(target) in led_to:
                raise _unavailable(
                    f"Tailscale Funnel opens the gateway's port to the internet, at {self.name}:"
                    f"{port}. See `tailscale funnel status`, and turn that entry off."
                )

    @property
    def warnings(self) -> list[str]:
        return [
            f"Tailscale Funnel is on for something else, at {self.name}:{port}. It is left alone."
            for port in self._funnels()
        ]

    def _funnels(self) -> list[int]:
        sites = (
            site for each in self._all_served() for site, on in each.allow_funnel.items() if on
        )
        return sorted(set(filter(None, map(_port, sites))))

    def _taken(self) -> set[int]:
        return {port for each in self._all_served() for port in each.ports}

    def _all_served(self) -> list[_Served]:
        return [self._served, *self._served.foreground.values()]

    def _url(self, port: int) -> str:
        return f"https://{self.name}:{port}".removesuffix(":443")


def target_for(local_url: str) -> str:
    """A certificate of the gateway's own is not made out to its loopback address."""
    return local_url.replace("https://", "https+insecure://")


def command_to_serve(url: str, target: str) -> str:
    return shlex.join(["tailscale", *_serving(url, target)])


async def serve(url: str, target: str) -> None:
    await _run(*_serving(url, target))


async def withdraw(url: str, target: str) -> list[str]:
    """Remove our entry, unless someone has changed it. Give a warning if it may remain."""
    arguments = ("serve", f"--https={_port(url) or 443}", "--set-path=/", "off")
    try:
        if _target_of(await _read_served(), url) == target:
            await _run(*arguments)
    except RefusedError as error:
        command = shlex.join(["tailscale", *arguments])
        return [f"Tailscale may still serve {url}. {error} Then run `{command}`."]
    return []


def _serving(url: str, target: str) -> tuple[str, ...]:
    return "serve", "--bg", f"--https={_port(url) or 443}", target


def _target_of(served: _Served, url: str) -> str | None:
    site = served.web.get(f"{urlsplit(url).hostname}:{_port(url) or 443}", _Site())
    root = (site.handlers or {}).get("/")
    return root.proxy.rstrip("/").replace("//localhost:", "//127.0.0.1:") if root else None


def _port(address: str) -> int | None:
    """Take a URL, `name:port` or a bare port, as Tailscale does."""
    with suppress(ValueError):
        if address.isdecimal():
            return int(address)
        return urlsplit(address if "://" in address else f"//{address}").port
    return None


async def _read_served() -> _Served:
    return await _read(_Served, "serve", "status", "--json")


async def _read(shape: type[T], *arguments: str) -> T:
    try:
        return msgspec.convert(
            msgspec.json.decode(await _run(*arguments)) or {}, shape, str_keys=True
        )
    except msgspec.DecodeError as error:
        raise _unavailable(
            f"The answer of `tailscale {' '.join(arguments)}` was not understood ({error}). "
            "Upgrade Tailscale."
        ) from None


async def _run(*arguments: str) -> bytes:
    if not (program := next(filter(None, map(shutil.which, _PROGRAMS)), None)):
        raise _unavailable(
            "Tailscale is not installed on the gateway's machine. Get it for that and for your "
            "phone at https://tailscale.com/download, and log in on both."
        )
    try:
        done = await asyncio.to_thread(
            subprocess.run,
            [program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=ANSWER_SECONDS,
            env=os.environ | {"TAILSCALE_BE_CLI": "1"},  # Or the macOS app would open its window.
        )
    except OSError as error:
        cause = str(error.strerror)
    except subprocess.TimeoutExpired:
        cause = f"no answer in {ANSWER_SECONDS} s"
    else:
        if done.returncode == 0:
            return done.stdout
        cause = one_line((done.stderr or done.stdout).decode(errors="replace"))[:300].rstrip(".")
    if "access denied" in cause.lower():
        raise _unavailable(
            "Tailscale does not let this user change what it serves. Allow that once, with "
            "`sudo tailscale set --operator=$USER`."
        )
    raise _unavailable(
        f"`tailscale {' '.join(arguments)}` failed ({cause}). Check that Tailscale is running."
    )


def _unavailable(message: str) -> RefusedError:
    return RefusedError(Reason.TAILSCALE_UNAVAILABLE, message)
