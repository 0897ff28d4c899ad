"""Running the user's `git`."""

import asyncio
import os
import re
import shutil
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE
from typing import BinaryIO, NamedTuple

from pilothouse.errors import Reason, RefusedError
from pilothouse.tasks import wait_for
from pilothouse.text import one_line

SECONDS = 300
PATHS_FROM_INPUT = "--pathspec-from-file=-", "--pathspec-file-nul"  # A command line is too short.
_KEPT_OF_A_LOG = 1 << 16
_LONGEST_CAUSE = 800
# Any other could point Git at another repository, as those that a hook inherits do.
_USERS_VARIABLES = (
    *("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_SSH", "GIT_ASKPASS"),
    *("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"),
)
_ALWAYS = {
    "LANGUAGE": "en",  # Only Git's words tell its failures apart.
    "GIT_TERMINAL_PROMPT": "0",
}
_versions: dict[str, tuple[int, ...]] = {}


class GitError(RefusedError):
    def __init__(self, message: str) -> None:
        super().__init__(Reason.GIT_FAILED, message)


class Result(NamedTuple):
    status: int
    out: bytes
    err: bytes

    @property
    def text(self) -> str:
        return os.fsdecode(self.out).removesuffix("\n")

    @property
    def fields(self) -> list[bytes]:
        """Give the output of a command that was run with `-z`."""
        return self.out.split(b"\0")[:-1]

    @property
    def cause(self) -> str:
        """Git's own words name the cause and often the fix, after any progress it reported."""
        return one_line(self.err.decode(errors="replace"))[-_LONGEST_CAUSE:]


async def run(
    folder: Path,
    arguments: Sequence[str | bytes],
    *,
    settings: Mapping[str, str],
    variables: Mapping[str, str],
    stdin: bytes | BinaryIO = b"",
    check: bool = True,
    most_bytes: int | None = None,
    is_log: bool = False,
) -> Result:
    """`settings` override all configuration. A caller that must not be cut short shields this.

    Output past `most_bytes` is a failure. Of output that `is_log`, and of errors, the end is kept.
    """
    try:
        process = await asyncio.create_subprocess_exec(
            _program(),
            *arguments,
            cwd=folder,
            env={**_environment(settings), **variables},
            stdin=PIPE if isinstance(stdin, bytes) else stdin,
            stdout=PIPE,
            stderr=PIPE,
            start_new_session=True,  # Ctrl-C at our terminal must not stop it half way.
        )
    except (OSError, ValueError) as error:
        raise GitError(f"Git could not be run in {folder}: {error}.") from error
    try:
        out, err = await wait_for(_output(process, stdin, most_bytes, is_log), SECONDS)
    except TimeoutError:
        raise GitError(f"Git did not finish in {SECONDS} seconds. Try again.") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGTERM)  # It removes its locks, and its hooks end.
    result = Result(process.returncode or 0, out, err)
    if check and result.status:
        raise GitError(f"Git failed: {result.cause}")
    return result


async def require_version(major: int, minor: int, what: str) -> None:
    """One that is too old is asked again, so that an upgrade needs no restart."""
    if _versions.get(program := _program(), ()) < (major, minor):
        said = await run(Path(program).parent, ["version"], settings={}, variables={})
        _versions[program] = tuple(map(int, re.findall(r"\d+", said.text)[:2]))
    if _versions[program] < (major, minor):
        raise GitError(f"{what} needs Git {major}.{minor} or later. Upgrade Git.")


def joined(paths: Sequence[bytes]) -> bytes:
    """Give the input of a command that is run with `-z`."""
    return b"".join(path + b"\0" for path in paths)


def shown(path: bytes) -> str:
    """A file's name may be any bytes, and the wire has only text."""
    return path.decode(errors="backslashreplace")


async def _output(
    process: asyncio.subprocess.Process,
    stdin: bytes | BinaryIO,
    most_bytes: int | None,
    is_log: bool,
) -> tuple[bytes, bytes]:
    assert process.stdout, "It has a pipe."
    assert process.stderr, "It has a pipe."
    if process.stdin and isinstance(stdin, bytes):
        process.stdin.write(stdin)
        process.stdin.close()  # What was written is sent first.
    reading = _end_of(process.stdout) if is_log else _all_of(process.stdout, most_bytes)
    out, err = await asyncio.gather(reading, _end_of(process.stderr))
    await process.wait()
    return out, err


async def _all_of(stream: asyncio.StreamReader, most_bytes: int | None) -> bytes:
    if most_bytes is None:
        return await stream.read()
    try:
        await stream.readexactly(most_bytes + 1)
    except asyncio.IncompleteReadError as ended:
        return ended.partial
    raise GitError("The repository has more files than Pilothouse can list.")


async def _end_of(stream: asyncio.StreamReader) -> bytes:
    end = b""
    while chunk := await stream.read(_KEPT_OF_A_LOG):
        end = (end + chunk)[-_KEPT_OF_A_LOG:]
    return end


def _program() -> str:
    if program := shutil.which("git", path=_search_path()):
        return program
    raise GitError("That needs Git, which is not on PATH. Install it.")


def _search_path() -> str:
    """A relative entry would find programs in the folder that Git works in."""
    return os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))


def _environment(settings: Mapping[str, str]) -> dict[str, str]:
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_USERS_VARIABLES)
    }
    for number, (key, value) in enumerate(settings.items()):  # `-c` cannot take every name.
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env | _ALWAYS | {"GIT_CONFIG_COUNT": str(len(settings)), "PATH": _search_path()}
