"""Many nodes in one process. Each has the product's own uplink, and canned threads for a Codex."""

import asyncio
import logging
import time
import uuid
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from benchmarks.crowd.worker import obey
from pilothouse.agents.titles import REPLY_CHARACTERS
from pilothouse.client.discovery import socket_url
from pilothouse.errors import Reason, RefusedError
from pilothouse.node.machine.identity import Membership
from pilothouse.node.machine.uplink import Uplink
from pilothouse.protocol.catalog import Ending, Item, Project, Transcript
from pilothouse.protocol.frames import Credentials
from pilothouse.protocol.node_catalog import (
    FollowParams,
    ListParams,
    NodePage,
    NodeProjects,
    NodeRow,
    ThreadParams,
)
from pilothouse.protocol.nodes import CHANGED_EVENT, Command, NodeStatus, Tell, parsed
from pilothouse.protocol.overview import ProjectUse
from pilothouse.protocol.shape import Done
from pilothouse.state import StateFolder

THREADS = 100
_REPLY = "I changed the parser, ran its tests, and they pass. " * 10
_PROJECT = Project("0123456789abcdef", "harbour")


class CannedCatalog:
    def __init__(self) -> None:
        self._rows = [_row(number) for number in range(THREADS)]
        self._watched = False

    def offered(self) -> list[str]:
        return list(Command)

    @contextmanager
    def serving(self, tell: Tell) -> Iterator[None]:
        self._tell = tell
        try:
            yield
        finally:
            self._watched = False

    async def run(self, command: str, params_json: str) -> object:
        match command:
            case Command.LIST:
                return NodePage(self._rows[: parsed(params_json, ListParams).limit])
            case Command.LIST_V2:
                asked = parsed(params_json, ListParams)
                rows = [] if asked.pinned or asked.thread_ids else self._rows[: asked.limit]
                return NodePage(list(map(_detailed, rows)) if asked.detailed else rows)
            case Command.PROJECTS:
                use = ProjectUse(_PROJECT.id, _PROJECT.label, THREADS, 0, self._rows[0].cwd)
                return NodeProjects([use])
            case Command.READ:
                params = parsed(params_json, ThreadParams)
                return Transcript(
                    "", "", params.thread_id, list(map(_item, range(params.limit))), []
                )
            case Command.STATUS:
                return NodeStatus("canned")
            case Command.FOLLOW:
                self._watched = parsed(params_json, FollowParams).following
                return Done(ok=True)
        raise RefusedError(Reason.UNKNOWN_METHOD, "A canned node cannot do that.")

    async def change(self) -> None:
        self._rows.insert(0, self._rows.pop())
        if self._watched:
            await self._tell(CHANGED_EVENT, {})


class CannedNode:
    def __init__(self, folder: Path, url: str, code: str) -> None:
        state = StateFolder(folder)
        state.create()
        self.catalog = CannedCatalog()
        membership = Membership(socket_url(url)[0], folder.name)
        self._uplink = Uplink(state, membership, Credentials(bootstrap_token=code), self.catalog)

    async def start(self) -> None:
        self._running = asyncio.create_task(self._uplink.run())
        await self._uplink.connected.wait()

    async def stop(self) -> None:
        self._running.cancel()
        await asyncio.wait([self._running])


class Nodes:
    def __init__(self) -> None:
        self._nodes = deque[CannedNode]()

    async def join(self, url: str, codes_by_folder: dict[str, str]) -> None:
        self._nodes += (CannedNode(Path(at), url, code) for at, code in codes_by_folder.items())
        await asyncio.gather(*(node.start() for node in self._nodes))

    async def change_one(self) -> None:
        self._nodes.rotate()
        await self._nodes[0].catalog.change()

    async def restart_one(self) -> None:
        self._nodes.rotate()
        await self._nodes[0].stop()
        await self._nodes[0].start()


def _row(number: int) -> NodeRow:
    at = int(time.time()) - 600 * number
    return NodeRow(
        thread_id=str(uuid.uuid4()),
        status="notLoaded",
        archived=False,
        name=f"Tidy module {number}, and test what was changed",
        cwd="/home/someone/projects/harbour",
        created_at=at,
        updated_at=at,
        recency_at=at,
        source="cli",
        model_provider="openai",
        cli_version="0.154.0",
        git_branch="main",
    )


def _detailed(row: NodeRow) -> NodeRow:
    ending = Ending("finished", 1000 * row.recency_at, _REPLY[:REPLY_CHARACTERS])
    return replace(row, project=_PROJECT, ending=ending)


def _item(number: int) -> Item:
    raw = {"id": f"item-{number}", "type": "agentMessage", "text": _REPLY}
    return Item(raw["id"], raw["type"], raw, text=_REPLY)


if __name__ == "__main__":
    logging.basicConfig(level=logging.ERROR)  # Each would tell of the gateway's restart.
    asyncio.run(obey(Nodes()))
