"""What a terminal is told of a chat before its messages."""

import click

from pilothouse.cli.chatting.chat_host import is_in_further_home, reachability_text
from pilothouse.cli.terminal.moves import print_destinations, print_origin
from pilothouse.cli.terminal.style import aside, complain, styled
from pilothouse.protocol.chat import Chat
from pilothouse.text import one_line


def print_heading(chat: Chat) -> None:
    model = chat.model or "Codex's choice of model"
    click.echo(styled(one_line(chat.display_name), bold=True), err=True)
    options = f" · {chat.effort} effort" * bool(chat.effort) + " · plan mode" * chat.plan
    aside(one_line(f"{model}{options} · {chat.sandbox} · approvals {chat.approval_policy}"))
    if chat.queue_paused:
        aside(f"The queue is paused, with {chat.queued} waiting. `/queue resume` goes on.")
    if chat.widened:
        complain("Its permissions are widened. `/codex permissions default` undoes that.")
    if chat.unreachable:
        complain(reachability_text(chat))
    home = f" · Codex home {chat.source_home_id}" * is_in_further_home(chat)
    aside(one_line(f"On {chat.host_label}{home} · {chat.cwd} · {chat.tokens.total:,} tokens used"))
    if chat.moved_from:
        print_origin(chat.moved_from)
    print_destinations(chat.moved_to)
    session = f"Codex session {chat.thread_id}" if chat.thread_id else "Not started yet"
    store = "Codex" if chat.model_locked else "Pilothouse"
    aside(one_line(f"{session} · stored in {store}") + "\n")
