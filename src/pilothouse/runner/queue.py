"""A chat's queue of messages. The caller holds the chat's lock."""

from collections.abc import Callable
from sqlite3 import Connection

from msgspec.structs import replace

from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Prompt, Queued
from pilothouse.protocol.journal import QueueChanged, notice
from pilothouse.store.database import Database
from pilothouse.store.host import queue, runs
from pilothouse.store.host.bindings import Bindings

MOST_QUEUED = 20


class Queue:
    def __init__(self, database: Database, bindings: Bindings) -> None:
        self._database = database
        self._bindings = bindings

    async def recover(self) -> None:
        """Nobody should come back to work that started by itself after a crash."""
        bindings = self._bindings
        waiting = await self._database.run(queue.chats)
        for key in waiting | {binding.chat_key for binding in bindings.all() if binding.queued}:
            await self.announce(key)
            await self.pause(key, "Pilothouse was restarted")

    async def ids(self, key: str) -> list[str]:
        return await self._database.run(lambda sql: queue.ids(sql, key))

    async def get(self, key: str, run_id: str) -> Prompt:
        if prompt := await self._database.run(lambda sql: queue.get(sql, key, run_id)):
            return prompt
        raise RefusedError(
            Reason.NOT_FOUND, "That message no longer waits: it ran, or was removed."
        )

    async def messages(self, key: str) -> list[Queued]:
        def read(sql: Connection) -> list[Queued]:
            prompts = ((run_id, queue.get(sql, key, run_id)) for run_id in queue.ids(sql, key))
            return [Queued(id_, each.text, len(each.images)) for id_, each in prompts if each]

        return await self._database.run(read)

    async def add(self, key: str, run_id: str, prompt: Prompt) -> None:
        if self._bindings.get(key).queued >= MOST_QUEUED:
            raise RefusedError(
                Reason.QUEUE_FULL, f"{MOST_QUEUED} messages wait already. Remove one, or wait."
            )
        await self._change(key, lambda sql: queue.add(sql, key, run_id, prompt))

    async def edit(self, key: str, run_id: str, text: str | None) -> None:
        """With no text, remove it. Its key stays spent, so that a late repeat does not run it."""
        prompt = await self.get(key, run_id)
        if text is None:
            await self.spend(key, run_id)
        else:
            edited = replace(prompt, text=text)
            await self._change(key, lambda sql: queue.replace(sql, key, run_id, edited))

    async def spend(self, key: str, *run_ids: str) -> None:
        """See that some messages neither wait here nor can be sent again."""

        def change(sql: Connection) -> None:
            for run_id in run_ids:
                queue.remove(sql, key, run_id)
                runs.spend_key(sql, key, run_id)

        await self._database.run(change, durable=True, essential=True)
        if self._bindings.get(key).queued:
            await self.announce(key)

    async def withdraw(self, key: str, run_id: str) -> None:
        """Take back a message that was refused, so that its key can be used again."""
        await self._change(key, lambda sql: queue.remove(sql, key, run_id))

    async def pause(self, key: str, cause: str) -> None:
        binding = self._bindings.get(key)
        if binding.queued and not binding.queue_paused:
            words = f"{cause}, so the queue is paused. Send `/queue resume` to go on."
            await self._bindings.update(key, notice(words), essential=True, queue_paused=True)

    async def announce(self, key: str) -> None:
        bindings = self._bindings
        async with self._bindings.lock(f"counting {key}"):  # A turn takes a steer at any moment.
            count = len(await self.ids(key))
            paused = bindings.get(key).queue_paused and count > 0
            await bindings.update(
                key, QueueChanged(), durable=False, queued=count, queue_paused=paused
            )

    async def _change(self, key: str, change: Callable[[Connection], None]) -> None:
        await self._database.run(change, durable=True)
        await self.announce(key)
