"""The programs that a user's own commit or push runs: finding them, and running Git with them."""

import asyncio
import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from pilothouse.errors import Reason, RefusedError
from pilothouse.git import command
from pilothouse.git.repository import LFS_PROGRAM, STANDARD_LFS, Repository
from pilothouse.protocol.changes import LARGEST_FILE
from pilothouse.text import one_line

Action: TypeAlias = Literal["commit", "push"]

MOST_FILES = 1000
LONGEST_TEXT = 8000
_BYTES_SEARCHED = 256 * 1024
_DEEPEST = 4

_HOOKS = {
    "commit": (
        *("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"),
        *("post-index-change", "reference-transaction"),
    ),
    "push": ("pre-push", "reference-transaction"),
}
_SETTING = re.compile(
    r"core\.(hookspath|fsmonitor|editor|pager|alternaterefscommand)|(hook|alias|pager)\..*"
    r"|filter\..*\.(clean|smudge|process)|gpg\.(.*\.)?(program|defaultkeycommand)"
    r"|trailer\..*\.(cmd|command)|diff\.(external|.*\.(command|textconv))|merge\..*\.driver"
    r"|core\.(sshcommand|gitproxy|askpass)|credential\.(.*\.)?helper|protocol\..*"
    rf"|remote\..*\.(receivepack|uploadpack|vcs)|{LFS_PROGRAM.pattern}"
)
_DESTINATION = re.compile(r"remote\..*\.(url|pushurl|proxy)|(url|http)\..*|lfs\.(push)?url")
# What tells the common hooks what to run.
_MANAGERS = (
    *(".pre-commit-config.y*ml", "prek.toml", ".husky/*", ".husky/_/*", ".huskyrc*"),
    *("husky.config.*", "*lefthook*", ".config/lefthook*", ".lefthook*/*/*", ".overcommit.yml"),
    *(".git-hooks/*/*", "package.json", ".npmrc", ".yarnrc*", "*lint-staged*", ".lintstagedrc*"),
    *("*commitlint*", "*simple-git-hooks*", "eslint.config.*", ".eslintrc*", "prettier.config.*"),
    *(".prettierrc*", "[Mm]akefile", "GNUmakefile", "[Jj]ustfile", "tox.ini", "noxfile.py"),
    ".lfsconfig",
)
_WORD = re.compile(r"[\w./@+~-]+")
_QUOTED = re.compile(r""""([^"\n]+)"|'([^'\n]+)'""")
_ENTRY_POINT = re.compile(
    r'"(main|module|types|import|require|default)": "[^"]*"'
)  # It is no command.
_PYTHON_MODULE = re.compile(r"python.* -[mc]", re.IGNORECASE)
_MODULES = "*.py", "*.pyc", "*.so", "*/__init__.*"
_PASSWORD = re.compile(r"(?<=://)[^/@\s]+@|(?<=authorization: ).*", re.IGNORECASE)
_NOT_NEEDED = {"core.fsmonitor": "false", "gc.auto": "0", "maintenance.auto": "false"}


class Program(NamedTuple):
    name: str
    text: str
    digest: str
    """It covers the name too."""


class Inventory(NamedTuple):
    hooks: list[str]
    programs: list[Program]
    is_whole: bool


class _Setting(NamedTuple):
    is_own: bool
    key: str
    value: str


async def run_as_user(repository: Repository, *arguments: str | bytes, stdin: bytes = b"") -> None:
    """Run Git with the user's hooks, filters and signing. The caller has had those agreed to."""
    done = await command.run(
        repository.root,
        arguments,
        settings=_NOT_NEEDED,
        variables={},
        stdin=stdin,
        check=False,
        is_log=True,
    )
    if done.status:
        output = without_passwords((done.out + done.err).decode(errors="replace")).strip()
        last = one_line(output)[-300:] or "It gave no reason."
        raise RefusedError(
            Reason.GIT_FAILED,
            f"Git, or one of your hooks, refused: {last}",
            {"output": output[-LONGEST_TEXT:]},
        )


