"""`pilothouse answer`: answering a question that waits."""

import click

from pilothouse.cli.arguments.options import example, json_option
from pilothouse.cli.arguments.remote import print_done, with_client
from pilothouse.cli.terminal import prompts
from pilothouse.cli.terminal.keyboard import StopRequestedError, at_terminal, open_keyboard
from pilothouse.cli.terminal.requests import subject
from pilothouse.cli.terminal.style import program, short_id
from pilothouse.cli.waiting.requests import request_named
from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.requests import Approval


@click.command(
    epilog=example("pilothouse answer 3fa85c10 2", 'pilothouse answer 3fa85c10 Tabs "Only in src"')
)
@click.argument("request_id", metavar="ID")
@click.argument("typed", nargs=-1, metavar="[ANSWER]...")
@json_option
@with_client()
async def answer(client: Client, request_id: str, typed: tuple[str, ...], as_json: bool) -> None:
    """Answer a question that waits.

    ID is its id, as `pilothouse inbox` shows it, or any unique start or end of it. Give one ANSWER
    for each thing that it asks: an option's number, or text. With none, a terminal is asked, which
    keeps a secret out of the shell's history.
    """
    waiting = await request_named(client, request_id)
    if isinstance(waiting, Approval):
        command = f"{program()} approve {short_id(waiting.id)}"
        raise RefusedError(Reason.BAD_PARAMS, f"That is an approval. Allow it with: {command}")
    fields = waiting.request.questions
    if at_terminal() and not typed:
        try:
            is_answered = await prompts.ask_question(client, open_keyboard(), waiting)
        except StopRequestedError:
            raise click.Abort from None
        print_done("Answered." if is_answered else "Declined.", as_json)
        return
    if len(typed) != len(fields):
        raise click.UsageError(
            f"Give one ANSWER for each thing that it asks, {len(fields)} in all. "
            "Put quotes around one that has spaces."
        )
    answers = {f.id: prompts.chosen(f, said) for f, said in zip(fields, typed, strict=True)}
    await client.answer(waiting.id, answers)
    print_done(f"Answered: {subject(waiting)}", as_json)
