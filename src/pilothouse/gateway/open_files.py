"""Each node and client takes an open file, and macOS starts a process with room for only 256."""

import sys
from contextlib import suppress

_WANTED = 8192  # Under the 10,240 that macOS allows, whatever it gives as the hard limit.


def raise_limit() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _WANTED if hard == resource.RLIM_INFINITY else min(_WANTED, hard)
        if soft != resource.RLIM_INFINITY and soft < wanted:
            with suppress(OSError, ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