def without_passwords(text: str) -> str:
    return _PASSWORD.sub("", text)


async def inventory(
    repository: Repository, action: Action | None, secrets: Sequence[Path]
) -> Inventory:
    """List what an action may run or, with none, what any may."""
    finder = _Finder(repository, secrets)
    settings, folder = await _settings(repository.root), await _hooks_folder(repository.root)
    names = _HOOKS[action] if action else ()
    hooks = [name for name in names if os.access(folder / name, os.X_OK)]
    hooks += [
        s.value for s in settings if re.fullmatch(r"hook\..*\.event", s.key) and s.value in names
    ]
    for _, key, value in settings:
        if _names_a_program(key, value) or (action != "commit" and _DESTINATION.fullmatch(key)):
            await asyncio.to_thread(finder.add_setting, key, value)
    if hooks or not action:  # One hook may set off any other.
        await asyncio.to_thread(finder.add_hooks, folder, "")
        await asyncio.to_thread(finder.add_managers)
    others = await _submodules(repository.root, _DEEPEST)
    for other in others + (await _local_remotes(repository) if action != "commit" else []):
        place = f" in {finder.name_of(other)}"
        for is_own, key, value in await _settings(other):
            if is_own and _names_a_program(key, value):
                await asyncio.to_thread(finder.add_setting, key + place, value)
        if (theirs := await _hooks_folder(other)) != folder:
            await asyncio.to_thread(finder.add_hooks, theirs, place)
    return Inventory(hooks, finder.found, finder.is_whole)


class _Finder:
    """It follows a hook or a setting to the files of the worktree that it names."""

    def __init__(self, repository: Repository, secrets: Sequence[Path]) -> None:
        self.found: list[Program] = []
        self.is_whole = True
        self._repository = repository
        self._root = repository.root
        self._secrets = [each for each in secrets if not self._root.is_relative_to(each)]
        self._seen: set[Path] = set()

    def name_of(self, path: Path) -> str:
        name = path.relative_to(self._root) if path.is_relative_to(self._root) else path
        return command.shown(os.fsencode(name))

    def add_setting(self, key: str, value: str) -> None:
        """Nothing is cut from a command, since that could keep part of it from the operator."""
        shown = without_passwords(value) if _DESTINATION.fullmatch(key) else value
        self._add(f"The setting {without_passwords(key)}", shown, os.fsencode(f"{key}\n{value}"))
        self._follow(value, self._root)

    def add_hooks(self, folder: Path, place: str) -> None:
        paths = (Path(top, name) for top, _, names in os.walk(folder) for name in names)
        hooks = sorted(islice((path for path in paths if path.suffix != ".sample"), MOST_FILES + 1))
        self.is_whole &= len(hooks) <= MOST_FILES  # Even if some are links that lead nowhere.
        for path in hooks:
            self._add_file(path, f"The hook {path.relative_to(folder)}{place}")

    def add_managers(self) -> None:
        for pattern in _MANAGERS:
            for path in sorted(self._root.glob(pattern)):
                self._add_file(path)

    def _add_file(self, path: Path, name: str = "", *, only_follow_scripts: bool = False) -> None:
        with suppress(OSError):  # What we cannot find or read, Git cannot run.
            if path in self._seen or not path.is_file():
                return
            if len(self._seen) >= MOST_FILES:
                self.is_whole = False
                return
            self._seen.add(path)
            with path.open("rb") as file:
                start = file.read(_BYTES_SEARCHED)
                if (facts := os.fstat(file.fileno())).st_size > LARGEST_FILE:
                    content = b"%d %d" % (facts.st_size, facts.st_ctime_ns)  # No turn can set that.
                else:
                    content = start + hashlib.file_digest(file, "sha256").digest()
            text = "" if b"\0" in start else start.decode(errors="replace")
            name = name or f"The file {self.name_of(path)}"
            self._add(name, self._shown(path, text), b"%d" % os.access(path, os.X_OK) + content)
            if not only_follow_scripts or text.startswith("#!") or path.suffix == ".sh":
                self._follow(_ENTRY_POINT.sub("", text), path.parent)

    def _follow(self, text: str, beside: Path) -> None:
        words = {*_WORD.findall(text), *map("".join, _QUOTED.findall(text))}
        for word in sorted(word for word in words if not word.endswith(".md")):
            for path in self._meanings(word, beside):
                self._add_file(path, only_follow_scripts=True)
        if _PYTHON_MODULE.search(text) and self._root not in self._seen:
            self._seen.add(self._root)
            for path in sorted(p for each in _MODULES for p in self._root.glob(each)):
                why = "A hook runs Python in this folder, which may import it in place of another."
                self._add(f"The Python module {self.name_of(path)}", why, b"")

    def _meanings(self, word: str, beside: Path) -> Iterator[Path]:
        """A slash may follow a variable that stands for a folder."""
        bare, root = word.lstrip("/"), self._root
        tools = [root / "node_modules/.bin" / bare, root / ".venv/bin" / bare]
        for path in (root / word, root / bare, beside / bare, *tools):
            plain = Path(os.path.normpath(path))
            if plain.is_relative_to(root) and not plain.is_relative_to(root / ".git"):
                yield plain

    def _shown(self, path: Path, text: str) -> str:
        """A link must not show the operator what lies elsewhere."""
        real, places = path.resolve(), (self._root, self._repository.common_dir)
        is_inside = any(map(real.is_relative_to, places))
        if not is_inside or any(map(real.is_relative_to, self._secrets)):
            return f"(It is {real}.)"
        return text or "(It has no text.)"

    def _add(self, name: str, text: str, content: bytes) -> None:
        digest = hashlib.sha256(os.fsencode(name) + b"\0" + content).hexdigest()
        if len(text) > LONGEST_TEXT:
            text = f"{text[:LONGEST_TEXT]}\n(It goes on. Read the rest before you agree.)"
        name, text = (command.shown(os.fsencode(each)) for each in (name, text))
        self.found.append(Program(name, text, digest))


