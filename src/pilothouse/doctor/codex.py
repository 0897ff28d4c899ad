"""Checking Codex: its binary, the connections to it, and their logins. No turn is run."""

import asyncio
import shlex
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import msgspec

from pilothouse.agents.codex.appserver import binary
from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.binary import login_required
from pilothouse.agents.codex.appserver.endpoint import Endpoint
from pilothouse.agents.codex.appserver.errors import UnavailableError
from pilothouse.agents.codex.appserver.peer import Incoming
from pilothouse.agents.codex.appserver.server import AppServer, Listener
from pilothouse.agents.codex.home import moved
from pilothouse.agents.codex.tools.endpoints import ToolEndpoint, open_endpoints
from pilothouse.config import homes, switches
from pilothouse.config.live import LiveConfig
from pilothouse.config.schema import Config
from pilothouse.doctor.findings import Finding, Installation
from pilothouse.errors import Reason, RefusedError

_ASK_AGAIN_SECONDS = 0.25


class _SettingsFaults:
    """With a broken config.toml Codex carries on with its defaults, and may seem logged out."""

    def __init__(self) -> None:
        self.fault: str | None = None

    def connected(self, codex: Codex) -> None:
        pass

    def received(self, codex: Codex, incoming: Incoming) -> None:
        summary = str(incoming.params.get("summary"))
        if incoming.method == "configWarning" and summary.startswith("Invalid configuration"):
            match incoming.params:  # Its details may quote a secret, so only the place is told.
                case {"path": str(path), "range": {"start": {"line": int(line)}}}:
                    self.fault = f"{path}, line {line}"
                case _:
                    self.fault = "its config.toml"

    def disconnected(self) -> None:
        pass


async def check_binary(installation: Installation) -> AsyncIterator[Finding]:
    if not (config := _in_force(installation)):
        why = "its plugin is off" if installation.config else "the configuration cannot be used"
        yield Finding("binary", "note", f"Codex and its login are not checked while {why}.")
        return
    endpoint = _supervision(installation, config)
    if endpoint.settings.transport == "websocket":
        yield Finding("binary", "ok", "None is needed, as appServer.url names a server.")
        return
    program = await asyncio.to_thread(binary.choose, endpoint)
    if version := await asyncio.to_thread(binary.version_of, program, endpoint):
        binary.require_supported(version)
        yield Finding("binary", "ok", f"Codex {version} is at {program}.")
    else:  # A wrapper may serve well enough without knowing that option.
        yield Finding("binary", "note", f"{program} gives no version for --version.")


async def check_supervision(installation: Installation) -> AsyncIterator[Finding]:
    if not (config := _in_force(installation)):
        return
    endpoint = _supervision(installation, config)
    if _is_unused(endpoint):
        yield Finding("connection", "note", "Pilothouse's own Codex home has not been used yet.")
        yield Finding("login", "note", "Not checked before Pilothouse has made that home.")
        return
    async for finding in _examined(endpoint, installation):
        yield finding


async def check_homes(installation: Installation) -> AsyncIterator[Finding]:
    """Each further home gets the default one's checks, under its id."""
    if not (config := _in_force(installation)):
        return
    default = _supervision(installation, config)
    as_child = msgspec.structs.replace(default.settings, transport="stdio", url=None)
    for home in config.codex.homes:
        if not home.is_there:
            yield Finding("home", "fail", homes.missing_folder(home))
        elif any(
            homes.is_same_folder(home.folder, taken)
            for taken in (default.home, installation.state.agent_codex_home)
        ):
            words = (
                f"{home.folder} is in use already, as the default Codex home or Pilothouse's own."
            )
            fix = f"Check CODEX_HOME, or run `pilothouse homes remove {home.id}`."
            yield Finding("home", "fail", f"{home.id}: {words} {fix}")
        else:
            endpoint = Endpoint(as_child, home.folder, home_is_ours=False, secrets=default.secrets)
            async for found in _examined(endpoint, installation):
                yield Finding("home", found.status, f"{home.id}: {found.message}")


async def _examined(endpoint: Endpoint, installation: Installation) -> AsyncIterator[Finding]:
    settings = _SettingsFaults()
    try:
        async with _connected(endpoint, settings) as codex:
            logged_in, move = await codex.logged_in(), await _advice_if_moved(codex)
    except RefusedError as error:
        yield Finding("connection", "fail", _explained(error))
        yield Finding("login", "note", "Not checked without a connection.")
        return
    yield Finding("connection", "ok", f"Codex {codex.version} answers {_place(endpoint)}.")
    if move:
        yield Finding("connection", "fail", move)
    if settings.fault:
        yield Finding("connection", "fail", f"Codex cannot use {settings.fault}. Correct it there.")
    if logged_in:
        yield Finding("login", "ok", "Codex is logged in, or its provider needs no login.")
    elif installation.is_node:
        yield Finding("login", "note", "Codex is not logged in. Sharing sessions needs no login.")
    else:
        yield Finding("login", "fail", str(await login_required(endpoint)))


