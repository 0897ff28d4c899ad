"""A node's end of remote control: named operations in, and its journal out."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pilothouse.errors import PilothouseError, RefusedError
from pilothouse.node.machine.uplink import Commands
from pilothouse.protocol import node_control
from pilothouse.protocol.journal import Entry, HostRestarted, is_milestone
from pilothouse.protocol.methods import OPERATIONS
from pilothouse.protocol.methods.base import OnThread, Operation
from pilothouse.protocol.methods.moves import DescribeMove, PackMove
from pilothouse.protocol.methods.operations import InterruptAll
from pilothouse.protocol.methods.tidy import Measure, Rehearse
from pilothouse.protocol.node_control import Batch, Lease, Leased, Order, Outcome, Refusal
from pilothouse.protocol.nodes import Tell, parsed
from pilothouse.protocol.refusals import stale_epoch
from pilothouse.runner.runner import Runner
from pilothouse.tasks import Signal, Tasks

_RETRY_SECONDS = 1


class ControlCommands:
    """They come on top of the catalog's."""

    def __init__(
        self,
        catalog: Commands,
        runner: Runner,
        sharing_refusal: Callable[[], RefusedError | None],
        tasks: Tasks,
    ) -> None:
        self._catalog = catalog
        self._runner = runner
        self._sharing_refusal = sharing_refusal
        self._tasks = tasks
        self._tell: Tell
        self._epoch: int | None = None
        self._forwarding: asyncio.Task[None] | None = None
        self._was_leased = False
        self._reconciling = asyncio.Lock()

    def offered(self) -> list[str]:
        return [*self._catalog.offered(), node_control.LEASE, *OPERATIONS]

    @contextmanager
    def serving(self, tell: Tell) -> Iterator[None]:
        self._tell = tell
        try:
            with self._catalog.serving(tell):
                yield
        finally:
            self._end_lease()

    async def run(self, command: str, params_json: str) -> object:
        if command == node_control.LEASE:
            return await self._lease(parsed(params_json, Lease))
        if command not in OPERATIONS:
            return await self._catalog.run(command, params_json)
        order = parsed(params_json, Order)
        operation = order.read(OPERATIONS[command])
        # A link that drops must not stop an action half way.
        return await asyncio.shield(self._tasks.spawn(self._obey(operation, order.epoch)))

    async def _obey(self, operation: Operation[Any], epoch: int) -> Outcome[Any]:
        result = refusal = None
        try:
            # A gateway that has given up control has no epoch, and must still stop our turns.
            if epoch != self._epoch and not isinstance(operation, InterruptAll):
                raise stale_epoch()
            is_of_threads = isinstance(
                operation, OnThread | Measure | Rehearse | DescribeMove | PackMove
            )
            if is_of_threads and (unshared := self._sharing_refusal()):
                raise unshared
            result = await self._runner.perform(operation)
        except RefusedError as error:
            refusal = Refusal(error.reason, str(error), error.details)
        return Outcome(await self._runner.last_seq(), result, refusal)

    async def _lease(self, lease: Lease) -> Leased:
        self._end_lease()
        epoch = await asyncio.shield(self._tasks.spawn(self._reconcile(lease.after_seq)))
        self._end_lease()
        self._epoch = epoch
        self._runner.attend(True)
        self._forwarding = self._tasks.spawn(self._forward(epoch, lease.after_seq, self._tell))
        return Leased(epoch)

    async def _reconcile(self, after_seq: int) -> int:
        """Journal what a gateway needs to agree with us again, and give the next epoch."""
        journal = self._runner.journal
        async with self._reconciling:
            has_gap = not await journal.resume_after(after_seq)
            if has_gap:  # A turn may wait for an approval that the gateway will never hear of.
                await self._runner.perform(InterruptAll())
            # After a loss of power, the gateway may take what we journalled at our start for
            # entries that it has already.
            if has_gap or not self._was_leased:
                journal.append("", HostRestarted(forgot_runs=True))
            if has_gap:
                await self._runner.introduce_chats()
            self._was_leased = True
            return await journal.next_epoch()

    def _end_lease(self) -> None:
        self._epoch = None
        self._runner.attend(False)
        if self._forwarding:
            self._forwarding.cancel()

    async def _forward(self, epoch: int, sent: int, tell: Tell) -> None:
        """Send without waiting for each acknowledgement, but never too far ahead of them."""
        window = _Window()

        async def deliver(batch: Batch, size: int) -> None:
            await tell(node_control.JOURNAL_EVENT, batch)
            window.acknowledged(size)
            # Only these are sure to survive a loss of power at the gateway.
            if milestones := [entry.seq for entry in batch.entries if is_milestone(entry.event)]:
                with suppress(RefusedError):  # On a full disk, the next milestone does it.
                    await self._runner.journal.forget(milestones[-1])

        try:
            async with asyncio.TaskGroup() as deliveries:
                while True:
                    await window.room()
                    entries, size = await self._read(sent)
                    window.sent(size)
                    deliveries.create_task(deliver(Batch(epoch, sent, entries), size))
                    sent = entries[-1].seq
        except* PilothouseError:
            pass  # The next lease starts again from what the gateway has.

    async def _read(self, after_seq: int) -> tuple[list[Entry], int]:
        """Outlast a full disk. The link stays up, so no new lease would start us again."""
        while True:
            with suppress(RefusedError):
                return await self._runner.journal.read(after_seq)
            await asyncio.sleep(_RETRY_SECONDS)


class _Window:
    """It is small, since an answer to an approval waits behind whatever is in it."""

    _MOST_BYTES = 1024 * 1024

    def __init__(self) -> None:
        self._batches = self._bytes = 0
        self._freed = Signal()

    async def room(self) -> None:
        while (
            self._batches >= node_control.MOST_BATCHES_IN_FLIGHT or self._bytes >= self._MOST_BYTES
        ):
            await self._freed.wait()

    def sent(self, size: int) -> None:
        self._batches, self._bytes = self._batches + 1, self._bytes + size

    def acknowledged(self, size: int) -> None:
        self._batches, self._bytes = self._batches - 1, self._bytes - size
        self._freed.notify()
