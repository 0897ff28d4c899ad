"""What the commands that talk to a gateway share."""

import asyncio
import functools
import json
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias

import click
import msgspec

from pilothouse.client.client import Client

Command: TypeAlias = Callable[..., Any]


def with_client(
    timeout_ms: int = 30_000, *, timeout_option: bool = True
) -> Callable[[Callable[..., Awaitable[None]]], Command]:
    """Add the connection's options to an async command, and run it with a `Client`.

    Without `timeout_option`, the command can give `--timeout` a meaning of its own.
    """
    limit = click.option(
        "--timeout",
        type=click.IntRange(1, 86_400_000),
        default=timeout_ms,
        metavar="MS",
        help=f"How long the gateway has for each request; {timeout_ms} by default.",
    )

    def decorate(command: Callable[..., Awaitable[None]]) -> Command:
        @click.option("--url", metavar="URL", help="The gateway, if it is on another machine.")
        @click.option("--token", metavar="TOKEN", help="That gateway's token.")
        @click.option("--expect-final", is_flag=True, expose_value=False, help="Has no effect.")
        @functools.wraps(command)
        def run(
            url: str | None, token: str | None, timeout: int = timeout_ms, **arguments: object
        ) -> None:
            async def connected() -> None:
                async with Client(url, token, timeout=timeout / 1000) as client:
                    await command(client, **arguments)

            asyncio.run(connected())

        return limit(run) if timeout_option else run

    return decorate


def print_json(value: object, indent: int | None = 2) -> None:
    # All in ASCII, so that no character in it is one that a terminal obeys.
    click.echo(json.dumps(msgspec.to_builtins(value), indent=indent).replace("\x7f", "\\u007f"))


def print_done(words: str, as_json: bool) -> None:
    if as_json:
        print_json({"ok": True})
    else:
        click.echo(words)
