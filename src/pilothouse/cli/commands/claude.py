"""`pilothouse claude`: those commands of `pilothouse codex` that suit a session we only read."""

import copy
from functools import partial
from typing import Any

import click

from pilothouse.cli.arguments.options import example
from pilothouse.cli.codex import continuing, exporting, finding, showing
from pilothouse.protocol.catalog import CLAUDE_HOME_ID


def _like(command: click.Command, words: str, *examples: str, **fixed: Any) -> click.Command:
    """Give a command with other help, and with fixed values in place of some of its options."""
    assert command.callback
    like = copy.copy(command)
    like.help, like.epilog = words, example(*(f"pilothouse claude {each}" for each in examples))
    like.params = [each for each in command.params if each.name not in fixed]
    like.callback = partial(command.callback, **fixed)
    return like


@click.group(
    commands=[
        _like(
            finding.sessions,
            "List Claude Code's sessions by machine, newest first.",
            "sessions --search parser --limit 10",
            catalog_id="claude",
        ),
        _like(
            showing.show,
            "Print a session's transcript, oldest first.\n\nSESSION may also be a sub-agent.",
            "show 5e1f09ac --limit 20",
            "show 5e1f09ac --follow",
            home=CLAUDE_HOME_ID,
            archived=False,
        ),
        _like(
            exporting.export,
            "Write a whole transcript as Markdown or JSON.",
            "export 5e1f09ac --output parser.md",
            home=CLAUDE_HOME_ID,
            archived=False,
        ),
        _like(
            continuing.continue_,
            "Continue a session in Codex, and print its chat's key.\n\nCodex gets its prompts, "
            "replies and plans, but not its commands, edits or images. The session itself is never "
            "changed.",
            "continue 5e1f09ac --provider openai",
            home=CLAUDE_HOME_ID,
            history=None,
            to=None,
            dry_run=False,
        ),
    ],
    epilog=example("pilothouse claude sessions", "pilothouse claude show 5e1f09ac"),
)
def claude() -> None:
    """Read Claude Code's sessions, and continue them in Codex.

    SESSION is a session's id, or any unique start or end of it.
    """
