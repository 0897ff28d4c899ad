"""The calls that measure the disk, and archive or restore many sessions together."""

from collections.abc import Callable, Sequence

import msgspec

from pilothouse.client.base import Connected
from pilothouse.protocol.methods import tidy as m
from pilothouse.protocol.tidy import Batch, BatchAction, Disk, Place, Rule


class TidyCalls(Connected):
    async def measure_disk(
        self, rule: Rule | None = None, *, archived: bool = False, limit: int = 100
    ) -> Disk:
        """Say what takes the disk, and give the largest listed or `archived` sessions that fit."""
        return await self._ask(m.MeasureDisk(rule or Rule(), archived, limit))

    async def preview_batch(
        self, chosen: Rule | Sequence[Place], *, action: BatchAction = "archive"
    ) -> Batch:
        """Say what archiving or restoring some sessions would do. A rule archives no pinned one."""
        if isinstance(chosen, Rule):
            return await self._ask(m.PreviewBatch(action, rule=chosen))
        return await self._ask(m.PreviewBatch(action, list(chosen)))

    async def start_batch(self, batch_id: str, *, confirm_no_other_runner: bool = False) -> Batch:
        """Carry out a preview. This returns at once, and the gateway goes on by itself."""
        return await self._ask(m.StartBatch(batch_id, confirm_no_other_runner))

    async def undo_batch(self, batch_id: str, *, confirm_no_other_runner: bool = False) -> Batch:
        """Stop a batch, and start one that takes back what it did."""
        return await self._ask(m.UndoBatch(batch_id, confirm_no_other_runner))

    async def stop_batch(self, batch_id: str) -> Batch:
        """End a batch early. What it has done stays, and can be undone."""
        return await self._ask(m.StopBatch(batch_id))

    async def wait_for_batch(
        self, batch_id: str, *, on_progress: Callable[[Batch], object] | None = None
    ) -> Batch:
        """Give a batch, with its steps, once it no longer runs."""
        async with self.events() as events:
            if (batch := await self._ask(m.GetBatch(batch_id))).state != "running":
                return batch
            async for name, payload in events:
                if name == "tidy.changed" and payload["id"] == batch_id:
                    if payload["state"] != "running":
                        break
                    if on_progress:
                        on_progress(msgspec.convert(payload, Batch))
        return await self._ask(m.GetBatch(batch_id))

    async def list_batches(self, *, limit: int = 20) -> list[Batch]:
        """Give the newest batches, without their steps. A single archive is a batch of one."""
        return await self._ask(m.ListBatches(limit))
