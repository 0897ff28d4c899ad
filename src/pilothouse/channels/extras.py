"""The channels' libraries are extras, which may not be installed."""

import shlex
import sys
from importlib.util import find_spec

from pilothouse.config.schema import Config

_MODULES = {"notifications": "apprise", "telegram": "telegram"}


def is_installed(extra: str) -> bool:
    return find_spec(_MODULES[extra]) is not None


def missing(config: Config) -> list[str]:
    """Say how to install each extra that the configuration needs, and that is not there."""
    document = config.document
    wanted = {
        "notifications": document.notifications.urls,
        "telegram": document.channels.telegram.token_in_use,
    }
    needed = [extra for extra in _MODULES if wanted[extra]]
    return [
        f"The {extra} extra is missing. Run `{_command(needed)}`, then restart."
        for extra in needed
        if not is_installed(extra)
    ]


def _command(extras: list[str]) -> str:
    package = f"pilothouse[{','.join(extras)}]"
    if find_spec("pip"):
        return f"{shlex.quote(sys.executable)} -m pip install '{package}'"
    return f"uv tool install '{package} @ git+URL'"
