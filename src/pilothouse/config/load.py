"""Reading and saving the configuration file."""

import codecs
import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

from pilothouse.config import openclaw, syntax
from pilothouse.config.schema import Config
from pilothouse.config.validate import Validator
from pilothouse.errors import PilothouseError
from pilothouse.state import write_atomically
from pilothouse.text import one_line, revealed

MAX_FILE_BYTES = 256 * 1024
_MOST_PROBLEMS_SHOWN = 10


class ConfigError(PilothouseError):
    pass


def load(path: Path, *, missing_ok: bool = True) -> Config:
    """A link to a file that is gone is never taken for a wish for the defaults."""
    return interpret(path, read(path, missing_ok=missing_ok and not path.is_symlink()))


def reload(config: Config) -> Config:
    """A file that has vanished, or that a failed save has emptied, does not lift its limits."""
    if not (config.given or config.ignored or config.restrictions):
        return load(config.path)
    if not (text := read(config.path, missing_ok=False)).strip():
        raise ConfigError(f"{config.path} is empty. For the defaults, write {{}} in it.")
    return interpret(config.path, text)


def read(path: Path, *, missing_ok: bool = True) -> str:
    """Give the file's text. One that may be missing then reads as empty."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise ConfigError(f"{path} is over {MAX_FILE_BYTES // 1024} KiB. Is it the right file?")
        return content.decode("utf-8-sig")
    except FileNotFoundError:
        if missing_ok:
            return ""
        what = "is a link to a file that does not exist" if path.is_symlink() else "does not exist"
        raise ConfigError(
            f"{path} {what}. Put the file there, or name another with --config."
        ) from None
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path} is not UTF-8 text (line {line}). Save it as UTF-8.") from None


def save(path: Path, text: str) -> None:
    """Replace the text at once. A symlink, a byte order mark, the mode and the owner stay."""
    path = path.resolve()
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, text.encode())
        return
    before = path.stat()
    mark = codecs.BOM_UTF8 if path.read_bytes().startswith(codecs.BOM_UTF8) else b""
    write_atomically(path, mark + text.encode(), stat.S_IMODE(before.st_mode))
    if os.name == "posix":
        with suppress(OSError):  # Only root may give a file away.
            os.chown(path, before.st_uid, before.st_gid)


def parse(path: Path, text: str) -> Any:
    try:
        return syntax.parse(text)
    except ValueError as error:
        cause = one_line(revealed(str(error)))
        raise ConfigError(f"{path} is not valid JSON5: {cause}. Correct it there.") from None


def interpret(path: Path, text: str) -> Config:
    data = parse(path, text)
    validator = Validator(os.environ)
    document = validator.document(data)
    if validator.problems:
        shown = ". ".join(validator.problems[:_MOST_PROBLEMS_SHOWN])
        raise ConfigError(f"In {path}: {one_line(revealed(shown))}")
    return Config(
        path=path,
        document=document,
        given=frozenset(validator.given),
        ignored=tuple(validator.ignored),
        restrictions=tuple(openclaw.restrictions(data)),
    )
