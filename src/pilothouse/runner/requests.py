"""Codex's requests, from when they arrive until each has had its one answer."""

import asyncio
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import msgspec

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.peer import Incoming
from pilothouse.agents.codex.driver import approvals, questions
from pilothouse.agents.codex.driver.approvals import Permission
from pilothouse.agents.codex.driver.questions import Answers, Form
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.audit import subject_of
from pilothouse.protocol.chat import now_ms
from pilothouse.protocol.journal import GrantUsed, RequestOpened, RequestSettled, notice
from pilothouse.protocol.refusals import no_longer_waiting
from pilothouse.protocol.requests import (
    Approval,
    Decision,
    Question,
    QuestionField,
    QuestionRequest,
)
from pilothouse.protocol.shape import KIB, MIB, JsonObject
from pilothouse.store.gateway.audit import MAX_SUBJECT_BYTES
from pilothouse.store.host.bindings import Bindings
from pilothouse.store.host.journal import Journal
from pilothouse.text import cut, one_line

_MAX_CARD_BYTES = 8 * MIB  # Nobody can read more, and nobody should approve what they cannot read.
_MAX_QUOTED_BYTES = 4 * KIB
_USER_INPUT = "item/tool/requestUserInput"
_OUTCOMES = {
    "allow-once": "Allowed once",
    "allow-always": "Allowed for this chat",
    "deny": "Denied",
}


@dataclass(frozen=True)
class Origin:
    codex: Codex
    chat_key: str
    run_id: str
    request: Incoming


@dataclass(frozen=True)
class _Waiting:
    origin: Origin
    ask: Permission | Form
    reply: Callable[[JsonObject], None]
    is_ours: bool = False


class Requests:
    def __init__(self, journal: Journal, bindings: Bindings) -> None:
        self._journal = journal
        self._bindings = bindings
        self._waiting: dict[str, _Waiting] = {}

    def receive(self, origin: Origin, item: JsonObject) -> None:
        peer, key = origin.codex.peer, origin.chat_key
        ask = _understood(origin.request, item)
        if ask is None or not _can_show(origin, ask):
            peer.reject(origin.request)
            return
        if isinstance(ask, Permission) and ask.fingerprint in self._bindings.get(key).grants:
            peer.respond(origin.request, ask.allowed)
            subject = cut(subject_of(ask.card(key, origin.run_id)), MAX_SUBJECT_BYTES)
            self._journal.append(key, GrantUsed(subject, ask.cwd))
            self._note(origin, f"Allowed, as you said for this chat: {_gist(ask)}")
            return
        self._open(_Waiting(origin, ask, partial(peer.respond, origin.request)))

    async def confirm(self, origin: Origin, ask: Permission) -> bool:
        """Put a question of our own to the operator, for a tool call that Codex waits on."""
        replies = asyncio.Queue[JsonObject]()
        self._open(_Waiting(origin, ask, replies.put_nowait, is_ours=True))
        return await replies.get() == ask.allowed

    def _open(self, waiting: _Waiting) -> None:
        card = _card(waiting.origin, waiting.ask)
        if len(msgspec.json.encode(card)) > _MAX_CARD_BYTES:
            waiting.reply(waiting.ask.denied)
            words = "Denied a request that is too large to show. Ask for smaller steps."
            self._note(waiting.origin, words)
            return
        self._waiting[card.id] = waiting
        self._journal.append(waiting.origin.chat_key, RequestOpened(card))

    def chat_asking(self, request_id: str) -> str:
        if request_id not in self._waiting:
            raise no_longer_waiting()
        return self._waiting[request_id].origin.chat_key

    async def decide(self, request_id: str, decision: Decision, by: str) -> None:
        waiting = self._waiting.get(request_id)
        if waiting is None or not isinstance(ask := waiting.ask, Permission):
            raise no_longer_waiting()
        if decision == "allow-always" and not ask.fingerprint:
            raise RefusedError(
                Reason.BAD_PARAMS, "This request can only be allowed once or denied."
            )
        self._settle(request_id, decision, by)
        origin = waiting.origin
        self._note(origin, f"{_OUTCOMES[decision]} by {by}: {_gist(ask)}")
        try:
            if decision == "allow-always" and ask.fingerprint:
                grants = self._bindings.get(origin.chat_key).grants | {ask.fingerprint}
                await self._bindings.update(origin.chat_key, grants=grants)
        finally:
            waiting.reply(ask.denied if decision == "deny" else ask.allowed)

    def answer(self, request_id: str, answers: Answers | None, by: str) -> None:
        waiting = self._waiting.get(request_id)
        if waiting is None or not isinstance(form := waiting.ask, Form):
            raise no_longer_waiting()
        reply = form.denied if answers is None else form.reply(answers)
        self._settle(request_id, "declined" if answers is None else "answered", by)
        heading = f"Declined by {by}:" if answers is None else f"Answered by {by}:"
        self._note(waiting.origin, _exchange(heading, waiting.origin, form, answers))
        waiting.reply(reply)

    def withdraw(self, chosen: Callable[[Origin], bool], *, reply: bool = True) -> None:
        for request_id, waiting in list(self._waiting.items()):
            if chosen(waiting.origin):
                self._settle(request_id, "withdrawn", "codex")
                if isinstance(form := waiting.ask, Form):
                    self._note(waiting.origin, _exchange("Not answered:", waiting.origin, form))
                if reply or waiting.is_ours:
                    waiting.reply(waiting.ask.denied)

    def _settle(self, request_id: str, decision: str, by: str) -> None:
        origin = self._waiting.pop(request_id).origin
        self._journal.append(origin.chat_key, RequestSettled(request_id, decision, by))

    def _note(self, origin: Origin, text: str) -> None:
        self._journal.append(origin.chat_key, notice(text, origin.run_id))


