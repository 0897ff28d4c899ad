"""What a node's owner agrees to share, kept in its configuration. The rest keeps its text."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import click

from pilothouse.agents.claude import plugin
from pilothouse.cli.terminal.keyboard import at_terminal
from pilothouse.cli.terminal.style import aside, program
from pilothouse.config import load, syntax
from pilothouse.config.openclaw import CODEX
from pilothouse.config.schema import Config
from pilothouse.errors import PilothouseError
from pilothouse.state import StateFolder
from pilothouse.text import revealed


class Choice(NamedTuple):
    flag: str
    key: str
    what: str
    consequence: str


TITLES = Choice(
    "titles",
    f"{CODEX}.sessionCatalog.promptTitles",
    "titles made from prompts",
    "Most sessions have no name. The gateway can list them by the start of their first prompt.",
)
SEARCH = Choice(
    "search",
    f"{CODEX}.sessionCatalog.contentSearch",
    "search of its contents",
    "The gateway can search this machine's prompts, replies, commands and output. The index stays "
    "here. It can then read archived sessions and those of `codex exec` too.",
)
CLAUDE = Choice(
    "claude",
    "claude.enabled",
    "the sessions of Claude Code",
    "The gateway can list and read them as it does Codex's. Their files are never changed.",
)

Answers: TypeAlias = Mapping[Choice, bool | None]


def on_start(state: StateFolder, config: Config, flags: Answers, *, joins: bool) -> None:
    """Fill in only what the file leaves open, so that an old command line undoes no later edit."""
    answers = {}
    for choice, answer in flags.items():
        if choice.key not in config.given:
            answers[choice] = answer
        elif answer not in (None, _is_shared(config, choice)):
            setting = choice.key.removeprefix(f"{CODEX}.")
            aside(
                f"The configuration already sets {setting}, so that stays. "
                f"To change it: {program()} node share --{'' if answer else 'no-'}{choice.flag}"
            )
    _save(state, config, _completed(config, answers) if joins else answers)


def change(state: StateFolder, config: Config, flags: Answers) -> None:
    """Set what the flags say or, with none, ask about what the file leaves open."""
    if all(answer is None for answer in flags.values()):
        flags = _completed(config, {c: None for c in flags if c.key not in config.given})
    config = _save(state, config, flags)
    for choice in (
        c for c in (TITLES, SEARCH, CLAUDE) if c.key in config.given or _fits(config, c)
    ):
        verb = "shares" if _is_shared(config, choice) else "does not share"
        click.echo(f"This machine {verb} {choice.what}.")


def _completed(config: Config, answers: Answers) -> Answers:
    unanswered = [
        choice for choice, answer in answers.items() if answer is None and _fits(config, choice)
    ]
    if not unanswered or _is_openclaws(config):
        return answers
    if not at_terminal():
        what = " or ".join(choice.what for choice in unanswered)
        flags = " ".join(f"--{choice.flag}" for choice in unanswered)
        aside(f"This machine does not share {what}. To allow that: {program()} node share {flags}")
        return answers
    return {**answers, **{choice: _ask(choice) for choice in unanswered}}


def _ask(choice: Choice) -> bool:
    click.echo(choice.consequence, err=True)
    return click.confirm(f"Should this machine share {choice.what}?", err=True)


def _save(state: StateFolder, config: Config, answers: Answers) -> Config:
    if not (given := {choice: each for choice, each in answers.items() if each is not None}):
        return config
    if _is_openclaws(config):
        raise PilothouseError(
            f"OpenClaw would reject these settings in {config.path}. "
            f"Copy that file to {state.config}, and use the copy."
        )
    text = load.read(config.path)
    for choice, answer in given.items():
        text = syntax.with_key(text, choice.key.split("."), answer)
    changed = load.interpret(config.path, text)
    state.create()
    load.save(config.path, text)
    aside(revealed(f"Saved in {config.path}."))
    return changed


def _is_shared(config: Config, choice: Choice) -> bool:
    catalog = config.codex.session_catalog
    shared = {
        TITLES: catalog.prompt_titles,
        SEARCH: catalog.content_search,
        CLAUDE: plugin.is_on(config, is_node=True),
    }
    return bool(shared[choice])


def _fits(config: Config, choice: Choice) -> bool:
    return choice is not CLAUDE or plugin.has_sessions(config)


def _is_openclaws(config: Config) -> bool:
    return config.path.name == "openclaw.json"
