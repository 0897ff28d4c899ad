"""How a project gets an id that is the same on every machine, and tells nothing of its remote."""

import hashlib
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import PureWindowsPath

from pilothouse.protocol.catalog import Project
from pilothouse.protocol.overview import ProjectUse
from pilothouse.text import fold, one_line

_LONGEST_LABEL = 100
_URL = re.compile(
    r"(?!file:)[a-z+]+://(?:[^/]*@)?(?P<host>[^/@]+?)(?::\d*)?/(?P<path>[^?#]+).*", re.IGNORECASE
)
_LIKE_SCP = re.compile(r"(?:[^/]*@)?(?P<host>[^/:@]{2,}):(?!//)(?P<path>.+)")


@lru_cache(maxsize=4096)
def of_remote(url: str) -> Project | None:
    """Leave out the scheme, the login and the port, in which clones differ. A path gives None."""
    remote = _URL.fullmatch(url.strip()) or _LIKE_SCP.fullmatch(url.strip())
    if not remote or not (path := remote["path"].strip("/").removesuffix(".git").rstrip("/")):
        return None
    return _project(f"remote {remote['host']}/{path}".lower(), path.rpartition("/")[2])


def of_history(first_commit: str, folder: str) -> Project:
    return _project(f"commit {first_commit}", of_folder(folder).label)


@lru_cache(maxsize=4096)
def of_folder(folder: str | None) -> Project:
    # A Windows path splits at both kinds of slash.
    return _project(f"folder {folder}", PureWindowsPath(folder or "").name or folder or "No folder")


def totals(uses: Iterable[ProjectUse], search: str = "") -> list[ProjectUse]:
    """Add up the uses of each project, last used first, and keep the projects that match."""
    needle, found, matching = fold(one_line(search)), dict[str, ProjectUse](), set[str]()
    for use in sorted(uses, key=lambda use: use.active_at, reverse=True):
        total = found.setdefault(
            use.id, ProjectUse(use.id, use.label, 0, use.active_at, use.folder)
        )
        total.sessions += use.sessions
        if not needle or needle == use.id or needle in fold(f"{use.label}\n{use.folder}"):
            matching.add(use.id)
    return [total for total in found.values() if total.id in matching]


def one_use(project: Project, at_ms: int, folder: str | None) -> ProjectUse:
    return ProjectUse(project.id, project.label, 1, at_ms, folder or "")


def _project(identity: str, label: str) -> Project:
    digest = hashlib.sha256(identity.encode(errors="replace")).hexdigest()
    return Project(digest[:16], one_line(label)[:_LONGEST_LABEL])
