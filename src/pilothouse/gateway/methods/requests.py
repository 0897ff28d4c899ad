"""The methods for approvals and questions."""

from typing import Annotated

from msgspec import Meta

from pilothouse.errors import Reason, RefusedError
from pilothouse.gateway.context import Call
from pilothouse.gateway.methods.params import Id, Params
from pilothouse.protocol.operations import Answer, Decide
from pilothouse.protocol.requests import Approval, Decision, Question, Questions
from pilothouse.protocol.shape import Done


async def list_approvals(call: Call, params: Params) -> list[Approval]:
    return [each for each in await call.gateway.chats.waiting() if isinstance(each, Approval)]


async def list_questions(call: Call, params: Params) -> Questions:
    return Questions([q for q in await call.gateway.chats.waiting() if isinstance(q, Question)])


class DecideParams(Params):
    id: Id
    decision: Decision


async def decide(call: Call, params: DecideParams) -> Done:
    decision = Decide(request_id=params.id, by=call.caller.name, decision=params.decision)
    with call.gateway.chats.answering(params.id):
        await call.gateway.control.answer(call.sender, decision)
    return Done(ok=True)


class AnswerParams(Params):
    id: Id
    answers: dict[Id, list[Annotated[str, Meta(max_length=100_000)]]] | None = None
    decline: bool = False


async def answer(call: Call, params: AnswerParams) -> Done:
    if params.decline == (params.answers is not None):
        raise RefusedError(Reason.BAD_PARAMS, "Give either `answers` or `decline: true`.")
    reply = Answer(request_id=params.id, by=call.caller.name, answers=params.answers)
    with call.gateway.chats.answering(params.id):
        await call.gateway.control.answer(call.sender, reply)
    return Done(ok=True)
