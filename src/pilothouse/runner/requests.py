"""An agent's requests, from when they arrive until each has had its one answer."""

import uuid
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import msgspec

from pilothouse.agents.requests import Answers, Form, Permission
from pilothouse.config import switches
from pilothouse.config.live import LiveConfig
from pilothouse.protocol.audit import subject_of
from pilothouse.protocol.chat import now_ms
from pilothouse.protocol.journal import GrantUsed, RequestOpened, RequestSettled, notice
from pilothouse.protocol.methods import operations as op
from pilothouse.protocol.refusals import no_longer_waiting, only_once
from pilothouse.protocol.requests import (
    Approval,
    Question,
    QuestionField,
)
from pilothouse.protocol.shape import KIB, MIB, JsonObject
from pilothouse.runner.followups import Followups
from pilothouse.store.gateway.audit import MAX_SUBJECT_BYTES
from pilothouse.store.host.bindings import Bindings
from pilothouse.store.host.journal import Journal
from pilothouse.text import cut, one_line

_MAX_CARD_BYTES = 8 * MIB  # Nobody can read more, and nobody should approve what they cannot read.
_MAX_QUOTED_BYTES = 4 * KIB
_OUTCOMES = {
    "allow-once": "Allowed once",
    "allow-always": "Allowed for this chat",
    "deny": "Denied",
}


class _Waiting(NamedTuple):
    chat_key: str
    run_id: str
    asked: Permission | Form
    reply: Callable[[JsonObject], None]


class Requests:
    def __init__(self, config: LiveConfig, journal: Journal, bindings: Bindings) -> None:
        self.followups = Followups(journal)
        self._config = config
        self._journal = journal
        self._bindings = bindings
        self._waiting: dict[str, _Waiting] = {}

    def open(
        self, key: str, run_id: str, asked: Permission | Form, reply: Callable[[JsonObject], None]
    ) -> Callable[[], None]:
        """Give what withdraws the request, if it still waits."""
        waiting, request_id = _Waiting(key, run_id, asked, reply), uuid.uuid4().hex
        card: Approval | Question
        if isinstance(asked, Permission):
            card = Approval(request_id, asked.card(key, run_id), now_ms())
        else:
            card = Question(request_id, asked.card(key, run_id), now_ms())
        if isinstance(asked, Permission) and asked.fingerprint in self._bindings.get(key).grants:
            reply(asked.allowed)
            subject = cut(subject_of(card.request), MAX_SUBJECT_BYTES)
            self._journal.append(key, GrantUsed(subject, asked.cwd))
            self._note(waiting, f"Allowed, as you said for this chat: {_gist(asked)}")
        elif len(msgspec.json.encode(card)) > _MAX_CARD_BYTES:
            reply(asked.denied)
            self._note(
                waiting, "Denied a request that is too large to show. Ask for smaller steps."
            )
        else:
            self._waiting[request_id] = waiting
            self._journal.append(key, RequestOpened(card))
        return partial(self._withdraw, request_id)

    async def decide(self, decide: op.Decide) -> None:
        waiting, decision = self._waiting.get(decide.request_id), decide.decision
        if waiting is None or not isinstance(asked := waiting.asked, Permission):
            raise no_longer_waiting()
        binding = self._bindings.get(waiting.chat_key)
        if decision != "deny":
            switches.require_turns(self._config.current, supervised=binding.supervised)
        if decision == "allow-always" and not asked.fingerprint:
            raise only_once()
        self._settle(decide.request_id, decision, decide.by)
        self._note(waiting, f"{_OUTCOMES[decision]} by {decide.by}: {_gist(asked)}")
        try:
            if decision == "allow-always" and asked.fingerprint:
                grants = binding.grants | {asked.fingerprint}
                await self._bindings.update(waiting.chat_key, grants=grants)
        finally:
            waiting.reply(asked.denied if decision == "deny" else asked.allowed)

    def answer(self, answer: op.Answer) -> None:
        waiting, answers = self._waiting.get(answer.request_id), answer.answers
        if waiting is None or not isinstance(form := waiting.asked, Form):
            raise no_longer_waiting()
        reply = form.denied if answers is None else form.reply(answers)
        outcome = "declined" if answers is None else "answered"
        self._settle(answer.request_id, outcome, answer.by)
        self._note(waiting, _exchange(f"{outcome.title()} by {answer.by}:", form, answers))
        waiting.reply(reply)

    def _withdraw(self, request_id: str) -> None:
        if waiting := self._waiting.get(request_id):
            self._settle(request_id, "withdrawn", "codex")
            if isinstance(waiting.asked, Form):
                self._note(waiting, _exchange("Not answered:", waiting.asked))
            waiting.reply(waiting.asked.denied)

    def _settle(self, request_id: str, decision: str, by: str) -> None:
        chat_key = self._waiting.pop(request_id).chat_key
        self._journal.append(chat_key, RequestSettled(request_id, decision, by))

    def _note(self, waiting: _Waiting, text: str) -> None:
        self._journal.append(waiting.chat_key, notice(text, waiting.run_id))


def _exchange(heading: str, form: Form, answers: Answers | None = None) -> str:
    """Give the questions, and those answers that cannot be secrets, for the chat to keep."""

    def quoted(field: QuestionField, values: list[str]) -> str:
        if not any(values):
            return "(no answer)"
        if field.secret or (field.free_text and not form.marks_secrets):
            return "(not kept)"
        return ", ".join(values)

    lines = [heading] if form.marks_secrets else [heading, form.title]
    for field in form.fields:
        lines.append(field.question)
        if answers is not None:
            lines.append(f"→ {quoted(field, answers.get(field.id, []))}")
    return "\n".join(cut(line, _MAX_QUOTED_BYTES) for line in lines)


def _gist(ask: Permission) -> str:
    paths = ", ".join(change.path for change in ask.changes)
    return one_line((ask.command or paths or " ".join(ask.notes))[:200])
