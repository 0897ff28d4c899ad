"""The `tidy.*` methods, and the archive and the restore of one thread."""

from dataclasses import dataclass

from pilothouse.gateway.connection import Connection
from pilothouse.handlers import handler
from pilothouse.protocol.methods import tidy as m
from pilothouse.protocol.methods.catalog import ArchiveThread
from pilothouse.protocol.methods.operations import Archive, Unarchive
from pilothouse.protocol.refusals import needs_confirmation
from pilothouse.protocol.tidy import Batch, Disk
from pilothouse.tidy.batches import Batches
from pilothouse.tidy.survey import Survey


@dataclass(frozen=True)
class TidyMethods:
    survey: Survey
    batches: Batches

    @handler
    async def disk(self, asked: m.MeasureDisk, caller: Connection) -> Disk:
        return await self.survey.disk(caller.sender, asked)

    @handler
    async def preview(self, asked: m.PreviewBatch, caller: Connection) -> Batch:
        sender, action, notices = caller.sender, asked.action, list[str]()
        if asked.rule is not None:
            steps, notices = await self.survey.by_rule(sender, action, asked.rule)
        else:
            steps = await self.survey.by_hand(sender, action, asked.places or [])
        batch = self.batches.preview(sender, action, steps)
        batch.notices = notices
        return batch

    @handler
    async def start(self, asked: m.StartBatch, caller: Connection) -> Batch:
        confirmed = asked.confirm_no_other_runner
        return await self.batches.start(caller.sender, asked.id, confirmed=confirmed)

    @handler
    async def stop(self, asked: m.StopBatch, caller: Connection) -> Batch:
        return await self.batches.stop(asked.id)

    @handler
    async def undo(self, asked: m.UndoBatch, caller: Connection) -> Batch:
        confirmed = asked.confirm_no_other_runner
        return await self.batches.undo(caller.sender, asked.id, confirmed=confirmed)

    @handler
    async def get(self, asked: m.GetBatch, caller: Connection) -> Batch:
        return await self.batches.get(asked.id)

    @handler
    async def list_batches(self, asked: m.ListBatches, caller: Connection) -> list[Batch]:
        return await self.batches.newest(asked.limit)

    @handler
    async def archive(self, asked: ArchiveThread, caller: Connection) -> None:
        if not asked.confirm_no_other_runner:
            raise needs_confirmation()
        shown = asked.descendants
        archive = Archive(
            host_id=asked.host_id,
            thread_id=asked.thread_id,
            source_home_id=asked.source_home_id,
            include_descendants=asked.include_descendants if shown is None else bool(shown),
            descendants=shown or None,
        )
        await self.batches.archive_thread(caller.sender, archive)

    @handler
    async def unarchive(self, asked: Unarchive, caller: Connection) -> None:
        await self.batches.restore_thread(caller.sender, asked)
