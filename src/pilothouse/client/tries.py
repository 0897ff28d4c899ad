"""The calls that try one prompt several ways."""

import os
from collections.abc import Sequence
from typing import Literal

from pilothouse.client.threads import ThreadCalls
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.chat import Image
from pilothouse.protocol.methods import tries as m
from pilothouse.protocol.methods.chats import Attachment
from pilothouse.protocol.tries import Comparison, WaySetting


class TryCalls(ThreadCalls):
    async def start_tries(
        self,
        message: str,
        ways: Sequence[WaySetting],
        *,
        key: str | None = None,
        thread: str | None = None,
        cwd: str | None = None,
        with_changes: bool = False,
        images: Sequence[Image] = (),
        provider: str | None = None,
        host_id: str = LOCAL_HOST_ID,
        home: Literal["agent", "user"] = "agent",
        home_id: str | None = None,
        idempotency_key: str | None = None,
    ) -> Comparison:
        """Try a prompt several ways, from the chat `key`, from a `thread`, or anew in `cwd`."""
        start = m.StartTries(
            message=message,
            ways=list(ways),
            idempotency_key=idempotency_key or os.urandom(16).hex(),
            attachments=[Attachment(image.mime_type, image.content) for image in images],
            session_key=key,
            thread_id=thread and await self.resolve_thread(thread, host_id=host_id),
            cwd=cwd,
            with_changes=with_changes,
            provider=provider,
            host_id=host_id,
            home=home,
            source_home_id=home_id,
        )
        return await self._ask(start)

    async def compare_tries(self, comparison: str, *, changes: bool = True) -> Comparison:
        """Say how each way stands: its state, reply, changed files, tokens and time."""
        return await self._ask(m.CompareTries(comparison, changes))

    async def list_tries(self, *, limit: int = 100) -> list[Comparison]:
        """Give the newest comparisons."""
        return await self._ask(m.ListTries(limit))

    async def keep_way(self, comparison: str, way: int | None) -> Comparison:
        """Keep the way with a number, or none, and clear the others away."""
        return await self._ask(m.KeepWay(comparison, way))
