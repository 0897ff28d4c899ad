"""What `@` and `$` can stand for in a chat's folder."""

from pathlib import PureWindowsPath

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.protocol.chat import Completion
from pilothouse.text import fold, one_line

_MOST = 20
_LONGEST_DETAIL = 200


async def files(codex: Codex, cwd: str, typed: str) -> list[Completion]:
    """Codex reads a plain path, as its own terminal writes it."""
    paths = [path for path in await codex.find_files(cwd, typed) if not _is_gits(path)]
    return [Completion(f'"{path}"' if " " in path else path, path) for path in paths[:_MOST]]


async def skills(codex: Codex, cwd: str, typed: str) -> list[Completion]:
    needle = fold(typed)
    found = [s for s in await codex.list_skills(cwd) if s.enabled and needle in fold(s.name)]
    found.sort(key=lambda skill: not fold(skill.name).startswith(needle))
    return [
        Completion(f"${skill.name}", skill.name, one_line(skill.description)[:_LONGEST_DETAIL])
        for skill in found[:_MOST]
    ]


def _is_gits(path: str) -> bool:
    return ".git" in PureWindowsPath(path).parts
