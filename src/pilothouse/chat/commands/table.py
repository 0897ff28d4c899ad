"""The slash commands. Help, completion, scopes and the lock all come from this table."""

import difflib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from pilothouse.chat.commands import binding, files, reports, settings, turns
from pilothouse.chat.commands.call import Answer, Arguments, Call
from pilothouse.chat.commands.grammar import Usage
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import SlashCommand
from pilothouse.protocol.refusals import model_locked
from pilothouse.protocol.scopes import Scope, require


@dataclass(frozen=True)
class Command:
    """A handler gives None if it has started a run, whose end is then the answer."""

    name: str
    arguments: str
    help: str
    when_locked: Literal["always", "query", "never"]
    handler: Callable[[Call, Arguments], Awaitable[Answer | None]]
    scope: Scope = Scope.WRITE
    takes_images: bool = False

    @property
    def usage(self) -> str:
        return f"{self.name} {self.arguments}".strip()

    def described(self) -> SlashCommand:
        choices = Usage(self.arguments).choices
        return SlashCommand(
            self.name, self.arguments, self.help, self.scope, self.when_locked, choices
        )

    async def run(self, call: Call, typed: str) -> Answer | None:
        require(call.sender.scopes, self.scope, f"{self.name} needs it.")
        if call.images and not self.takes_images:
            raise RefusedError(
                Reason.BAD_PARAMS, f"{self.name} takes no images. Send them by themselves."
            )
        allowed = self.when_locked == "always" or (self.when_locked == "query" and not typed)
        if call.chat.model_locked and not allowed:
            is_query = self.when_locked == "query"
            raise model_locked("change its model" if is_query else f"use {self.name}")
        try:
            arguments = Usage(self.arguments).read(typed)
        except ValueError as error:
            raise RefusedError(
                Reason.BAD_PARAMS, f"In {self.name}, {error}. Usage: {self.usage}"
            ) from None
        return await self.handler(call, arguments)


async def _help(call: Call, arguments: Arguments) -> Answer:
    marks = {"always": "", "query": " (here it only shows)", "never": " (not in this chat)"}
    lines = [
        f"{command.usage}\n    {command.help}{marks[command.when_locked] * call.chat.model_locked}"
        for command in COMMANDS
    ]
    return Answer("\n".join(lines))


COMMANDS = (
    Command("/new", "", "Clear this chat and start a new Codex session", "never", binding.reset),
    Command("/reset", "", "The same as /new", "never", binding.reset),
    Command("/model", "[MODEL]", "The same as /codex model", "query", settings.model),
    Command(
        "/effort", "[EFFORT]", "Show or set how hard the model reasons", "always", settings.effort
    ),
    Command(
        "/plan",
        "[on|off|status]",
        "Have Codex plan, in a read-only sandbox",
        "always",
        settings.plan,
    ),
    Command(
        "/review",
        "[--base BRANCH] [--commit COMMIT]",
        "Review the uncommitted changes, those since a branch, or one commit",
        "always",
        turns.review,
    ),
    Command(
        "/diff",
        "[FILE...]",
        "List the files that this chat changed, or show one's diff",
        "always",
        files.diff,
    ),
    Command(
        "/queue",
        "[list|resume|clear]",
        "Show or act on the messages that wait",
        "always",
        turns.queue,
    ),
    Command(
        "/background",
        "[list|stop] [NUMBER]",
        "Show the commands, sub-agents and goal that are alive, or stop one or `all`",
        "always",
        turns.background,
    ),
    Command("/codex help", "", "List these commands", "always", _help),
    Command("/codex status", "", "Show this chat's Codex and settings", "always", reports.status),
    Command("/codex models", "", "List the models that Codex offers", "always", reports.models),
    Command(
        "/codex model",
        "[MODEL]",
        "Show the model, or change it; `default` goes back to the usual one",
        "query",
        settings.model,
    ),
    Command(
        "/codex fast",
        "[on|off|status]",
        "Ask for the faster service tier, which uses more of your allowance",
        "always",
        settings.fast,
    ),
    Command(
        "/codex permissions",
        "[status|default|read-only|workspace-write|danger-full-access|yolo] "
        "[untrusted|on-request|never]",
        "Show or set the sandbox and the approvals; only an admin widens them",
        "always",
        settings.permissions,
    ),
    Command(
        "/codex threads",
        "[WORDS...]",
        "List the newest sessions of this chat's Codex",
        "always",
        reports.threads,
    ),
    Command(
        "/codex sessions",
        "--machine MACHINE",
        "List a machine's newest terminal sessions",
        "always",
        reports.sessions,
    ),
    Command(
        "/codex resume",
        "SESSION [--machine MACHINE] [--bind here] [--provider PROVIDER]",
        "Move this chat to a stored session; with --machine, open a branch of it",
        "never",
        binding.resume,
    ),
    Command(
        "/codex bind",
        "[SESSION] [--cwd FOLDER] [--model MODEL]",
        "Move this chat to a stored session, or to a new one",
        "never",
        binding.bind,
    ),
    Command(
        "/codex binding", "", "Show which Codex session this chat is on", "always", reports.binding
    ),
    Command(
        "/codex detach",
        "",
        "Leave the Codex session; the next message starts a new one",
        "never",
        binding.detach,
    ),
    Command("/codex unbind", "", "The same as /codex detach", "never", binding.detach),
    Command("/codex release", "", "Hand this chat back to a terminal", "always", binding.release),
    Command("/codex stop", "", "Stop the running turn", "always", turns.stop),
    Command(
        "/codex steer",
        "TEXT...",
        "Add to the running turn",
        "always",
        turns.steer,
        takes_images=True,
    ),
    Command(
        "/codex compact", "", "Have Codex summarize its context so far", "always", turns.compact
    ),
)
_BY_NAME = {command.name: command for command in COMMANDS}
_ALIASES = {
    "/codex": "/codex help",
    "/help": "/codex help",
    "/codex review": "/review",
    "/codex effort": "/effort",
    "/codex plan": "/plan",
}


def find(text: str) -> tuple[Command, str] | None:
    """Give the command that a text starts with, and what was typed after it."""
    name, rest = _name_in(text)
    command = _BY_NAME.get(_ALIASES.get(name, name))
    return (command, rest) if command else None


def unknown(text: str) -> RefusedError:
    name, _ = _name_in(text)
    spellings = [name, f"/codex {name[1:]}"]
    similar = [
        match for s in spellings for match in difflib.get_close_matches(s, _BY_NAME, 1, 0.85)
    ]
    hint = f"Did you mean {similar[0]}? " if similar else ""
    return RefusedError(
        Reason.UNKNOWN_COMMAND,
        f"There is no command {name}, and nothing was sent to the model. {hint}"
        "See /codex help, or put it in backticks to send it as text.",
    )


def _name_in(text: str) -> tuple[str, str]:
    length = 2 if text.split(maxsplit=1)[0].lower() == "/codex" else 1
    words = text.split(maxsplit=length)
    return " ".join(words[:length]).lower()[:60], "".join(words[length:])
