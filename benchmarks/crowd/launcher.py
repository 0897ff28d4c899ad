"""Run a script as macOS would, with 256 open files, and print its number of tasks on SIGUSR1."""

import asyncio
import os
import resource
import runpy
import signal
import sys

OPEN_FILES = 256


def _print_tasks(*_: object) -> None:
    os.write(sys.stdout.fileno(), f"Tasks: {len(asyncio.all_tasks())}\n".encode())


if __name__ == "__main__":
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, hard_limit))
    signal.signal(signal.SIGUSR1, _print_tasks)
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
