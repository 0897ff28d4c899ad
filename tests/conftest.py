import asyncio
import gc
import itertools
import signal
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from pilothouse.demo.home import Exchange
from pilothouse.demo.model import ScriptedModel
from tests.kit.codex import CODEX, OtherCodex, QuickHome, environment
from tests.kit.fork_server import ForkServer
from tests.kit.gateway import Gateway, eventually
from tests.kit.node import Node
from tests.kit.remote import RemoteHost
from tests.kit.repository import Repo
from tests.kit.steps import exhaustive
from tests.kit.tap import Tap

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.register_profile(
    "long", max_examples=2000, derandomize=False, deadline=None, database=None
)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit it.
signal.signal(signal.SIGINT, signal.default_int_handler)

LONG_AGO = 1_780_000_000


def pytest_addoption(parser):
    parser.addoption("--exhaustive", action="store_true", help="Also the cases that CI leaves out.")


def pytest_generate_tests(metafunc):
    """A node has the gateway's own runner, so for most rules it is enough to try one of them."""
    is_placed = any(
        "place" in mark.args[0] for mark in metafunc.definition.iter_markers("parametrize")
    )
    wanted = metafunc.config.getoption("exhaustive") and getattr(
        metafunc.module, "ON_NODES_TOO", False
    )
    if wanted and "place" in metafunc.fixturenames and not is_placed:
        metafunc.parametrize("place", ["local", *exhaustive("remote")])


def pytest_collection_modifyitems(config, items):
    def is_exhaustive(item):
        case = item.name.partition("[")[2]
        marks = item.iter_markers("exhaustive")
        return any(not mark.args or any(part in case for part in mark.args) for mark in marks)

    if not config.getoption("exhaustive"):
        items[:] = [item for item in items if not is_exhaustive(item)]


def pytest_collection_finish():
    gc.freeze()  # Or each full collection walks all that the tests imported.


@pytest.fixture(scope="session")
def fork_server():
    if sys.platform != "linux":  # Elsewhere a fork that does not exec is not safe.
        yield
        return
    Gateway.fork_server = ForkServer()
    yield
    Gateway.fork_server.close()


@pytest.fixture(autouse=True)
def _start_quickly(request):
    if {"gateway", "new_node"} & set(request.fixturenames):
        request.getfixturevalue("fork_server")


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def home(tmp_path, model):
    return QuickHome(tmp_path / "codex-home", model.url)


@pytest.fixture
def local_model(home):
    """A second model, which the home has as the provider `local` and not as its default."""
    with ScriptedModel() as model, home.config.open("a") as config:
        config.write(f'[model_providers.local]\nname = "Local"\nbase_url = "{model.url}/v1"\n')
        config.flush()
        yield model


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def repository(project):
    Repo(project, {"the parser.py": "old\n"})
    return project


@pytest.fixture
def agent_home(gateway, model):
    return QuickHome(gateway.agent_home, model.url)


@pytest.fixture
def store(home, project):
    """Write a thread into the home. Each is a minute newer than the one before."""
    times = itertools.count(LONG_AGO, 60)

    def store(*turns, **details):
        exchanges = [
            turn if isinstance(turn, Exchange) else Exchange(turn, f"Done: {turn}")
            for turn in turns or ["Rename the parser"]
        ]
        return home.store(exchanges, **{"cwd": project, "at": next(times)} | details)

    return store


@pytest.fixture
def source(store):
    return store()


@pytest.fixture
async def tap(tmp_path):
    tap = Tap()
    await tap.start(tmp_path / "tapped-codex")
    yield tap
    await tap.close()


@pytest.fixture
def place():
    """Where Codex runs. `on_both_hosts` makes it a parameter."""
    return "local"


@pytest.fixture
async def gateway(place, tmp_path, home, tap):
    """A gateway that has yet to start, so that a test can prepare its home and configuration."""
    kind = {"local": Gateway, "remote": RemoteHost}[place]
    gateway = kind(tmp_path / "state", home.path, tap.command)
    yield gateway
    await asyncio.gather(*(each.stop() for each in {gateway, gateway.front}))
    assert "Traceback" not in gateway.output + gateway.front.output
    assert "Please report this" not in gateway.output + gateway.front.output


@pytest.fixture
async def client(gateway, source):
    return await gateway.start()


@pytest.fixture
async def key(client, source):
    """The chat of a pending branch."""
    return await client.continue_thread(source.id)


@pytest.fixture
async def open_codex(home):
    opened = []

    async def open_codex(socket=None, home=home):
        opened.append(await (OtherCodex.join(socket) if socket else OtherCodex.start(home.path)))
        return opened[-1]

    yield open_codex
    for codex in opened:
        await codex.close()


@pytest.fixture
async def other(client, open_codex):
    await client.list_threads()  # Two first starts on one home would race to index it.
    return await open_codex()


@pytest.fixture
async def listen(home):
    """Start an App Server that listens, as a user would to share one."""
    processes = []

    async def listen(*arguments):
        processes.append(
            await asyncio.create_subprocess_exec(
                *(CODEX, "app-server", "-c", "thread_unload_delay_secs=0", "--listen", *arguments),
                env=environment(home.path),
                stdin=asyncio.subprocess.DEVNULL,
                stderr=asyncio.subprocess.PIPE,
            )
        )
        return processes[-1]

    yield listen
    for process in processes:
        if process.returncode is None:
            process.kill()
        await process.wait()


@pytest.fixture
async def shared(gateway, listen, open_codex, source):
    """Another client of the App Server that the gateway is set to share."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # A socket's path must be short.
        socket = Path(folder) / "codex.sock"
        await listen(f"unix://{socket}")
        await eventually(socket.exists)
        gateway.configure(appServer={"transport": "unix", "url": f"unix://{socket}"})
        yield lambda: open_codex(socket)


@pytest.fixture
async def new_node(tmp_path, model):
    """Make a node that has yet to run, with a Codex home and a state folder of its own."""
    nodes = []

    def new_node():
        nodes.append(Node(tmp_path / f"node-{len(nodes)}", model.url, QuickHome))
        return nodes[-1]

    yield new_node
    for node in nodes:
        await node.stop()
        assert "Traceback" not in node.output
        assert "Please report this" not in node.output
