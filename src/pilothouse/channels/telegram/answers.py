"""Turning buttons and replies into decisions and answers."""

from pilothouse.channels.telegram import cards
from pilothouse.chat.control import Control, Sender
from pilothouse.chat.service import ChatService
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.methods.operations import Answer, Decide
from pilothouse.protocol.refusals import no_longer_waiting
from pilothouse.protocol.requests import Approval, Decision, Question, QuestionField
from pilothouse.protocol.scopes import Scope


def sender(name: str) -> Sender:
    return Sender(name, [Scope.WRITE, Scope.APPROVALS])


class Answers:
    """Each method gives the words with which to confirm."""

    def __init__(self, chats: ChatService, control: Control) -> None:
        self._control = control
        self._chats = chats
        # By request and user. Answers are for Codex alone, so they stay out of the database.
        self._drafts: dict[str, dict[str, dict[str, list[str]]]] = {}

    async def press(self, data: str, by: str) -> str:
        action, asked, rest = await self._about(data)
        match action, asked, rest:
            case "decide", Approval(), [word]:
                for decision in asked.request.allowed_decisions:
                    if decision == word and cards.has_button(asked, data):
                        return await self._decide(asked, decision, by)
            case "decline", Question(), _:
                return await self._answer(asked, None, by)
            case "skip", Question(), [number]:
                return await self._fill(asked, _field(asked, number), [], by)
            case "choose", Question(), [number, position]:
                field = _field(asked, number)
                if label := _labels(field, start=0).get(position):
                    return await self._fill(asked, field, [label], by)
        raise no_longer_waiting()

    async def reply(self, data: str, text: str, by: str) -> str:
        _, asked, rest = await self._about(data)
        if not (isinstance(asked, Question) and rest):
            raise no_longer_waiting()
        field = _field(asked, rest[0])
        labels = _labels(field, start=1)
        parts = text.split(",") if field.multiple else [text]
        return await self._fill(asked, field, [labels.get(p.strip(), p) for p in parts], by)

    def forget(self, request_id: str) -> None:
        self._drafts.pop(request_id, None)

    async def _about(self, data: str) -> tuple[str, Approval | Question, list[str]]:
        words = data.split()
        for asked in await self._chats.waiting():
            if words[1:2] == [cards.handle_of(asked.id)]:
                return words[0], asked, words[2:]
        raise no_longer_waiting()

    async def _fill(
        self, question: Question, field: QuestionField, values: list[str], by: str
    ) -> str:
        draft = self._drafts.setdefault(question.id, {}).setdefault(by, {})
        draft[field.id] = values
        fields = enumerate(question.request.questions, start=1)
        if left := [str(number) for number, each in fields if each.id not in draft]:
            return f"Noted. Still to answer: {', '.join(left)}."
        return await self._answer(question, draft, by)

    async def _decide(self, approval: Approval, decision: Decision, by: str) -> str:
        await self._control.answer(
            sender(by), Decide(request_id=approval.id, by=by, decision=decision)
        )
        return "Denied." if decision == "deny" else "Allowed."

    async def _answer(
        self, question: Question, answers: dict[str, list[str]] | None, by: str
    ) -> str:
        await self._control.answer(
            sender(by), Answer(request_id=question.id, by=by, answers=answers)
        )
        return "Declined." if answers is None else "Answered."


def _field(question: Question, number: str) -> QuestionField:
    if cards.holds_secret(question):
        raise RefusedError(
            Reason.BAD_PARAMS,
            "A secret is not taken from Telegram. Delete your message, and answer in the page.",
        )
    for position, field in enumerate(question.request.questions):
        if str(position) == number:
            return field
    raise no_longer_waiting()


def _labels(field: QuestionField, start: int) -> dict[str, str]:
    return {str(number): option.label for number, option in enumerate(field.options, start)}
