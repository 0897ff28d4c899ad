"""The calls on chats, and on what waits in them."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, Self, TypeAlias, cast, get_args

import msgspec

from pilothouse.client.base import Connected, key_of
from pilothouse.client.link import gone
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.chat import (
    Background,
    Chat,
    Chats,
    Completion,
    History,
    HistoryKind,
    Image,
    ItemUpdate,
    Models,
    Queued,
    Released,
    RunUpdate,
    Sent,
    SlashCommand,
)
from pilothouse.protocol.events import EVENTS
from pilothouse.protocol.frames import Event
from pilothouse.protocol.images import checked
from pilothouse.protocol.methods import chats as m
from pilothouse.protocol.methods import operations as op
from pilothouse.protocol.methods.moves import PreviewMove
from pilothouse.protocol.moves import MovePreview
from pilothouse.protocol.requests import Approval, Decision, Question, Settled

Update: TypeAlias = RunUpdate | ItemUpdate | Approval | Question | Settled

_UPDATES = {name: e.payload for name, e in EVENTS.items() if e.payload in get_args(Update)}


class ChatCalls(Connected):
    async def list_chats(
        self,
        *,
        search: str | None = None,
        limit: int = 100,
        offset: int = 0,
        include_hidden: bool = False,
    ) -> Chats:
        """Give a page of the chats, the last used first."""
        return await self._ask(m.ListChats(limit, offset, search or "", include_hidden))

    async def list_branches(self, thread_id: str, *, host_id: str = LOCAL_HOST_ID) -> list[Chat]:
        """Give the branches of the thread with this whole id, hidden ones too, last used first."""
        query = m.ListChats(1000, include_hidden=True, host_id=host_id, source_thread_id=thread_id)
        return (await self._ask(query)).sessions

    async def get_chat(self, key: str) -> Chat:
        """Give the one chat whose key, or the id at its end, starts or ends so."""
        return await self._ask(m.GetChat(key))

    async def create_chat(
        self,
        *,
        cwd: str | os.PathLike[str] | None = None,
        model: str | None = None,
        host_id: str | None = None,
        home: Literal["agent", "user"] = "agent",
        home_id: str | None = None,
        worktree: bool = False,
        with_changes: bool = False,
    ) -> str:
        """Make a chat, and give its key. One in a user's home is supervised."""
        folder, host_id = os.fspath(cwd or "") or None, host_id or LOCAL_HOST_ID
        return await self._ask(
            m.CreateChat(
                folder,
                model,
                worktree,
                with_changes,
                host_id=host_id,
                home=home,
                source_home_id=home_id,
            )
        )

    async def branch_chat(
        self,
        key: str,
        *,
        before_run: str | None = None,
        model: str | None = None,
        provider: str | None = None,
        cwd: str | os.PathLike[str] | None = None,
        worktree: bool = False,
        with_changes: bool = False,
        history: HistoryKind = "full",
        to_host_id: str | None = None,
        on_notice: Callable[[str], object] | None = None,
    ) -> str:
        """Make a chat from all of another, or from what came before a run, and give its key.

        With `to_host_id` it is made on that machine, as by `continue_thread`.
        """
        folder = os.fspath(cwd or "") or None
        branch = m.BranchChat(
            key, before_run, history, model, provider, folder, worktree, with_changes, to_host_id
        )
        return key_of(await self._ask(branch, patiently=bool(to_host_id)), on_notice)

    async def preview_move(self, to_host_id: str, **what: str | None) -> MovePreview:
        """Say what a branch on another machine would take along, or raise as making it would.

        Give `thread_id`, a whole one, with its `host_id`, or else `session_key`. The other keywords
        are `source_home_id`, `at_turn`, `before_run_id`, `history`, `cwd`, `provider` and `model`.
        """
        asked: dict[str, Any] = {name: value for name, value in what.items() if value}
        return await self._ask(PreviewMove(to_host_id, **asked), patiently=True)

    async def move_chat(self, key: str, cwd: str | os.PathLike[str]) -> None:
        """Have a chat take its next turns in another folder. It keeps those that it has."""
        await self._ask(m.PatchChat(key, cwd=os.fspath(cwd)))

    async def rename_chat(self, key: str, label: str) -> None:
        """Name a chat. An empty label gives it its own name back."""
        await self._ask(m.PatchChat(key, label=label))

    async def hide_chat(self, key: str, *, hidden: bool = True) -> None:
        """Take a chat out of the list, or put it back."""
        await self._ask(m.PatchChat(key, hidden=hidden))

    async def set_model(self, key: str, model: str) -> None:
        """Change an ordinary chat's model. A supervised chat raises `MODEL_LOCKED`."""
        await self._ask(m.PatchChat(key, model=model))

    async def set_effort(self, key: str, effort: str | None) -> None:
        """Set how hard a chat's model reasons. None is the model's usual effort."""
        await self._ask(m.PatchChat(key, effort=effort))

    async def set_plan_mode(self, key: str, *, on: bool) -> None:
        """Have a chat's next turns only plan, or work again."""
        await self._ask(m.PatchChat(key, plan=on))

    async def reset_chat(self, key: str) -> None:
        """Clear an ordinary chat, and have its next message start a new thread."""
        await self._ask(m.ResetChat(key))

    async def delete_chat(self, key: str) -> None:
        """Delete an ordinary chat, and the threads that it made in the agent's home."""
        await self._ask(m.DeleteChat(key))

    async def list_models(
        self,
        key: str | None = None,
        *,
        host_id: str | None = None,
        home: Literal["agent", "user"] = "agent",
        home_id: str | None = None,
    ) -> Models:
        """Say what a chat's Codex offers or, with no key, what a new chat's does."""
        host_id = host_id or LOCAL_HOST_ID
        return await self._ask(m.GetModels(key, host_id=host_id, home=home, source_home_id=home_id))

    async def invoke_tool(
        self, name: str, args: Mapping[str, Any] | None = None, *, key: str | None = None
    ) -> dict[str, Any]:
        """Call one of the tools for agents, as if from the chat with that key."""
        return await self._ask(op.InvokeTool(name, dict(args or {}), key))

    async def list_slash_commands(self) -> list[SlashCommand]:
        """Give the commands that `send` takes in place of a message."""
        return await self._ask(m.ListCommands())

    async def history(self, key: str, *, limit: int = 250, offset: int = 0) -> History:
        """Give a chat's messages, oldest first. `offset` counts from the newest."""
        return await self._ask(m.GetHistory(key, limit, offset))

    async def get_image(self, key: str, image_id: str) -> Image:
        """Give an image that a message's content names."""
        return await self._ask(m.GetImage(key, image_id))

    async def send(
        self,
        key: str,
        message: str,
        *,
        images: Sequence[Image] = (),
        run_id: str | None = None,
        queue: bool = False,
    ) -> Sent:
        """Start a turn, or give a slash command. A repeat of a `run_id` does nothing.

        During a turn this raises `RUN_IN_PROGRESS`, unless the message is to `queue`.
        """
        run_id, attached = run_id or os.urandom(16).hex(), _attached(images)
        return await self._ask(
            m.SendMessage(key, run_id, queue, message=message, attachments=attached)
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
        await self._ask(m.SteerChat(key, message=message, attachments=_attached(images)))

    async def abort(self, key: str) -> bool:
        """Stop the chat's turn, and say whether it had one."""
        return (await self._ask(m.Abort(key))).aborted

    async def discard_chat(self, key: str) -> None:
        """Drop a supervised chat, if it has not started or has lost its own thread."""
        await self._ask(op.DiscardChat(chat_key=key))

    async def complete(self, key: str, text: str) -> list[Completion]:
        """Complete `@` and part of a file's name, or `$` and part of a skill's."""
        return await self._ask(m.CompleteText(key, text))

    async def list_queued(self, key: str) -> list[Queued]:
        """Give the messages that wait for the running turn, in their order."""
        return await self._ask(op.ListQueued(chat_key=key))

    async def edit_queued(self, key: str, run_id: str, message: str) -> None:
        """Change the text of a message that waits. One that has run raises `NOT_FOUND`."""
        await self._ask(m.EditQueuedMessage(key, run_id, message))

    async def remove_queued(self, key: str, run_id: str) -> None:
        """Remove a message that waits."""
        await self._ask(m.RemoveQueuedMessage(key, run_id))

    async def resume_queue(self, key: str) -> None:
        """Let a paused queue go on."""
        await self._ask(op.ResumeQueue(chat_key=key))

    async def list_background(self, key: str) -> list[Background]:
        """Give the commands, sub-agents and goal that are alive in a chat."""
        return await self._ask(op.ListBackground(chat_key=key))

    async def stop_background(self, key: str, background_id: str) -> list[Background]:
        """End a command, stop a sub-agent or pause a goal, and give what is left."""
        return await self._ask(op.StopBackground(background_id, chat_key=key))

    async def release_chat(self, key: str) -> Released:
        """Hand an idle chat's thread back, and give the command that opens it in a terminal.

        That ends the chat's background work.
        """
        return await self._ask(op.Release(chat_key=key))

    async def list_approvals(self) -> list[Approval]:
        """Give the approvals that wait, on every host."""
        return await self._ask(m.ListApprovals())

    async def decide(self, approval_id: str, decision: Decision) -> None:
        """Answer an approval. One that was answered already raises `NOT_FOUND`."""
        await self._ask(m.ResolveApproval(approval_id, decision))

    async def list_questions(self) -> list[Question]:
        """Give the questions that wait, on every host."""
        return await self._ask(m.ListQuestions())

    async def answer(self, question_id: str, answers: Mapping[str, Sequence[str]] | None) -> None:
        """Answer each field by its id, or with None decline the whole question."""
        given = None if answers is None else cast(dict[str, list[str]], dict(answers))
        await self._ask(m.ResolveQuestion(question_id, given, decline=answers is None))


def _attached(images: Sequence[Image]) -> list[m.Attachment]:
    contents = [image.content for image in images]
    return [m.Attachment(image.mime_type, image.content) for image in checked(contents)]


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
                    update = cast(Update, msgspec.convert(event.payload, shape))
                except msgspec.ValidationError:  # A later gateway may tell of new things.
                    continue
                about = update.request if isinstance(update, Approval | Question) else update
                if self._key in (None, about.session_key):
                    return update
        self._events.put_nowait(None)
        raise gone()
