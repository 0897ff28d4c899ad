"""What a terminal is told of a chat before its messages."""

import click

from pilothouse.cli.chatting.chat_host import is_in_further_home, reachability_text
from pilothouse.cli.terminal.style import aside, complain, styled
from pilothouse.protocol.chat import Chat
from pilothouse.text import one_line


def print_heading(chat: Chat) -> None:
    model = (chat.model or "Codex's choice of model") + " (locked)" * chat.model_locked
    click.echo(styled(one_line(chat.display_name), bold=True), err=True)
    options = f" · {chat.effort} effort" * bool(chat.effort) + " · plan mode" * chat.plan
    aside(one_line(f"{model}{options} · {chat.sandbox} · approvals {chat.approval_policy}"))
    if chat.queue_paused:
        aside(f"The queue is paused, with {chat.queued} waiting. `/queue resume` goes on.")
    if chat.widened:
        complain("Its permissions are widened. `/codex permissions default` undoes that.")
    if chat.unreachable:
        complain(reachability_text(chat))
    home = f" · home {chat.source_home_id}" * is_in_further_home(chat)
    aside(one_line(f"On {chat.host_label}{home} · {chat.cwd} · {chat.tokens.total:,} tokens used"))
    aside(one_line(f"Codex thread {chat.thread_id or 'not started yet'}") + "\n")
