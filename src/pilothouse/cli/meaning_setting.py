"""Editing the configuration's keys for search by meaning. The rest of the file keeps its text."""

from pathlib import Path

from pilothouse.config import load, openclaw, syntax
from pilothouse.config.schema import Config
from pilothouse.config.validate import escaped
from pilothouse.errors import PilothouseError
from pilothouse.state import StateFolder

_SWITCH = f"{openclaw.CODEX}.sessionCatalog.meaning"
_MODEL = f"{openclaw.CODEX}.sessionCatalog.meaningModel"


class MeaningSetting:
    def __init__(self, path: Path | None) -> None:
        self._state = StateFolder.default()
        self._path = (path or self._state.config).expanduser().absolute()
        self.config = load.load(self._path)

    def turned_on(self, model: Path | None) -> Config:
        """Give the configuration as `turn_on` would leave it."""
        return load.interpret(self._path, self._text_when_on(model))

    def turn_on(self, model: Path | None) -> None:
        self._state.create()
        load.save(self._path, self._text_when_on(model))

    def turn_off(self) -> None:
        text = before = load.read(self._path)
        for key in self.config.given & {_SWITCH, _MODEL}:
            text = syntax.without(text, key.split("."))
        if text != before:
            load.save(self._path, text)

    def _text_when_on(self, model: Path | None) -> str:
        if self._path.name == "openclaw.json":
            raise PilothouseError(
                f"OpenClaw would reject this setting in {self._path}. "
                f"Copy that file to {self._state.config}, and use the copy."
            )
        text = load.read(self._path)
        load.interpret(self._path, text)  # It may have been edited while we asked.
        if model:
            text = syntax.with_key(text, _MODEL.split("."), escaped(str(model)))
        return syntax.with_key(text, _SWITCH.split("."), True)
