"""Titles, from a thread's name or its first prompt."""

import re

from pilothouse.text import one_line

PROMPT_TITLE_CHARACTERS = 80
REPLY_CHARACTERS = 200
# Codex's editors and its desktop app put open files, selections and comments above this heading.
_WRAPPER = re.compile(r".*^## My request(?: for Codex)?:", re.DOTALL | re.MULTILINE)
_MARKUP = re.compile(r"^```\w*|^#+ |`|\*\*", re.MULTILINE)


def prompt_title(prompt: str) -> str:
    """Give the start of what the user typed or, if they only attached things, of all of it."""
    wrapper = "## My request" in prompt and _WRAPPER.match(prompt)
    request = prompt[wrapper.end() :].strip() if wrapper else ""
    return excerpt(request or prompt, PROMPT_TITLE_CHARACTERS)


def reply_start(reply: str) -> str:
    """A row shows plain text, where the commonest marks of Markdown would only be noise."""
    return excerpt(_MARKUP.sub("", reply.lstrip()[: 50 * REPLY_CHARACTERS]), REPLY_CHARACTERS)


def excerpt(text: str, characters: int) -> str:
    # A first prompt comes whole, and may be megabytes long.
    return one_line(text.lstrip()[: characters * 50])[:characters].rstrip()
