"""The rules for the list of further Codex homes."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol, TypeVar

from pilothouse.config.openclaw import CODEX
from pilothouse.config.schema import Config, Home
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.catalog import DEFAULT_HOME_ID

KEY = f"{CODEX}.homes"
MAX_HOMES = 16
MAX_ID_LENGTH = 16

_ID = re.compile(rf"[a-z0-9][a-z0-9_-]{{0,{MAX_ID_LENGTH - 1}}}")
_RESERVED_IDS = (DEFAULT_HOME_ID, "user", "agent")  # `--home` gives these their own meaning.
_MAX_LABEL_LENGTH = 64


class _HasId(Protocol):
    @property
    def id(self) -> str: ...


_Named = TypeVar("_Named", bound=_HasId)


def with_default(config: Config | None, folder: Path) -> list[Home]:
    """Give every home, beginning with the default one, whose folder the environment decides."""
    return [Home(DEFAULT_HOME_ID, str(folder), "Default"), *(config.codex.homes if config else ())]


def named(known: Sequence[_Named], home_id: str) -> _Named:
    for home in known:
        if home.id == home_id.strip().lower():
            return home
    ids = ", ".join(home.id for home in known)
    raise RefusedError(
        Reason.NOT_FOUND, f"No Codex home has the id {home_id!r}. The ids are: {ids}."
    )


def missing_folder(home: Home) -> str:
    return (
        f'The folder of the Codex home "{home.id}" is missing. Put it back, correct {KEY}, or '
        f"run `pilothouse homes remove {home.id}`."
    )


def home_in(homes: Sequence[Home], folder: Path) -> Home | None:
    return next((home for home in homes if is_same_folder(home.folder, folder)), None)


def is_same_folder(one: Path, other: Path) -> bool:
    with suppress(OSError):  # A disk may ignore letter case, or be mounted twice.
        return one.samefile(other)
    return one == other


def problems(homes: Sequence[Home]) -> Iterator[str]:
    if len(homes) > MAX_HOMES:
        yield f"{KEY} has {len(homes)} homes; remove some, as the most is {MAX_HOMES}"
        return
    for number, home in enumerate(homes):
        for key, fault in faults(home, homes[:number]):
            yield f"{KEY}[{number}].{key} {fault}"


def faults(home: Home, others: Sequence[Home]) -> Iterator[tuple[str, str]]:
    """Give each key of a home that is wrong, with its fix."""
    if not _ID.fullmatch(home.id):
        letters = f"up to {MAX_ID_LENGTH} letters, digits, - and _"
        yield "id", f'must be a word such as "work": {letters}, starting with a letter or digit'
    elif home.id in _RESERVED_IDS:
        yield "id", f'cannot be "{home.id}", which is reserved; choose another'
    elif any(other.id == home.id for other in others):
        yield "id", f'is "{home.id}", which another home has; choose another'
    if not os.path.isabs(os.path.expanduser(home.path)):  # noqa: PTH111, PTH117, as that may raise.
        yield "path", "must be absolute, or start with ~/"
    elif twin := home_in(others, home.folder):
        yield "path", f'is the folder of the home "{twin.id}"; keep only one of them'
    if len(home.label or "") > _MAX_LABEL_LENGTH:
        yield "label", f"must have at most {_MAX_LABEL_LENGTH} characters"
