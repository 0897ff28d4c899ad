"""What Codex expects to find, and warns of in every chat if it does not."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import codex_cli_bin

_MODELS = ("scripted-1", "scripted-1-mini")
_METADATA = {
    "description": "Follows a script, and calls no vendor.",
    "base_instructions": "Follow the script.",
    "visibility": "list",
    "supported_in_api": True,
    "context_window": 272_000,
    "default_reasoning_level": "medium",
    "supported_reasoning_levels": [
        {"effort": effort, "description": "The script is the same at any effort."}
        for effort in ("low", "medium", "high")
    ],
    "shell_type": "unified_exec",
    "support_verbosity": False,
    "truncation_policy": {"mode": "tokens", "limit": 10_000},
    "experimental_supported_tools": [],
}


def describe_models(home: Path) -> str:
    """Write a catalog of the scripted models, and give the setting that names it."""
    models = [
        {"slug": name, "display_name": name, "priority": rank, **_METADATA}
        for rank, name in enumerate(_MODELS)
    ]
    (catalog := home / "models.json").write_text(json.dumps({"models": models}), encoding="utf-8")
    return f"model_catalog_json = {json.dumps(str(catalog), ensure_ascii=False)}"


@contextmanager
def bubblewrap_on_path() -> Iterator[None]:
    """Codex brings its own for Linux. It comes last, so that the system's is still preferred."""
    path = os.environ.get("PATH", os.defpath)
    resources = codex_cli_bin.bundled_package_dir() / "codex-resources"
    os.environ["PATH"] = f"{path}{os.pathsep}{resources}"
    try:
        yield
    finally:
        os.environ["PATH"] = path
