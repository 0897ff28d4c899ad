"""Naming one thread, on any host."""

import click

from pilothouse.client.client import Client

thread_argument = click.argument("thread")
host_option = click.option(
    "--host", metavar="ID", help="The thread's host, if not any that has it."
)


async def locate(client: Client, thread: str, host: str | None) -> tuple[str, str]:
    """Give the whole ids of a thread's host and of the thread."""
    if not host:
        return await client.find_thread(thread)
    host_id = await client.resolve_host(host)
    return host_id, await client.resolve_thread(thread, host_id=host_id)
