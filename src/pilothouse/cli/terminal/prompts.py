"""Putting an approval or a question to the operator."""

from contextlib import suppress

import click

from pilothouse.cli.chatting.chat_host import is_remote
from pilothouse.cli.terminal.keyboard import Keyboard, LineTooLongError, StopRequestedError
from pilothouse.cli.terminal.requests import approval_lines, boxed, field_lines
from pilothouse.cli.terminal.style import aside, complain, program, short_id
from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.requests import Approval, Decision, Question, QuestionField
from pilothouse.text import one_line, printable

_DECISIONS: dict[str, Decision] = {"yes": "allow-once", "always": "allow-always", "no": "deny"}
_CHOICES = {"allow-once": "[y]es", "allow-always": "[a]lways in this chat", "deny": "[n]o"}
_UNHEARD = (Reason.NODE_OFFLINE, Reason.STALE_EPOCH)


async def put_to_operator(client: Client, keyboard: Keyboard, request: Approval | Question) -> None:
    """A request still waits on a machine that is offline or silent, so it is put again."""
    while True:
        try:
            await _put_once(client, keyboard, request)
            return
        except RefusedError as error:
            aside(printable(str(error)))
            if not (error.reason in _UNHEARD or error.details.get("mayHaveHappened")):
                return


async def _put_once(client: Client, keyboard: Keyboard, request: Approval | Question) -> None:
    key = request.request.session_key or ""
    try:
        if isinstance(request, Approval):
            chat = await client.get_chat(key)
            machine = one_line(chat.host_label) if is_remote(chat) else None
            await client.decide(request.id, await _decision(keyboard, request, machine))
        else:
            await ask_question(client, keyboard, request)
    except StopRequestedError:
        await stop_turn(client, key)
        if isinstance(request, Question):  # One that outlasts its turn would still wait.
            with suppress(RefusedError):
                await client.answer(request.id, None)
    except LineTooLongError as error:
        complain(str(error))
        await stop_turn(client, key)
    except EOFError:
        verb = "approve" if isinstance(request, Approval) else "answer"
        command = one_line(f"{program()} {verb} {short_id(request.id)}")
        aside(f"Waiting. Answer from another terminal with: {command}")


async def stop_turn(client: Client, key: str) -> None:
    try:
        await client.abort(key)
    except RefusedError as error:
        complain(one_line(f"{error} Ctrl-C again leaves."))


async def _decision(keyboard: Keyboard, approval: Approval, machine: str | None) -> Decision:
    request = approval.request
    click.echo(boxed(request.title, approval_lines(request, machine)), err=True)
    choices = ", ".join(_CHOICES[decision] for decision in request.allowed_decisions)
    while True:
        said = (await keyboard.answer(f"Allow? {choices}: ")).strip().lower()
        for word, decision in _DECISIONS.items():
            if said in (word, word[0]) and decision in request.allowed_decisions:
                return decision
        aside("Type one of the letters in brackets, or press Ctrl-C to stop the turn.")


async def ask_question(client: Client, keyboard: Keyboard, question: Question) -> bool:
    """Say whether it was answered, and not declined."""
    how = "Type a number or your own answer. Enter alone declines."
    while True:
        click.echo(boxed(question.request.title, [how]), err=True)
        answers: dict[str, list[str]] | None = {}
        for field in question.request.questions:
            said = await _field(keyboard, field)
            if answers is None or not (said or field.optional):
                answers = None
                break
            answers[field.id] = said
        try:
            await client.answer(question.id, answers)
        except RefusedError as error:
            if error.reason != Reason.BAD_PARAMS:
                raise
            aside(printable(str(error)))
        else:
            return answers is not None


def chosen(field: QuestionField, said: str) -> list[str]:
    """A number stands for that option."""
    labels = {str(number): option.label for number, option in enumerate(field.options, start=1)}
    parts = said.split(",") if field.multiple else [said]
    return [labels.get(part.strip(), part) for part in parts if part.strip()]


async def _field(keyboard: Keyboard, field: QuestionField) -> list[str]:
    click.echo("\n".join(field_lines(field)), err=True)
    prompt = "Answers, with commas: " if field.multiple else "Answer: "
    return chosen(field, await keyboard.answer(prompt, secret=field.secret))
