"""A runner with no gateway and no process."""

from pilothouse.agents.homes import Homes
from pilothouse.config import load
from pilothouse.config.live import LiveConfig
from pilothouse.protocol.chat import Prompt
from pilothouse.protocol.journal import RunEnded
from pilothouse.protocol.methods import operations as op
from pilothouse.runner.runner import Runner
from pilothouse.store.host.bindings import Bindings
from pilothouse.store.host.journal import Journal
from pilothouse.tasks import Tasks


class Host:
    """A real runner and database on a made-up agent."""

    def __init__(self, state, database, agent):
        self.state, self.database, self.agent = state, database, agent
        self.config = LiveConfig(load.load(state.config).with_supervision())
        self.tasks, self._seq = Tasks(), 0

    def configure(self, text):
        self.state.config.write_text(text)
        self.config.current = load.load(self.state.config)

    async def start(self):
        """To start again is as after a kill: the last runner gets no word in."""
        await self.tasks.close()
        self.bindings = Bindings(self.database, journal := Journal(self.database))
        await self.bindings.load()
        self.homes = Homes(self.agent, self.agent, self.bindings)
        parts = self.homes, self.database, journal, self.bindings, self.tasks
        self.runner = Runner(self.config, self.state, *parts, "Laptop", is_node=False)
        self.perform = self.runner.perform
        await self.runner.recover()

    async def branch(self, thread_id="source", **options):
        branch = op.Branch(host_id="here", thread_id=thread_id, **options)
        return (await self.perform(branch)).session_key

    async def send(self, key, text, **options):
        """The text is the idempotency key too."""
        return (await self.perform(op.Send(text, Prompt(text), chat_key=key, **options))).status

    async def turn(self, key, text):
        await self.send(key, text)
        return await self.agent.turns.get()

    async def queued(self, key):
        return [each.message for each in await self.perform(op.ListQueued(chat_key=key))]

    async def next(self, kind=RunEnded, where=lambda event: True):
        while True:
            for entry in await self.runner.events(self._seq):
                self._seq = entry.seq
                if isinstance(entry.event, kind) and where(entry.event):
                    return entry.event
