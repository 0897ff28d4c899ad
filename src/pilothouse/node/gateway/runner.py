"""A node that allows control, as a runner host. It is only transport: the node does the work."""

import asyncio
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar, cast

import msgspec

from pilothouse.errors import Reason, RefusedError
from pilothouse.node.gateway import downgrade
from pilothouse.node.gateway.link import NodeLink, offline
from pilothouse.node.gateway.paired import Machine
from pilothouse.protocol import node_control
from pilothouse.protocol.journal import Entry
from pilothouse.protocol.methods import operations
from pilothouse.protocol.methods.base import Operation
from pilothouse.protocol.node_control import Batch, Lease, Leased, Order, Outcome
from pilothouse.protocol.refusals import node_failed, node_outdated, read_only, stale_epoch
from pilothouse.protocol.shape import MIB
from pilothouse.tasks import Signal, Tasks
from pilothouse.text import one_line

T = TypeVar("T")

MAX_OPERATION_BYTES = 16 * MIB  # It comes back as a journal entry, and both must fit a frame.
_LEASE_SECONDS = 10
_RETRY_SECONDS = 1
_LONGEST_MESSAGE = 2000


class _ActiveLease(NamedTuple):
    link: NodeLink
    epoch: int


class _Arrival(NamedTuple):
    entries: list[Entry]
    stored: asyncio.Event


class RemoteRunner:
    def __init__(self, machine: Machine, tasks: Tasks) -> None:
        self.host_id = machine.host_id
        self._machine = machine
        self._tasks = tasks
        self._lease: _ActiveLease | None = None
        self._leasing: asyncio.Task[None] | None = None
        self._after_seq = 0
        self._newest_seq = 0
        self._arrivals: list[_Arrival] = []
        self._in_order = asyncio.Lock()
        self._changed = Signal()
        self._closed = False

    @property
    def is_reachable(self) -> bool:
        return self._machine.link is not None

    async def perform(self, operation: Operation[T]) -> T:
        try:
            return await self._order(operation)
        except RefusedError as error:
            if error.reason != Reason.NODE_OUTDATED:
                raise
        if plainer := await downgrade.equivalent(operation, self._order):
            return cast(T, await self._order(plainer))
        raise node_outdated(self._machine.label)

    async def _order(self, operation: Operation[T]) -> T:
        if len(msgspec.json.encode(operation)) > MAX_OPERATION_BYTES:
            raise RefusedError(
                Reason.BAD_PARAMS, "A message to another machine may be 12 MiB at most. Send less."
            )
        link, epoch = await self._current_lease()
        command = operation.command
        if self._closed:
            raise read_only()
        self._machine.require(command)
        shape = cast(Any, Outcome)[downgrade.result_type(operation)]
        try:
            outcome: Outcome[T] = await link.invoke(command, Order.of(operation, epoch), shape)
        except RefusedError as error:
            raise _unheard(error) from error
        self._newest_seq = outcome.seq
        if refusal := outcome.refusal:
            reason = refusal.reason if refusal.reason in set(Reason) else Reason.NODE_INVOKE_FAILED
            words = one_line(refusal.message[:_LONGEST_MESSAGE])
            raise RefusedError(reason, f"On {self._machine.label}: {words}", refusal.details)
        if outcome.result is None and not _may_be_none(operation):
            raise node_failed("sent an answer that is malformed")
        return cast(T, downgrade.todays_result(operation, outcome.result))

    async def events(self, after_seq: int) -> list[Entry]:
        """To ask for more is to acknowledge what came before."""
        self._after_seq = after_seq
        self._leasing = self._leasing or self._tasks.spawn(self._keep_leasing())
        while True:
            while self._arrivals and self._arrivals[0].entries[-1].seq <= after_seq:
                self._arrivals.pop(0).stored.set()
            if self._arrivals:
                # All at once, since a full disk takes them only together with an essential one.
                waiting = {entry.seq: entry for each in self._arrivals for entry in each.entries}
                return [waiting[seq] for seq in sorted(waiting) if seq > after_seq]
            await self._changed.wait()

    async def last_seq(self) -> int:
        return self._newest_seq

    async def take(self, link: NodeLink, batch: Batch) -> None:
        """Return when the gateway has stored a batch. Batches must be handed in as they came."""
        seqs = [entry.seq for entry in batch.entries]
        numbers = [*seqs, *(entry.at_ms for entry in batch.entries)]
        if seqs != sorted(set(seqs)) or not all(0 <= number <= 2**53 for number in numbers):
            raise RefusedError(Reason.BAD_PARAMS, "A journal's entries must rise, and be in range.")
        async with self._in_order:  # The first batches may come before the answer to the lease.
            claimed = _ActiveLease(link, batch.epoch)
            if link is not self._machine.link or claimed != await self._current_lease():
                raise stale_epoch()
        received = max([self._after_seq, *(each.entries[-1].seq for each in self._arrivals)])
        if batch.after_seq > received:
            raise RefusedError(Reason.BAD_PARAMS, "The batch before that one is missing.")
        self._arrivals.append(arrival := _Arrival(batch.entries, asyncio.Event()))
        self._changed.notify()
        await arrival.stored.wait()
        if seqs[-1] > self._after_seq:
            raise read_only() if self._closed else stale_epoch()

    def close(self) -> None:
        self._closed = True
        if self._leasing:
            self._leasing.cancel()
        self._drop_arrivals()

    async def _keep_leasing(self) -> None:
        machine = self._machine
        while True:
            revision, link = machine.revision, machine.link
            if link and not (self._lease and self._lease.link is link):
                self._drop_arrivals()  # The new link brings them again.
                try:
                    if machine.must_stop_turns:  # Control came back before the node did.
                        await stop_turns(machine)
                    leased = await link.invoke(node_control.LEASE, Lease(self._after_seq), Leased)
                except RefusedError:
                    await asyncio.sleep(_RETRY_SECONDS * (machine.link is link))
                    continue
                self._lease = _ActiveLease(link, leased.epoch)
            self._changed.notify()
            await machine.changed_since(revision)

    async def _current_lease(self) -> _ActiveLease:
        with suppress(TimeoutError):
            async with asyncio.timeout(_LEASE_SECONDS):
                while self._machine.link and not self._closed:
                    if self._lease and self._lease.link is self._machine.link:
                        return self._lease
                    await self._changed.wait()
        raise read_only() if self._closed else offline()

    def _drop_arrivals(self) -> None:
        while self._arrivals:
            self._arrivals.pop().stored.set()
        self._changed.notify()


async def stop_turns(machine: Machine) -> None:
    """The one order that needs no control: without that, nobody can follow or answer a turn."""
    command = operations.InterruptAll.command
    machine.must_stop_turns = command in machine.record.offered
    if machine.link and machine.must_stop_turns:
        await machine.link.invoke(command, Order(0, {}), object)
        machine.must_stop_turns = False


def _may_be_none(operation: Operation[Any]) -> bool:
    try:
        msgspec.convert(None, operation.result_type())
    except msgspec.ValidationError:
        return False
    return True


def _unheard(error: RefusedError) -> RefusedError:
    if error.reason != Reason.NODE_OFFLINE and "timedOut" not in error.details:
        return error
    return RefusedError(
        error.reason,
        "The machine's answer was lost, so it may have done that. Look when it is back.",
        {"mayHaveHappened": True},
    )
