"""Editing `gateway.phone` in the configuration. The rest of the file keeps its text."""

from pathlib import Path

import msgspec

from pilothouse.config import load, schema, syntax
from pilothouse.config.validate import escaped
from pilothouse.errors import Reason, RefusedError


def require_editable(path: Path) -> None:
    if path.name == "openclaw.json":
        raise RefusedError(
            Reason.BAD_PARAMS,
            f"OpenClaw would reject this setting in {path}. Start the gateway with a copy of it.",
        )


def save(path: Path, phone: schema.Phone) -> None:
    """An empty section is removed."""
    given = {k: escaped(v) for k, v in msgspec.to_builtins(phone).items() if v}
    try:
        before = load.read(path)
        load.interpret(path, before)  # What is wrong with it now is not for us to write over.
        document = syntax.parse(before)
        gateway = document.get("gateway") or {}
        others = {key: value for key, value in gateway.items() if key != "phone"}
        document["gateway"] = others | ({"phone": given} if given else {})
        if document["gateway"] != gateway:
            load.save(path, syntax.rewritten(before, document))
    except load.ConfigError as error:
        raise RefusedError(Reason.STORAGE_FAILED, str(error)) from None
    except OSError as error:
        raise RefusedError(
            Reason.STORAGE_FAILED, f"Cannot write {path} ({error.strerror}). Make it writable."
        ) from None
