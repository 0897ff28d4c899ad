"""Putting the crowd together around a rig's gateway."""

import asyncio
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from urllib.parse import urlsplit

import psutil

from benchmarks.crowd import homes, launcher, nodes
from benchmarks.crowd.turns import SteadyModel
from benchmarks.crowd.worker import Worker, open_worker
from benchmarks.rig import ROWS, Rig, until_indexed
from pilothouse import Client
from pilothouse.demo.home import ScratchHome
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.state import StateFolder
from tests.kit.gateway import Gateway, eventually
from tests.kit.node import Node

NODES = 200
REAL_NODES = 4
NODES_A_WORKER = 50
PAGES = 50
TURNS = 20
LONGEST_WAIT_SECONDS = 180


@dataclass
class Crowd:
    gateway: Gateway
    client: Client
    model: SteadyModel
    real_nodes: list[Node]
    canned_nodes: list[Worker]
    pages: Worker

    @property
    def process(self) -> psutil.Process:
        return psutil.Process(self.gateway.process.pid)

    async def open_pages(self) -> None:
        await self.pages.ask("open", self.gateway.url, self.gateway.token, PAGES)
        await self.until_pages_settle()

    async def until_pages_settle(self) -> None:
        """Wait until each page has every host's rows, and nothing more to ask."""
        await eventually(lambda: self.pages.ask("are_settled", 1 + NODES), LONGEST_WAIT_SECONDS)

    async def create_chats(self) -> list[str]:
        """Make a chat for each turn: two on each real node, and the rest on the gateway."""
        host_ids = 2 * [node.host_id for node in self.real_nodes]
        host_ids += [LOCAL_HOST_ID] * (TURNS - len(host_ids))
        return [await self.client.create_chat(host_id=host_id) for host_id in host_ids]


@asynccontextmanager
async def open_crowd(
    rig: Rig, kind_of_page: ModuleType = homes, source: Path | None = None
) -> AsyncIterator[Crowd]:
    """All nodes have joined, and no page is open yet. `source` has another release to serve."""
    async with AsyncExitStack() as stack:
        model, gateway = stack.enter_context(SteadyModel()), rig.gateway
        gateway.prefix = (sys.executable, "-P", launcher.__file__)
        await gateway.stop()
        if source:
            shutil.rmtree(gateway.state)  # It cannot open a newer format.
            gateway.env["PYTHONPATH"] = str(source)
        ScratchHome(StateFolder(gateway.state).agent_codex_home, model.url)
        gateway.configure({"gateway": {"port": urlsplit(gateway.url).port}})  # Nodes dial it again.
        client = await gateway.start()
        await until_indexed(client, rig.corpus)
        crowd = Crowd(
            gateway,
            client,
            model,
            [],
            [],
            await stack.enter_async_context(open_worker(kind_of_page)),
        )
        await asyncio.gather(*(_add_real_node(crowd, stack, n) for n in range(REAL_NODES)))
        for first in range(REAL_NODES, NODES, NODES_A_WORKER):
            await _add_canned_nodes(crowd, stack, range(first, min(first + NODES_A_WORKER, NODES)))
        yield crowd


async def _add_real_node(crowd: Crowd, stack: AsyncExitStack, number: int) -> None:
    node = Node(
        crowd.gateway.state.with_name(f"{crowd.gateway.state.name}-{number}"), crowd.model.url
    )
    for thread in range(ROWS):
        node.store("Tidy it", name=f"Tidy module {thread}", at=1_780_000_000 + thread)
    ScratchHome(StateFolder(node.state).agent_codex_home, crowd.model.url)
    stack.push_async_callback(node.stop)
    crowd.real_nodes.append(await node.join(crowd.gateway, crowd.client, f"Real {number}", True))

    async def has_rows() -> bool:
        (host,) = await crowd.client.list_threads(host_id=node.host_id)
        return len(host.sessions) == ROWS

    await eventually(has_rows, LONGEST_WAIT_SECONDS)


async def _add_canned_nodes(crowd: Crowd, stack: AsyncExitStack, numbers: range) -> None:
    folder = crowd.gateway.state.with_name(f"{crowd.gateway.state.name}-canned")
    codes = {str(folder / f"Canned {n}"): (await crowd.client.invite_node()).code for n in numbers}
    crowd.canned_nodes.append(worker := await stack.enter_async_context(open_worker(nodes)))
    await worker.ask("join", crowd.gateway.url, codes)
