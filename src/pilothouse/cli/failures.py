"""Running a command, and turning each way in which it fails into one line and a status."""

import io
import json
import os
import sys
from typing import NoReturn

import click

from pilothouse import exits
from pilothouse.errors import ConnectionFailedError, PilothouseError, Reason, RefusedError
from pilothouse.text import one_line

_FAULTS = (Reason.INTERNAL_ERROR, Reason.STORAGE_FAILED, Reason.TURN_FAILED)


def status_for(reason: str) -> int:
    """The wire tells of a fault as it does of a refusal, but a script must not take it for one."""
    if reason == Reason.NOT_FOUND:
        return exits.NOT_FOUND
    return exits.FAILED if reason in _FAULTS else exits.REFUSED


def run(command: click.Command) -> NoReturn:
    is_under_launchd = os.environ.pop(exits.UNDER_LAUNCHD, None)  # What we start is not.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # As Python sets standard error.
    status = _status_of(command)
    sys.exit(exits.for_launchd(status) if is_under_launchd else status)


def _status_of(command: click.Command) -> int:
    try:
        status: int | None = command.main(prog_name="pilothouse", standalone_mode=False)
        sys.stdout.flush()
        return status or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.UsageError as error:
        hint = f" See `{error.ctx.command_path} --help`." if error.ctx else ""
        return _fail(error.format_message() + hint, error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        return exits.INTERRUPTED
    except RefusedError as error:
        return _refused(error)
    except ConnectionFailedError as error:
        return _fail(str(error), exits.NO_GATEWAY)
    except PilothouseError as error:
        from pilothouse.config.load import ConfigError

        status = exits.REFUSED_FOR_GOOD if isinstance(error, ConfigError) else exits.FAILED
        return _fail(str(error), status)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # For the flush at exit.
        return exits.FAILED
    except OSError as error:
        return _fail(
            f"Cannot use {error.filename or 'a file'}: {error.strerror}. Check it, then retry."
        )


def _refused(error: RefusedError) -> int:
    message = str(error)
    if error.reason == Reason.AMBIGUOUS_ID and (homes := error.details.get("homes")):
        choices = " or ".join(f"--home {home}" for home in homes)
        message = f"More than one Codex home has that session. Add {choices}."
    return _fail(message, status_for(error.reason), error.reason)


def _fail(message: str, status: int = exits.FAILED, reason: str | None = None) -> int:
    message = one_line(message)
    if "--json" in sys.argv:
        error = {"type": "cli_error", "message": message} | ({"reason": reason} if reason else {})
        click.echo(json.dumps({"ok": False, "error": error}))
    click.echo(f"{click.style('Error:', fg='red')} {message}", err=True)
    return status
