"""Stepping into a turn that another client of a shared server runs."""

from dataclasses import dataclass

from pilothouse.agents.homes import Homes
from pilothouse.config import switches
from pilothouse.config.live import LiveConfig
from pilothouse.handlers import handler
from pilothouse.protocol.methods.operations import InterruptThread, SteerThread


@dataclass(frozen=True)
class SharedTurns:
    config: LiveConfig
    homes: Homes

    @handler
    async def steer(self, steer: SteerThread) -> None:
        switches.require_turns(self.config.current, supervised=True)
        home = await self.homes.holding(steer.thread)
        await home.driver.steer(steer.thread_id, steer.text)

    @handler
    async def interrupt(self, interrupt: InterruptThread) -> None:
        home = await self.homes.holding(interrupt.thread)
        await home.driver.interrupt(interrupt.thread_id)
