"""The calls on chats, and on what waits in them."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, Self, TypeAlias

import msgspec

from pilothouse.client.base import Connected
from pilothouse.client.link import gone
from pilothouse.protocol.chat import (
    Aborted,
    Chat,
    Chats,
    Completion,
    Completions,
    Created,
    History,
    Image,
    ItemUpdate,
    Models,
    Queued,
    QueuedMessages,
    Released,
    RunUpdate,
    Sent,
    SlashCommand,
    SlashCommands,
)
from pilothouse.protocol.frames import Event
from pilothouse.protocol.requests import Approval, Decision, Question, Questions, Settled

Update: TypeAlias = RunUpdate | ItemUpdate | Approval | Question | Settled

_UPDATES: dict[str, type[Update]] = {
    "chat": RunUpdate,
    "chat.item": ItemUpdate,
    "plugin.approval.requested": Approval,
    "plugin.approval.resolved": Settled,
    "question.requested": Question,
    "question.resolved": Settled,
}


class ChatCalls(Connected):
    async def list_chats(
        self,
        *,
        search: str | None = None,
        limit: int = 100,
        offset: int = 0,
        include_hidden: bool = False,
    ) -> Chats:
        return await self._call(
            Chats,
            "sessions.list",
            search=search,
            limit=limit,
            offset=offset,
            includeHidden=include_hidden or None,
        )

    async def get_chat(self, key: str) -> Chat:
        """Give the one chat whose key, or the id at its end, starts or ends so."""
        return await self._call(Chat, "sessions.get", key=key)

    async def create_chat(
        self,
        *,
        cwd: str | os.PathLike[str] | None = None,
        model: str | None = None,
        host_id: str | None = None,
        home: Literal["agent", "user"] = "agent",
    ) -> str:
        """Make a chat, and give its key. One in the user's home is supervised."""
        folder = os.fspath(cwd) if cwd else None
        return (
            await self._call(
                Created, "sessions.create", cwd=folder, model=model, hostId=host_id, home=home
            )
        ).key

    async def rename_chat(self, key: str, label: str) -> None:
        """An empty label gives the chat its own name back."""
        await self._call(object, "sessions.patch", key=key, label=label)

    async def hide_chat(self, key: str, *, hidden: bool = True) -> None:
        await self._call(object, "sessions.patch", key=key, hidden=hidden)

    async def set_model(self, key: str, model: str) -> None:
        await self._call(object, "sessions.patch", key=key, model=model)

    async def reset_chat(self, key: str) -> None:
        await self._call(object, "sessions.reset", key=key)

    async def delete_chat(self, key: str) -> None:
        await self._call(object, "sessions.delete", key=key)

    async def list_models(
        self,
        key: str | None = None,
        *,
        host_id: str | None = None,
        home: Literal["agent", "user"] = "agent",
    ) -> Models:
        """Say what a chat's Codex offers or, with no key, what a new chat's does."""
        return await self._call(Models, "models.list", sessionKey=key, hostId=host_id, home=home)

    async def invoke_tool(
        self, name: str, args: Mapping[str, Any] | None = None, *, key: str | None = None
    ) -> dict[str, Any]:
        """Call one of the tools for agents, as if from the chat with that key."""
        return await self._call(
            dict[str, Any], "tools.invoke", name=name, args=args, sessionKey=key
        )

    async def list_slash_commands(self) -> list[SlashCommand]:
        return (await self._call(SlashCommands, "commands.list")).commands

    async def history(self, key: str, *, limit: int = 250, offset: int = 0) -> History:
        return await self._call(History, "chat.history", sessionKey=key, limit=limit, offset=offset)

    async def send(
        self,
        key: str,
        message: str,
        *,
        images: Sequence[Image] = (),
        run_id: str | None = None,
        queue: bool = False,
    ) -> Sent:
        """Start a turn, or give a slash command. A repeat of a `run_id` does nothing."""
        return await self._call(
            Sent,
            "chat.send",
            sessionKey=key,
            message=message,
            idempotencyKey=run_id or os.urandom(16).hex(),
            attachments=list(images) or None,
            queue=queue or None,
        )

    async def converse(
        self, key: str, message: str, *, images: Sequence[Image] = ()
    ) -> AsyncIterator[Update]:
        """Send a message and give all that follows, up to the update that ends its run."""
        with self.updates(key) as updates:
            sent = await self.send(key, message, images=images)
            async for update in updates:
                yield update
                if (
                    isinstance(update, RunUpdate)
                    and update.run_id == sent.run_id
                    and update.ends_run
                ):
                    return

    @contextmanager
    def updates(self, key: str | None = None) -> Iterator[AsyncIterator[Update]]:
        """Collect the updates of one chat, or of all, from the moment that this is entered."""
        with self._link.listening() as events:
            yield _Updates(events, key)

    async def steer(self, key: str, message: str, *, images: Sequence[Image] = ()) -> None:
        """Add to the running turn. If that ends without taking it, it stays in the paused queue."""
        await self._call(
            object, "chat.steer", sessionKey=key, message=message, attachments=list(images) or None
        )

    async def abort(self, key: str) -> bool:
        """Stop the chat's turn, and say whether it had one."""
        return (await self._call(Aborted, "chat.abort", sessionKey=key)).aborted

    async def discard_chat(self, key: str) -> None:
        """Drop a supervised chat, if it has not started or has lost its own thread."""
        await self._call(object, "sessions.discard", key=key)

    async def complete(self, key: str, text: str) -> list[Completion]:
        """Complete `@` and part of a file's name, or `$` and part of a skill's."""
        return (
            await self._call(Completions, "chat.complete", sessionKey=key, text=text)
        ).completions

    async def list_queued(self, key: str) -> list[Queued]:
        return (await self._call(QueuedMessages, "chat.queue.list", sessionKey=key)).queued

    async def edit_queued(self, key: str, run_id: str, message: str) -> None:
        await self._call(object, "chat.queue.edit", sessionKey=key, runId=run_id, message=message)

    async def remove_queued(self, key: str, run_id: str) -> None:
        await self._call(object, "chat.queue.remove", sessionKey=key, runId=run_id)

    async def resume_queue(self, key: str) -> None:
        await self._call(object, "chat.queue.resume", sessionKey=key)

    async def release_chat(self, key: str) -> Released:
        """Hand an idle chat's thread back, and give the command that opens it in a terminal."""
        return await self._call(Released, "chat.release", sessionKey=key)

    async def list_approvals(self) -> list[Approval]:
        return await self._call(list[Approval], "plugin.approval.list")

    async def decide(self, approval_id: str, decision: Decision) -> None:
        await self._call(object, "plugin.approval.resolve", id=approval_id, decision=decision)

    async def list_questions(self) -> list[Question]:
        return (await self._call(Questions, "question.list")).questions

    async def answer(self, question_id: str, answers: Mapping[str, Sequence[str]] | None) -> None:
        """Answer each field by its id, or with None decline the whole question."""
        reply = {"decline": True} if answers is None else {"answers": dict(answers)}
        await self._call(object, "question.resolve", id=question_id, **reply)


class _Updates:
    """Not a generator, so that a wait for the next update can be cancelled and tried again."""

    def __init__(self, events: asyncio.Queue[Event | None], key: str | None) -> None:
        self._events = events
        self._key = key

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Update:
        while event := await self._events.get():
            if shape := _UPDATES.get(event.event):
                try:
                    update: Update = msgspec.convert(event.payload, shape)
                except msgspec.ValidationError:  # A later gateway may tell of new things.
                    continue
                about = update.request if isinstance(update, Approval | Question) else update
                if self._key in (None, about.session_key):
                    return update
        self._events.put_nowait(None)
        raise gone()
