"""Where a checkout that has not been installed again still looks for the hook's program."""

from pilothouse.agents.hook.client import main

__all__ = ["main"]
