"""A node that stands where a gateway does, so that one test body serves both kinds of host."""

import sqlite3
from contextlib import closing
from functools import partialmethod

from pilothouse import Client
from tests.kit.gateway import Gateway, eventually

_CALLS_ON_A_HOST = (
    *("list_threads", "read_thread", "continue_thread", "discard_branch"),
    *("archive_thread", "unarchive_thread", "create_chat"),
    *("get_thread", "list_sub_agents", "export_thread"),
    *("list_branches", "reply_to_thread", "list_replies", "withdraw_reply"),
)


class RemoteHost(Gateway):
    """Its configuration, Codex, state and process are the node's. Clients reach it by `front`."""

    def __init__(self, state, codex_home, command):
        super().__init__(state, codex_home, command)
        # It has no Codex, so whatever works was done by the node.
        self.front = Gateway(state.with_name("front"), state.with_name("no-home"), "no-codex")
        self._admin = None

    async def start(self):
        options = []
        if joining := self._admin is None:
            self._admin = await self.front.start()
            code = (await self._admin.invite_node()).code
            options = ["--url", self.front.url, "--code", code, "--name", "Server"]
        await self.launch("node", "run", "--allow-control", *options, ready="Connected to")
        if joining:
            (node,) = await self._admin.list_nodes()
            self.host_id = node.host_id
            await self._admin.approve_node(node.node_id)
        await caught_up(self.front, self)
        return await self.connect()

    async def connect(self, **options):
        calls = {
            name: partialmethod(getattr(Client, name), host_id=self.host_id)
            for name in _CALLS_ON_A_HOST
        }
        return await self.front.connect(kind=type("ClientOfNode", (Client,), calls), **options)

    async def reconfigure(self, root=None, **codex):
        since, shared = len(self.output), self._shares_threads()
        await super().reconfigure(root, **codex)
        if shared != self._shares_threads():  # It logs in again, to offer other commands.
            await self.printed("Connected to", since)

    async def cli(self, *arguments, **options):
        return await self.front.cli(*arguments, **options)

    def _shares_threads(self):
        plugin = self.config["plugins"]["entries"]["codex"]
        return all(
            part.get("enabled", True) for part in (plugin, plugin["config"]["sessionCatalog"])
        )


async def caught_up(gateway, node):
    """Wait until a gateway has all that is in a node's journal now."""

    def number(process, query, *values):
        with closing(sqlite3.connect(process.state / "pilothouse.db")) as sql:
            return sql.execute(query, values).fetchone()[0] or 0

    written = number(node, "SELECT seq FROM sqlite_sequence WHERE name = 'journal'")
    query = "SELECT max(seq) FROM followed WHERE host_id = ?"
    await eventually(lambda: number(gateway, query, node.host_id) >= written)