def _names_a_program(key: str, value: str) -> bool:
    is_lfs = key.startswith("filter.lfs.") and STANDARD_LFS.fullmatch(value)
    return bool(_SETTING.fullmatch(key)) and not is_lfs


async def _look(folder: Path, *arguments: str) -> command.Result:
    return await command.run(folder, arguments, settings=_NOT_NEEDED, variables={}, check=False)


async def _settings(folder: Path) -> list[_Setting]:
    """Give every value of each key, with includes resolved."""
    listed = await command.run(
        folder, ["config", "-z", "--list", "--show-scope"], settings={}, variables={}
    )
    return [
        _Setting(scope in (b"local", b"worktree"), *os.fsdecode(entry).partition("\n")[::2])
        for scope, entry in zip(listed.fields[::2], listed.fields[1::2], strict=True)
    ]


async def _hooks_folder(folder: Path) -> Path:
    found = (await _look(folder, "rev-parse", "--git-path", "hooks")).text
    return Path(os.path.normpath(folder / (found or os.devnull)))


async def _submodules(root: Path, depth: int) -> list[Path]:
    """Git, or a hook, looks into each with that one's own configuration."""
    listed = (await _look(root, "ls-files", "-z", "--stage")).out
    names: Iterable[bytes] = re.findall(rb"\x00160000 [^\t]*\t([^\0]*)", b"\0" + listed)
    found = []
    for folder in (root / os.fsdecode(name) for name in names):
        if os.path.lexists(folder / ".git"):
            found += [folder, *(await _submodules(folder, depth - 1) if depth else ())]
    return found


async def _local_remotes(repository: Repository) -> list[Path]:
    """A push to a folder runs that repository's hooks on this machine."""
    listed = (await repository.ask("remote", "--verbose")).text
    urls = re.findall(r"(?m)\t(?:file://)?(.*) \(push\)$", listed)
    paths = (os.path.expanduser(url + end) for url in urls for end in ("", ".git"))  # noqa: PTH111
    places = (Path(os.path.normpath(repository.root / path)) for path in paths)
    return [place for place in places if os.path.isdir(place)]  # noqa: PTH112
