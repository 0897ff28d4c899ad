"""`pilothouse codex`: the catalog."""

import click

from pilothouse.cli.arguments.options import example
from pilothouse.cli.codex import acting, exporting, finding, showing, steering


@click.group(
    commands=[
        finding.sessions,
        finding.find,
        finding.why,
        showing.show,
        exporting.export,
        acting.continue_,
        acting.discard,
        acting.archive,
        acting.unarchive,
        acting.watch,
        steering.steer,
        steering.interrupt,
    ],
    epilog=example("pilothouse codex sessions", "pilothouse codex show 5e1f09ac"),
)
def codex() -> None:
    """Find, read, branch and archive Codex threads.

    THREAD is a thread's id, or any unique start or end of it.
    """
