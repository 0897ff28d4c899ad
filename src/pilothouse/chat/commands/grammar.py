"""Telling a command from a message, and reading its arguments by its usage.

In a usage, `NAME` is needed and `[NAME]` is not, `[a|b]` is one of those words, `--name VALUE` is
an option, and `NAME...` takes the rest as it was typed.
"""

import re
import shlex
from dataclasses import dataclass
from functools import cached_property

from pilothouse.chat.commands.call import Arguments

_PART = re.compile(r"(?P<optional>\[)?(?:--(?P<option>\w+) )?(?P<value>[\w|.-]+)\]?")
_LIKE_A_COMMAND = re.compile(r"/([^\W\d_][^\s/\\.]*\.?)?(?!\S)|/[a-zA-Z]+[=:]")
_INVISIBLE = "\ufeff\u200b\u200e\u200f\u2060"
_OTHER_NAMES = {"host": "machine"}
_LONGEST_ARGUMENTS = 10_000
_LONGEST_PATH = 4096
# A phone turns two hyphens into a dash, and straight quotes into curved ones.
_AS_A_KEYBOARD_TYPES = str.maketrans({"\u2014": "--", "\u201c": '"', "\u201d": '"'})


def command_in(message: str) -> str | None:
    """Give the message, trimmed, if it is a command. One that starts with a path is not."""
    text = message.strip().strip(_INVISIBLE).strip()
    return text if _LIKE_A_COMMAND.match(text) else None


def possible_folder(text: str) -> str:
    """Give the `tmp` of `/tmp is full`. Only a disk can tell that from a misspelt command."""
    return text.split(maxsplit=1)[0][1:_LONGEST_PATH].rstrip(".,:;!?")


@dataclass(frozen=True)
class Usage:
    text: str

    @cached_property
    def choices(self) -> list[str]:
        """Give the fixed words that the arguments may be."""
        return [word for part in self._positions for word in _fixed(part)]

    def read(self, typed: str) -> Arguments:
        """Raise `ValueError`, with the cause, unless the arguments fit."""
        takes_the_rest = self.text.rstrip("]").endswith("...")
        words, options = ([typed], {}) if takes_the_rest and typed else self._split(typed)
        for name, part in self._options.items():
            if name in options:
                options[name] = _checked(options[name], part)
            elif not part["optional"]:
                raise ValueError(f"--{name} is needed")
        return Arguments(self._placed(words), options)

    @cached_property
    def _positions(self) -> list[re.Match[str]]:
        return [part for part in _PART.finditer(self.text) if not part["option"]]

    @cached_property
    def _options(self) -> dict[str, re.Match[str]]:
        return {part["option"]: part for part in _PART.finditer(self.text) if part["option"]}

    def _split(self, typed: str) -> tuple[list[str], dict[str, str]]:
        if len(typed) > _LONGEST_ARGUMENTS:
            raise ValueError(f"the arguments are over {_LONGEST_ARGUMENTS:,} characters")
        words: list[str] = []
        options: dict[str, str] = {}
        tokens = shlex.shlex(typed.translate(_AS_A_KEYBOARD_TYPES), posix=True)
        tokens.whitespace_split, tokens.commenters, tokens.escape = True, "", ""
        for token in tokens:
            if not token.startswith("--"):
                words.append(token)
                continue
            name, _, value = token[2:].partition("=")
            option = _OTHER_NAMES.get(name.lower(), name.lower())
            if option not in self._options:
                raise ValueError(f"there is no option --{name[:40]}")
            options[option] = value or next(tokens, "")
        return words, options

    def _placed(self, words: list[str]) -> list[str]:
        """Match words with positions, of which an optional one may be passed over."""
        placed: list[str] = []
        for part in self._positions:
            word = words[len(placed)] if len(placed) < len(words) else None
            fits = word is not None and word.lower() in (_fixed(part) or [word.lower()])
            if fits or not part["optional"]:
                placed.append(_checked(word or "", part))
        if extra := words[len(placed) :]:
            raise ValueError(f"{extra[0][:40]!r} does not fit")
        return placed


def _fixed(part: re.Match[str]) -> list[str]:
    return part["value"].split("|") if part["value"].islower() else []


def _checked(word: str, part: re.Match[str]) -> str:
    if not word.strip():
        raise ValueError(f"{part['value'].rstrip('.')} is missing")
    if fixed := _fixed(part):
        if word.lower() not in fixed:
            raise ValueError(f"{word[:40]!r} does not fit")
        return word.lower()
    return word