def _understood(request: Incoming, item: JsonObject) -> Permission | Form | None:
    try:
        match request.method, request.params:
            case method, params if method in approvals.BY_METHOD:
                return approvals.BY_METHOD[method](params, item)
            case method, params if method == _USER_INPUT:
                return questions.user_input(params)
            case "mcpServer/elicitation/request", params:
                has_fields = (params.get("requestedSchema") or {}).get("properties")
                return (questions.elicitation if has_fields else approvals.confirmation)(params)
    except (KeyError, TypeError, AttributeError, msgspec.ValidationError):
        pass  # A shape that we do not know is no better than a method that we do not know.
    return None


def _can_show(origin: Origin, ask: Permission | Form) -> bool:
    """A card with a value of the wrong type could be journalled, but never read again."""
    try:
        card = _card(origin, ask)
        msgspec.convert(msgspec.to_builtins(card), type(card))
    except (TypeError, msgspec.ValidationError):
        return False
    return True


def _card(origin: Origin, ask: Permission | Form) -> Approval | Question:
    request_id, key, run_id = uuid.uuid4().hex, origin.chat_key, origin.run_id
    if isinstance(ask, Permission):
        return Approval(request_id, ask.card(key, run_id), now_ms())
    return Question(request_id, QuestionRequest(ask.title, ask.fields, key, run_id), now_ms())


def _exchange(heading: str, origin: Origin, form: Form, answers: Answers | None = None) -> str:
    """Give the questions, and those answers that cannot be secrets, for the chat to keep."""
    is_codexs = origin.request.method == _USER_INPUT

    def quoted(field: QuestionField, values: list[str]) -> str:
        if not any(values):
            return "(no answer)"
        # An MCP server's form has no way to mark a secret, so nothing typed into one is kept.
        if field.secret or (field.free_text and not is_codexs):
            return "(not kept)"
        return ", ".join(values)

    lines = [heading] if is_codexs else [heading, form.title]
    for field in form.fields:
        lines.append(field.question)
        if answers is not None:
            lines.append(f"→ {quoted(field, answers.get(field.id, []))}")
    return "\n".join(cut(line, _MAX_QUOTED_BYTES) for line in lines)


def _gist(ask: Permission) -> str:
    paths = ", ".join(change.path for change in ask.changes)
    return one_line((ask.command or paths or " ".join(ask.notes))[:200])
