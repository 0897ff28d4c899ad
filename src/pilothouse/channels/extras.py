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
        "telegram": document.channels.telegram.bot_token,
    }
    pip = f"{shlex.quote(sys.executable)} -m pip"
    return [
        f"The {extra} extra is missing. Run `{pip} install 'pilothouse[{extra}]'`, then restart."
        for extra in _MODULES
        if wanted[extra] and not is_installed(extra)
    ]
