"""Where every message to a chat comes in, and is told apart: a command, or words for the model."""

import asyncio
from collections.abc import Callable

from pilothouse.chat.commands import grammar, table
from pilothouse.chat.commands.call import Answer, Call
from pilothouse.chat.control import Control, Sender
from pilothouse.chat.service import ChatService
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.registry import Hosts
from pilothouse.protocol.chat import Prompt, RunUpdate, Sent
from pilothouse.protocol.journal import notice
from pilothouse.protocol.methods.operations import Complete, Send, Steer


class Messenger:
    def __init__(
        self,
        control: Control,
        chats: ChatService,
        hosts: Hosts,
        publish: Callable[[str, object], None],
        require_catalog: Callable[[], None],
    ) -> None:
        self._control = control
        self._chats = chats
        self._hosts = hosts
        self._publish = publish
        self._require_catalog = require_catalog

    async def send(
        self, key: str, run_id: str, prompt: Prompt, sender: Sender, *, queue: bool = False
    ) -> Sent:
        if (text := await self._command_in(key, prompt.text, sender)) is None:
            send = Send(chat_key=key, run_id=run_id, prompt=prompt, queue=queue)
            return await self._control.perform(sender, send)
        chat = await self._chats.get(key)
        if not await self._chats.note_command(key, run_id):
            return Sent(run_id, "in_flight", finished=chat.run_id != run_id)
        parts = self._control, self._chats, self._hosts, self._require_catalog
        call = Call(chat, run_id, prompt.images, sender, *parts)
        ending = RunUpdate(run_id, key, 0, "final", command=text.split()[0][:60].lower())
        try:
            answer = await _obey(call, text)
        except RefusedError as error:
            answer, ending.reason = Answer(str(error)), error.reason
            if not error.details.get("mayHaveHappened"):
                await self._chats.forget_command(key, run_id)
        if answer:
            ending.seq = await self._chats.seq_of(chat)
            ending.message, ending.opened_key = (
                notice(answer.text, run_id).message,
                answer.opened_key,
            )
            # The sender must first hear which run to wait for.
            asyncio.get_running_loop().call_soon(self._publish, "chat", ending)
        return Sent(run_id, "started")

    async def steer(
        self, key: str, prompt: Prompt, steering_key: str | None, sender: Sender
    ) -> None:
        await self.require_no_command(key, prompt.text, sender)
        steer = Steer(chat_key=key, text=prompt.text, images=prompt.images, key=steering_key)
        await self._control.perform(sender, steer)

    async def require_no_command(self, key: str, text: str, sender: Sender) -> None:
        if await self._command_in(key, text, sender):
            raise RefusedError(
                Reason.BAD_PARAMS, "That is a command. Send it as a message of its own."
            )

    async def _command_in(self, key: str, message: str, sender: Sender) -> str | None:
        text = grammar.command_in(message)
        if text is None or table.find(text) or not (folder := grammar.possible_folder(text)):
            return text
        query = Complete(chat_key=key, sigil="/", typed=folder)
        try:
            return None if await self._control.perform(sender, query) else text
        except RefusedError as error:
            if error.reason == Reason.NODE_OFFLINE:
                raise
            return text  # An older node cannot tell, and the refusal says how to send it as text.


async def _obey(call: Call, text: str) -> Answer | None:
    if (found := table.find(text)) is None:
        raise table.unknown(text)
    command, typed = found
    return await command.run(call, typed)
