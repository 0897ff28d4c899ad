"""Questions that a model asks without waiting. The answer reaches it as the user's next message."""

import uuid
from typing import NamedTuple

from pilothouse.agents.requests import Answers, Form
from pilothouse.protocol.chat import now_ms
from pilothouse.protocol.journal import RequestOpened, RequestSettled
from pilothouse.protocol.refusals import no_longer_waiting
from pilothouse.protocol.requests import Question
from pilothouse.store.host.journal import Journal


class _Waiting(NamedTuple):
    chat_key: str
    run_id: str
    form: Form


class Followups:
    """Unlike a request, such a question outlasts its turn, and waits until the chat moves on."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._waiting: dict[str, _Waiting] = {}

    def __contains__(self, request_id: str) -> bool:
        return request_id in self._waiting

    def ask(self, chat_key: str, run_id: str, form: Form) -> None:
        card = Question(uuid.uuid4().hex, form.card(chat_key, run_id), now_ms())
        self._waiting[card.id] = _Waiting(chat_key, run_id, form)
        self._journal.append(chat_key, RequestOpened(card))

    def chat_asking(self, request_id: str) -> str:
        return self._get(request_id).chat_key

    def message_for(self, request_id: str, answers: Answers) -> str:
        return str(self._get(request_id).form.reply(answers)["text"])

    def settle(self, request_id: str, decision: str, by: str) -> None:
        if waiting := self._waiting.pop(request_id, None):
            self._journal.append(waiting.chat_key, RequestSettled(request_id, decision, by))

    def withdraw(self, chat_key: str) -> None:
        for request_id, waiting in list(self._waiting.items()):
            if waiting.chat_key == chat_key:
                self.settle(request_id, "withdrawn", "codex")

    def _get(self, request_id: str) -> _Waiting:
        if request_id not in self._waiting:
            raise no_longer_waiting()
        return self._waiting[request_id]
