"""The methods that make, list and change chats, and those that talk in one."""

from dataclasses import dataclass

from msgspec import UNSET

from pilothouse.chat.commands.table import COMMANDS
from pilothouse.chat.control import Control
from pilothouse.chat.messenger import Messenger
from pilothouse.chat.service import ChatService
from pilothouse.config.live import LiveConfig
from pilothouse.errors import Reason, RefusedError
from pilothouse.gateway.connection import Connection
from pilothouse.handlers import handler
from pilothouse.protocol.chat import (
    Aborted,
    Chat,
    Chats,
    Completion,
    History,
    Image,
    Models,
    Sent,
    SlashCommand,
)
from pilothouse.protocol.methods import chats as m
from pilothouse.protocol.methods import operations as op
from pilothouse.protocol.requests import Approval, Question
from pilothouse.protocol.scopes import Scope, allows
from pilothouse.store.gateway.chats import Query
from pilothouse.tidy.batches import Batches


@dataclass(frozen=True)
class ChatMethods:
    config: LiveConfig
    chats: ChatService
    control: Control
    messenger: Messenger
    batches: Batches

    @handler
    async def list_chats(self, asked: m.ListChats, caller: Connection) -> Chats:
        search, titles = asked.search.strip(), self._may_see_prompts(caller)
        source = asked.source_thread_id and asked.source_thread_id.strip().lower()
        query = Query(
            asked.limit, asked.offset, search, asked.include_hidden, titles, asked.host_id, source
        )
        return await self.chats.page(query)

    @handler
    async def get(self, asked: m.GetChat, caller: Connection) -> Chat:
        fragment = asked.key.strip().lower()
        return await self.chats.find(fragment, prompt_titles=self._may_see_prompts(caller))

    @handler
    async def create(self, asked: m.CreateChat, caller: Connection) -> str:
        create = op.Create(
            asked.cwd,
            asked.model,
            asked.home == "user",
            asked.source_home_id,
            asked.worktree,
            asked.with_changes,
            host_id=asked.host_id,
        )
        return await self.control.perform(caller.sender, create)

    @handler
    async def patch(self, asked: m.PatchChat, caller: Connection) -> None:
        self.control.require_rights(caller.sender, (await self.chats.get(asked.key)).host_id)
        change = op.Adjust(chat_key=asked.key, by=caller.name, plan=asked.plan)
        change.model, change.effort = (
            None if given is UNSET else given or op.DEFAULT for given in (asked.model, asked.effort)
        )
        if change.model or change.effort or change.plan is not None:
            # First, so that a refusal leaves all as it was.
            await self.control.perform(caller.sender, change)
        if asked.cwd:
            await self.control.perform(caller.sender, op.Relocate(asked.cwd, chat_key=asked.key))
        await self.chats.edit(asked.key, asked.label)
        if asked.hidden is not None:
            await self.batches.set_chat(caller.sender, asked.key, archived=asked.hidden)

    @handler
    async def reset(self, asked: m.ResetChat, caller: Connection) -> None:
        await self.control.perform(caller.sender, op.Rebind(chat_key=asked.key, clear_history=True))

    @handler
    async def delete(self, asked: m.DeleteChat, caller: Connection) -> None:
        await self.control.perform(caller.sender, op.Delete(chat_key=asked.key))

    @handler
    async def list_models(self, asked: m.GetModels, caller: Connection) -> Models:
        query = op.ListModels(
            asked.session_key, asked.home == "user", asked.source_home_id, host_id=asked.host_id
        )
        return await self.control.perform(caller.sender, query)

    @handler
    async def list_commands(self, _: m.ListCommands, caller: Connection) -> list[SlashCommand]:
        return [command.described() for command in COMMANDS]

    @handler
    async def send(self, asked: m.SendMessage, caller: Connection) -> Sent:
        key, run_id = asked.session_key, asked.idempotency_key
        return await self.messenger.send(
            key, run_id, asked.prompt(), caller.sender, queue=asked.queue
        )

    @handler
    async def steer(self, asked: m.SteerChat, caller: Connection) -> None:
        key = asked.session_key
        await self.messenger.steer(key, asked.prompt(), asked.idempotency_key, caller.sender)

    @handler
    async def abort(self, asked: m.Abort, caller: Connection) -> Aborted:
        interrupt = op.Interrupt(asked.run_id, chat_key=asked.session_key)
        run_id = await self.control.perform(caller.sender, interrupt)
        return Aborted(ok=True, aborted=bool(run_id), run_ids=[run_id] if run_id else [])

    @handler
    async def complete(self, asked: m.CompleteText, caller: Connection) -> list[Completion]:
        text = asked.text
        query = op.Complete("@" if text[0] == "@" else "$", text[1:], chat_key=asked.session_key)
        return await self.control.perform(caller.sender, query)

    @handler
    async def edit_queued(self, asked: m.EditQueuedMessage, caller: Connection) -> None:
        await self.messenger.require_no_command(asked.session_key, asked.message, caller.sender)
        edit = op.EditQueued(asked.run_id, asked.message, chat_key=asked.session_key)
        await self.control.perform(caller.sender, edit)

    @handler
    async def remove_queued(self, asked: m.RemoveQueuedMessage, caller: Connection) -> None:
        removal = op.EditQueued(asked.run_id, chat_key=asked.session_key)
        await self.control.perform(caller.sender, removal)

    @handler
    async def history(self, asked: m.GetHistory, caller: Connection) -> History:
        return await self.chats.history(asked.session_key, asked.limit, asked.offset)

    @handler
    async def image(self, asked: m.GetImage, caller: Connection) -> Image:
        return await self.chats.image(asked.session_key, asked.image_id)

    @handler
    async def list_approvals(self, _: m.ListApprovals, caller: Connection) -> list[Approval]:
        return [each for each in await self.chats.waiting() if isinstance(each, Approval)]

    @handler
    async def list_questions(self, _: m.ListQuestions, caller: Connection) -> list[Question]:
        return [each for each in await self.chats.waiting() if isinstance(each, Question)]

    @handler
    async def decide(self, asked: m.ResolveApproval, caller: Connection) -> None:
        decision = op.Decide(asked.decision, request_id=asked.id, by=caller.name)
        with self.chats.answering(asked.id):
            await self.control.answer(caller.sender, decision)

    @handler
    async def answer(self, asked: m.ResolveQuestion, caller: Connection) -> None:
        if asked.decline == (asked.answers is not None):
            raise RefusedError(Reason.BAD_PARAMS, "Give either `answers` or `decline: true`.")
        answer = op.Answer(asked.answers, request_id=asked.id, by=caller.name)
        with self.chats.answering(asked.id):
            await self.control.answer(caller.sender, answer)

    def _may_see_prompts(self, caller: Connection) -> bool:
        prompt_titles = self.config.current.codex.session_catalog.prompt_titles
        return prompt_titles and allows(caller.scopes, Scope.WRITE)
