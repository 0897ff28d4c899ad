"""The whole product on the real Codex, in a temporary folder that goes when it ends."""

import asyncio
import json
import shutil
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pilothouse.agents.codex.appserver import binary
from pilothouse.client.client import Client
from pilothouse.config import load
from pilothouse.demo import (
    busy_chat,
    claude_samples,
    marks,
    other_codex,
    repositories,
    samples,
    terminal,
)
from pilothouse.demo.home import ScratchHome
from pilothouse.demo.model import ScriptedModel
from pilothouse.demo.prerequisites import bubblewrap_on_path, describe_models
from pilothouse.errors import PilothouseError, RefusedError
from pilothouse.gateway.listener import PortInUseError
from pilothouse.node.machine.run import NodeOptions, open_node
from pilothouse.ownership import sole_owner
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.shape import JsonObject
from pilothouse.service import Address, running_gateway
from pilothouse.state import DEMO_PREFIX, StateFolder, demo_folders
from pilothouse.tasks import Tasks, wait_for

_BUSY_PROJECT = "buoy-firmware"
_SHARED_PROJECT = "harbour-api"
_CLAUDE_HOME = "claude"
SERVER = "Demo server"
_JOINING_SECONDS = 30


class Demo(NamedTuple):
    address: Address
    open_thread_id: str
    """Another Codex has it open, and takes replies."""
    movable_thread_id: str
    """The server has a clone of its project."""


class _Laptop(NamedTuple):
    stored: list[tuple[str, JsonObject]]
    open_thread_id: str
    start_approval: Callable[[Address], Awaitable[None]]
    """It makes a thread wait for an approval, once there is a gateway to ask."""


@asynccontextmanager
async def running_demo(port: int | None) -> AsyncIterator[Demo]:
    _remove_killed_demos()
    async with AsyncExitStack() as stack:
        folder = tempfile.TemporaryDirectory(prefix=DEMO_PREFIX, ignore_cleanup_errors=True)
        root = Path(stack.enter_context(folder)).resolve()
        stack.enter_context(bubblewrap_on_path())
        model = stack.enter_context(ScriptedModel(samples.reply_to))
        state = _configured(root, homeScope="agent")
        on_laptop = [t for t in samples.threads() if not t.get("on_server")]
        home = _scratch_home(state.agent_codex_home, model.url)
        laptop = await stack.enter_async_context(_laptop(home, root, model, on_laptop))
        claude_samples.store(root / _CLAUDE_HOME, root / "projects")
        terminal.install_claude_hook(root / _CLAUDE_HOME, state)
        start = partial(running_gateway, state, load.load(state.config), demo=True)
        try:
            address = await stack.enter_async_context(start(port=port))
        except PortInUseError:
            if port is not None:
                raise
            address = await stack.enter_async_context(start(port=0))
        on_server = [t for t in samples.threads() if t not in on_laptop]
        shared = root / "projects" / _SHARED_PROJECT
        await asyncio.to_thread(
            repositories.clone_behind, shared, _folder_of(address, SERVER) / "projects"
        )
        server = _node(address, SERVER, model, on_server, control=True)
        await stack.enter_async_context(server)
        async with _node(address, "Demo desktop", model, []):
            pass  # It has paired, and is offline from here on.
        await laptop.start_approval(address)
        with suppress(RefusedError):  # The rest works without them.
            async with Client(address.url, address.token) as client:
                await marks.apply(client, model, LOCAL_HOST_ID, laptop.stored)
            await busy_chat.start(address, model, root / "projects" / _BUSY_PROJECT)
        movable = [id_ for id_, each in laptop.stored if each["project"] == _SHARED_PROJECT]
        yield Demo(address, laptop.open_thread_id, movable[-1])


@asynccontextmanager
async def _laptop(
    home: ScratchHome, root: Path, model: ScriptedModel, threads: list[JsonObject]
) -> AsyncIterator[_Laptop]:
    """Fill a home, and keep one of its threads running in another Codex, and one open."""
    projects = root / "projects"
    stored = list(zip(await samples.populate(home, projects, threads), threads, strict=True))
    await asyncio.to_thread(repositories.make, projects)

    def sample(state: str) -> tuple[str, Path, JsonObject]:
        thread_id, thread = next((id_, each) for id_, each in stored if state in each)
        return thread_id, projects / thread["project"], thread[state]

    async def start_approval(gateway: Address) -> None:
        thread_id, folder, turn = sample("waiting")
        model.orders[turn["prompt"]] = terminal.order_to_ask(turn["command"], turn["reason"])
        await terminal.leave_waiting(gateway, codex, thread_id, folder, turn["prompt"])

    async with other_codex.started(binary.bundled(), home.path) as codex:
        await terminal.install_hook(codex, home, root)
        thread_id, folder, turn = sample("running")
        model.endless[turn["prompt"]] = turn["report"]
        await other_codex.begin_turn(codex, thread_id, folder, turn["prompt"])
        thread_id, folder, _ = sample("open")
        await terminal.leave_open(codex, thread_id, folder)
        yield _Laptop(stored, thread_id, start_approval)


@asynccontextmanager
async def _node(
    gateway: Address,
    name: str,
    model: ScriptedModel,
    threads: list[JsonObject],
    *,
    control: bool = False,
) -> AsyncIterator[None]:
    state = _configured(_folder_of(gateway, name))
    home = _scratch_home(state.path / "codex-home", model.url)
    _scratch_home(state.agent_codex_home, model.url)  # For new chats there.
    ids = await samples.populate(home, state.path / "projects", threads)
    await asyncio.to_thread(repositories.make, state.path / "projects")
    async with Client(gateway.url, gateway.token) as client:
        options = NodeOptions(
            gateway.url, (await client.invite_node()).code, name=name, allow_control=control
        )
    tasks = Tasks()
    async with open_node(state, load.load(state.config), options, home.path) as uplink:
        try:
            tasks.spawn(uplink.run())
            await wait_for(uplink.connected.wait(), _JOINING_SECONDS)
            if control:
                async with Client(gateway.url, gateway.token) as client:
                    host_id = await client.resolve_host(name)
                    await client.approve_node(host_id.removeprefix("node:"))
                    with suppress(RefusedError):
                        await marks.apply(client, model, host_id, zip(ids, threads, strict=True))
            yield
        finally:
            await tasks.close()


def _folder_of(gateway: Address, node_name: str) -> Path:
    return gateway.state.path / node_name.replace(" ", "-").lower()


def _scratch_home(path: Path, model_url: str) -> ScratchHome:
    home = ScratchHome(path, model_url)
    no_profile = "allow_login_shell = false"  # The user's would miss HOME.
    home.configure(settings=f"{no_profile}\n{describe_models(path)}")
    return home


def _configured(folder: Path, **app_server: str) -> StateFolder:
    codex = {
        "sessionCatalog": {"promptTitles": True, "contentSearch": True},
        "supervision": {"enabled": True},
        "appServer": {
            "command": binary.bundled(),
            "clearEnv": other_codex.users_variables(),
            **app_server,
        },
    }
    state = StateFolder(folder)
    state.create()
    # A demo must not show the user's own sessions.
    claude = {"home": str(state.path / _CLAUDE_HOME)}
    document = {"plugins": {"entries": {"codex": {"config": codex}}}, "claude": claude}
    state.config.write_text(json.dumps(document), encoding="utf-8")
    return state


def _remove_killed_demos() -> None:
    for folder in demo_folders():
        state = StateFolder(folder)
        if state.note.exists():  # Without one, it may be starting.
            with suppress(PilothouseError), sole_owner(state):
                shutil.rmtree(folder, ignore_errors=True)
