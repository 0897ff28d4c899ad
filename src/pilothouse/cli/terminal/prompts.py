"""Putting an approval or a question to the operator."""

from contextlib import suppress

import click

from pilothouse.cli.chatting.chat_host import is_remote
from pilothouse.cli.terminal.conversation import diff_lines
from pilothouse.cli.terminal.keyboard import Keyboard, LineTooLongError, StopRequestedError
from pilothouse.cli.terminal.style import aside, complain, program, short_id, styled
from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.requests import Approval, Decision, Question, QuestionField
from pilothouse.text import one_line, printable, revealed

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
            await _answer(client, keyboard, request)
    except StopRequestedError:
        await stop_turn(client, key)
        if isinstance(request, Question):  # One that outlasts its turn would still wait.
            with suppress(RefusedError):
                await client.answer(request.id, None)
    except LineTooLongError as error:
        complain(str(error))
        await stop_turn(client, key)
    except EOFError:
        aside(f"Waiting. Answer from another terminal with: {program()} chat {short_id(key)}")


async def stop_turn(client: Client, key: str) -> None:
    try:
        await client.abort(key)
    except RefusedError as error:
        complain(one_line(f"{error} Ctrl-C again leaves."))


async def _decision(keyboard: Keyboard, approval: Approval, machine: str | None) -> Decision:
    request = approval.request
    lines = []
    if request.command:
        lines += [styled(line, bold=True) for line in f"$ {revealed(request.command)}".split("\n")]
    if request.cwd:
        lines.append(f"in {revealed(request.cwd)}")
    if machine:
        lines.append(f"on {machine}")
    for change in request.changes:
        lines.append(styled(revealed(f"{change.kind} {change.path}"), bold=True))
        lines += diff_lines(revealed(change.diff))
    lines += revealed("\n".join(request.notes)).splitlines()
    _show(request.title, lines)
    choices = ", ".join(_CHOICES[decision] for decision in request.allowed_decisions)
    while True:
        said = (await keyboard.answer(f"Allow? {choices}: ")).strip().lower()
        for word, decision in _DECISIONS.items():
            if said in (word, word[0]) and decision in request.allowed_decisions:
                return decision
        aside("Type one of the letters in brackets, or press Ctrl-C to stop the turn.")


async def _answer(client: Client, keyboard: Keyboard, question: Question) -> None:
    while True:
        _show(question.request.title, ["Type a number or your own answer. Enter alone declines."])
        answers: dict[str, list[str]] | None = {}
        for field in question.request.questions:
            said = await _field(keyboard, field)
            if answers is None or not (said or field.optional):
                answers = None
                break
            answers[field.id] = said
        try:
            return await client.answer(question.id, answers)
        except RefusedError as error:
            if error.reason != Reason.BAD_PARAMS:
                raise
            aside(printable(str(error)))


async def _field(keyboard: Keyboard, field: QuestionField) -> list[str]:
    labels = {str(number): option.label for number, option in enumerate(field.options, start=1)}
    click.echo(printable(field.question), err=True)
    for number, option in zip(labels, field.options, strict=True):
        described = f": {option.description}" if option.description else ""
        click.echo(printable(f"  {number}. {option.label}{described}"), err=True)
    prompt = "Answers, with commas: " if field.multiple else "Answer: "
    said = await keyboard.answer(prompt, secret=field.secret)
    parts = said.split(",") if field.multiple else [said]
    return [labels.get(part.strip(), part) for part in parts if part.strip()]


def _show(title: str, lines: list[str]) -> None:
    bar = styled("│", "yellow")
    heading = styled(f"┌ {revealed(title)}", "yellow", bold=True)
    click.echo("\n".join([heading, *(f"{bar} {line}" for line in lines)]), err=True)
