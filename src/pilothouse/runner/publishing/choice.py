"""Which of a folder's uncommitted files are a chat's, and which a commit takes. No I/O."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from pilothouse.errors import Reason, RefusedError
from pilothouse.git.command import shown
from pilothouse.git.diffs import Edit, Edits, Version
from pilothouse.git.paths import folders_of
from pilothouse.git.status import Pending
from pilothouse.protocol.changes import FileStatus
from pilothouse.protocol.publishing import Committable


class Candidate(NamedTuple):
    file: Committable
    paths: list[bytes]
    """A rename has two."""


def candidates(
    files: Mapping[bytes, Pending],
    series: Sequence[Edits],
    now: Mapping[bytes, Version],
    renames: Mapping[str, str],
) -> Iterator[Candidate]:
    """`series` are the chat's edits, and `renames` give a file's old name by its new one."""
    by_name = {shown(path): path for path in files}
    olds = {
        by_name[new]: by_name[old]
        for new, old in renames.items()
        if new in by_name and old in by_name and not files[by_name[old]].exists
    }
    for path in sorted(files.keys() - olds.values()):
        file, old = files[path], olds.get(path)
        edits = [each[path] for each in series if path in each]
        by_chat = _outlast(file.committed, edits)
        kind: FileStatus = "modified" if file.committed or file.is_unmerged else "added"
        yield Candidate(
            Committable(
                shown(path),
                "renamed" if old else kind if file.exists else "deleted",
                shown(old) if old else None,
                by_chat=by_chat or file.is_unmerged,
                also_by_others=by_chat and not _lead_from(file.committed, edits, now.get(path)),
            ),
            [old, path] if old else [path],
        )


def chosen(among: Sequence[Candidate], names: Sequence[str] | None) -> list[Candidate]:
    """A folder stands for its files, `.` for all, and either name of a renamed file for both."""
    if names is None:
        return [each for each in among if each.file.by_chat]
    known = [
        {".", *(shown(name) for path in each.paths for name in (path, *folders_of(path)))}
        for each in among
    ]
    if unknown := set(names).difference(*known):
        raise RefusedError(
            Reason.NOT_FOUND,
            f"{min(unknown)[:200]!r} has no uncommitted changes. "
            "Paths start at the top of the repository.",
        )
    wanted = set(names)
    return [each for each, its in zip(among, known, strict=True) if not its.isdisjoint(wanted)]


def _outlast(committed: Version | None, edits: Sequence[Edit]) -> bool:
    """Say whether these edits left anything that was neither committed nor undone."""
    newest_first = list(takewhile(lambda edit: edit.new != committed, reversed(edits)))
    return bool(newest_first) and newest_first[0].new != newest_first[-1].old


def _lead_from(committed: Version | None, edits: Sequence[Edit], now: Version | None) -> bool:
    """Say whether the last of these edits, alone, made the file of what was committed."""
    for edit in reversed(edits):
        if edit.new != now:
            return False
        if (now := edit.old) == committed:
            return True
    return False
