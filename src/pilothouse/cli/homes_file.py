"""Editing the configuration's list of homes. The rest of the file keeps its text."""

import os
import re
import shlex
from pathlib import Path

from pilothouse.agents.codex.appserver.endpoint import Endpoint
from pilothouse.config import homes, load, syntax
from pilothouse.config.schema import Home
from pilothouse.config.validate import escaped
from pilothouse.errors import PilothouseError
from pilothouse.protocol.catalog import DEFAULT_HOME_ID
from pilothouse.state import StateFolder, require_utf8

_STEPS = homes.KEY.split(".")
_SIGNS_OF_A_HOME = ("auth.json", "config.toml", "sessions", "state_*.sqlite")


class HomesFile:
    def __init__(self, path: Path | None) -> None:
        self._state = StateFolder.default()
        self.path = (path or self._state.config).expanduser().absolute()
        config = load.load(self.path)
        default = Endpoint.for_supervision(config.codex.app_server, self._state, ()).home
        self.homes = homes.with_default(config, default)
        self._further = config.codex.homes

    def add(self, typed: str, home_id: str | None, label: str | None) -> Home:
        if self.path.name == "openclaw.json":
            raise PilothouseError(
                f"OpenClaw would reject a list of homes in {self.path}. "
                f"Copy that file to {self._state.config}, and use the copy."
            )
        if len(self._further) >= homes.MAX_HOMES:
            raise PilothouseError(f"No more than {homes.MAX_HOMES} homes can be added. Remove one.")
        if not typed.strip():
            raise PilothouseError("PATH is empty. Give the folder that you use as CODEX_HOME.")
        path = Path(os.path.expanduser(typed)).absolute()  # noqa: PTH111, as that may raise.
        if ".." in path.parts:  # Any other path stays as typed, since a link in it may be moved.
            path = Path(os.path.realpath(path))
        chosen_id = _id_for(path) if home_id is None else home_id.strip()
        home = Home(chosen_id, str(path), (label or "").strip() or None)
        self._require_new_home(home.folder)
        for key, fault in homes.faults(home, self._further):
            raise PilothouseError(f"The home's {key} {fault}. Give it with --{key}.")
        entry = {"id": home.id, "path": _from_tilde(path), "label": home.label}
        written = {key: escaped(value) for key, value in entry.items() if value}
        text = syntax.with_item(load.read(self.path), _STEPS, written)
        if load.interpret(self.path, text).codex.homes[-1].folder != home.folder:
            raise PilothouseError(
                f"The configuration cannot hold the name {str(path)!r}. Rename it."
            )
        self._state.create()
        load.save(self.path, text)
        return home

    def removable(self, home_id: str) -> Home:
        if home_id.strip().lower() == DEFAULT_HOME_ID:
            raise PilothouseError(
                "The default Codex home cannot be removed. CODEX_HOME chooses it."
            )
        return homes.named(self.homes, home_id)

    def remove(self, home_id: str) -> None:
        position = self._further.index(self.removable(home_id))
        load.save(self.path, syntax.without(load.read(self.path), (*_STEPS, position)))

    def _require_new_home(self, folder: Path) -> None:
        require_utf8(folder, "That folder")
        log_in = f"CODEX_HOME={shlex.quote(str(folder))} codex login"
        if not folder.is_dir():
            if os.path.lexists(folder):
                raise PilothouseError(f"{folder} is not a folder. Give the Codex home's folder.")
            make = f"mkdir -p {shlex.quote(str(folder))} && {log_in}"
            raise PilothouseError(
                f"{folder} does not exist. To make a new Codex home there: {make}"
            )
        if homes.is_same_folder(folder, self._state.agent_codex_home):
            raise PilothouseError(f"{folder} is Pilothouse's own Codex home. Add one of your own.")
        if twin := homes.home_in(self.homes, folder):
            if twin.id != DEFAULT_HOME_ID:
                raise PilothouseError(f'{folder} is already added, as "{twin.id}".')
            fix = "If only this shell's CODEX_HOME makes it so, unset that and try again."
            raise PilothouseError(
                f"{folder} is the default Codex home, which needs no adding. "
                + fix * ("CODEX_HOME" in os.environ)
            )
        if not _is_codex_home(folder):
            inner = folder / ".codex"
            fix = f"Did you mean {inner}?" if _is_codex_home(inner) else f"To make it one: {log_in}"
            raise PilothouseError(
                f"{folder} is not a Codex home: it has no login, settings or sessions. {fix}"
            )


def _is_codex_home(folder: Path) -> bool:
    return any(any(folder.glob(sign)) for sign in _SIGNS_OF_A_HOME)


def _id_for(folder: Path) -> str:
    """Both `~/.codex-work` and `~/work/.codex` give `work`."""
    for name in (folder.name, folder.parent.name):
        if words := [w for w in re.findall(r"[^\W_]+", name.lower()) if w not in ("codex", "home")]:
            return "-".join(words)[: homes.MAX_ID_LENGTH].rstrip("-")
    return "codex"


def _from_tilde(path: Path) -> str:
    """So written, the file serves on a machine where the user has another name."""
    own = Path.home()
    return f"~/{path.relative_to(own)}" if own in path.parents else str(path)
