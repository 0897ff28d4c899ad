"""The libraries of the channels and of search by meaning are extras, which may be missing."""

import json
import re
import shlex
import sys
from importlib.metadata import PackageNotFoundError, distribution, version
from importlib.util import find_spec
from typing import NamedTuple

from pilothouse.config.schema import Config


class Library(NamedTuple):
    module: str
    distribution: str
    oldest: str


# An upgrade of Pilothouse that does not name an extra leaves its library as old as it was.
LIBRARIES = {
    "meaning": [
        Library("huggingface_hub", "huggingface-hub", "1.0"),
        Library("numpy", "numpy", "2.0"),
        Library("onnxruntime", "onnxruntime", "1.32"),
        Library("tokenizers", "tokenizers", "1.0"),
    ],
    "notifications": [Library("apprise", "apprise", "2.0")],
    "telegram": [Library("telegram", "python-telegram-bot", "22.4")],
}


def is_installed(extra: str) -> bool:
    return fault(extra) is None


def missing(config: Config) -> list[str]:
    """Say how to install each extra that the configuration needs, and that cannot be used."""
    return [
        f"The {extra} extra {lack}. Run `{command(config)}`, then restart."
        for extra in _needed(config)
        if (lack := fault(extra))
    ]


def fault(extra: str) -> str | None:
    return next(filter(None, map(_fault, LIBRARIES[extra])), None)


def command(config: Config) -> str:
    """Give the command that installs every extra that the configuration needs."""
    package = f"pilothouse[{','.join(_needed(config))}]"
    if find_spec("pip"):
        return f"{shlex.quote(sys.executable)} -m pip install '{package}'"
    return f"uv tool install {shlex.quote(package + _origin())}"


def _needed(config: Config) -> list[str]:
    document = config.document
    wanted = {
        "meaning": config.codex.session_catalog.meaning,
        "notifications": document.notifications.urls,
        "telegram": document.channels.telegram.token_in_use,
    }
    return [extra for extra in LIBRARIES if wanted[extra]]


def _fault(library: Library) -> str | None:
    try:
        found = version(library.distribution)
    except PackageNotFoundError:  # Another distribution may have a module of that name.
        return "is missing"
    if find_spec(library.module) is None:
        return "is missing"
    if _numbers(found) < _numbers(library.oldest):
        return f"needs {library.distribution} {library.oldest} or later, and has {found}"
    return None


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)]


def _origin() -> str:
    """Give the end of a requirement that names where Pilothouse was installed from."""
    match json.loads(distribution("pilothouse").read_text("direct_url.json") or "{}"):
        case {"url": url, "vcs_info": {"vcs": vcs, "requested_revision": revision}}:
            return f" @ {vcs}+{url}@{revision}"
        case {"url": url, "vcs_info": {"vcs": vcs}}:
            return f" @ {vcs}+{url}"
        case {"url": url}:
            return f" @ {url}"
    return ""