async def check_agent_login(installation: Installation) -> AsyncIterator[Finding]:
    """Ordinary chats are optional, so nothing about their home is a failure."""
    if installation.is_node or not (config := _in_force(installation)):
        return
    given = config.codex.app_server, installation.state, installation.secrets
    endpoint = Endpoint.for_ordinary_chats(*given)
    if endpoint == Endpoint.for_supervision(*given) or not endpoint.managed:
        return
    if _is_unused(endpoint):
        yield Finding("login", "note", "The separate Codex has not been used yet.")
        return
    try:
        async with _connected(endpoint) as codex:
            if move := await _advice_if_moved(codex):
                yield Finding("connection", "note", f"For the separate Codex only: {move}")
            if not await codex.logged_in():
                raise await login_required(endpoint)
    except RefusedError as error:
        yield Finding("login", "note", f"For the separate Codex only: {_explained(error)}")
    else:
        yield Finding("login", "ok", "The separate Codex is ready too.")


async def check_endpoints(installation: Installation) -> AsyncIterator[Finding]:
    config = _in_force(installation)
    if not (config and config.codex.supervision.endpoints):
        return
    timeout_ms = config.codex.app_server.request_timeout_ms
    turns: defaultdict[object, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def probe(entry: ToolEndpoint) -> Finding:
        name, endpoint = entry.id, entry.connection.endpoint
        if _is_unused(endpoint):
            return Finding("endpoint", "note", f"{name}: its Codex home has not been used yet.")
        try:
            # Children on one home would race to index it. All others are asked side by side.
            async with turns[endpoint.home if endpoint.managed else name]:
                codex = await _patiently(entry.connect, timeout_ms)
        except RefusedError as error:
            return Finding("endpoint", "fail", f"{name}: {_explained(error)}")
        return Finding("endpoint", "ok", f"{name}: Codex {codex.version} answers.")

    live = LiveConfig(config)
    async with open_endpoints(live, installation.state, installation.secrets) as endpoints:
        findings = await asyncio.gather(*map(probe, endpoints.all()))
    for finding in findings:
        yield finding


async def _advice_if_moved(codex: Codex) -> str | None:
    if not (old := await moved.old_home(codex)):
        return None
    if old.is_dir():  # Codex makes a new home where it finds none, and a link would land inside.
        room = f"Move the folder that is now at {old} aside, then run"
    else:
        room = "Run" if old.parent.is_dir() else f"Make the folder {old.parent}, then run"
    return (
        f"Codex's home was moved from {old}, where Codex still looks for the older sessions. "
        f"{room}: {shlex.join(['ln', '-s', str(codex.home), str(old)])}"
    )


def _in_force(installation: Installation) -> Config | None:
    """Give the configuration if Codex may be started under it."""
    config = installation.config
    return config if config and not switches.plugin_refusal(config) else None


def _supervision(installation: Installation, config: Config) -> Endpoint:
    settings = config.codex.app_server
    return Endpoint.for_supervision(settings, installation.state, installation.secrets)


def _is_unused(endpoint: Endpoint) -> bool:
    """Starting Codex there would create the home."""
    return endpoint.managed and endpoint.home_is_ours and not endpoint.home.is_dir()


def _place(endpoint: Endpoint) -> str:
    if endpoint.settings.transport == "websocket":
        return "at appServer.url"
    return f"on {endpoint.home}" if endpoint.managed else f"at {endpoint.socket_path}"


def _explained(error: RefusedError) -> str:
    return str(error).replace("The log has", "Without --json, doctor prints")


@asynccontextmanager
async def _connected(endpoint: Endpoint, *listeners: Listener) -> AsyncIterator[Codex]:
    server = AppServer(endpoint)
    for listener in listeners:
        server.add_listener(listener)
    server.set_wanted(True)
    async with server.running():
        yield await _patiently(server.connect, endpoint.settings.request_timeout_ms)


async def _patiently(connect: Callable[[], Awaitable[Codex]], timeout_ms: int) -> Codex:
    """Wait out a first start. Giving up only closes the child's input, so its index is finished."""
    deadline = asyncio.get_running_loop().time() + timeout_ms / 1000
    while True:
        try:
            return await connect()
        except RefusedError as error:
            if error.reason != Reason.APP_SERVER_STARTING:
                raise
        if asyncio.get_running_loop().time() > deadline:
            raise UnavailableError(
                "Codex has not answered yet. It may be indexing its sessions, and is left to "
                "finish. Try again shortly; if it stays so, check its command and arguments."
            )
        await asyncio.sleep(_ASK_AGAIN_SECONDS)
