"""Reading the configuration file."""

import os
from pathlib import Path

from pilothouse.config import openclaw, syntax
from pilothouse.config.schema import Config
from pilothouse.config.validate import Validator
from pilothouse.errors import PilothouseError

MAX_FILE_BYTES = 256 * 1024
_MOST_PROBLEMS_SHOWN = 10


class ConfigError(PilothouseError):
    pass


def load(path: Path) -> Config:
    return interpret(path, read(path))


def read(path: Path) -> str:
    """Give the file's text. A missing file reads as an empty one."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise ConfigError(f"{path} is over {MAX_FILE_BYTES // 1024} KiB. Is it the right file?")
        return content.decode("utf-8-sig")
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def interpret(path: Path, text: str) -> Config:
    try:
        data = syntax.parse(text)
    except ValueError as error:
        raise ConfigError(f"{path} is not valid JSON5: {error}. Correct it there.") from None
    validator = Validator(os.environ)
    document = validator.document(data)
    if validator.problems:
        raise ConfigError(f"In {path}: {'. '.join(validator.problems[:_MOST_PROBLEMS_SHOWN])}")
    return Config(
        path=path,
        document=document,
        given=frozenset(validator.given),
        ignored=tuple(validator.ignored),
        restrictions=tuple(openclaw.restrictions(data)),
    )
