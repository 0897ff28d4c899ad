"""Running a command, and turning each way in which it fails into one line and a status."""

import json
import os
import sys
from typing import NoReturn

import click

from pilothouse.errors import PilothouseError, RefusedError
from pilothouse.text import one_line

_INTERRUPTED = 130


def run(command: click.Command) -> NoReturn:
    try:
        status = command.main(prog_name="pilothouse", standalone_mode=False)
        sys.stdout.flush()
        sys.exit(status)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.UsageError as error:
        hint = f" See `{error.ctx.command_path} --help`." if error.ctx else ""
        _fail(error.format_message() + hint, error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(_INTERRUPTED)
    except PilothouseError as error:
        _fail(str(error), reason=error.reason if isinstance(error, RefusedError) else None)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # For the flush at exit.
        sys.exit(1)
    except OSError as error:
        _fail(f"Cannot use {error.filename or 'a file'}: {error.strerror}. Check it, then retry.")


def _fail(message: str, status: int = 1, reason: str | None = None) -> NoReturn:
    message = one_line(message)
    if "--json" in sys.argv:
        error = {"type": "cli_error", "message": message} | ({"reason": reason} if reason else {})
        click.echo(json.dumps({"ok": False, "error": error}))
    click.echo(f"{click.style('Error:', fg='red')} {message}", err=True)
    sys.exit(status)
