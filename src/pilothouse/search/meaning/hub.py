"""The default model, and fetching it. Nothing else in this search uses the network."""

import os
from pathlib import Path

from pilothouse.config.schema import Config
from pilothouse.errors import PilothouseError
from pilothouse.state import StateFolder

NAME = "Xenova/all-MiniLM-L6-v2"
MEGABYTES = 24
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")


def folder_in_use(config: Config, state: StateFolder) -> Path:
    named = config.codex.session_catalog.meaning_model
    return config.path.parent / os.path.expanduser(named) if named else state.model  # noqa: PTH111


def address() -> str:
    return f"{os.environ.get('HF_ENDPOINT', 'https://huggingface.co').rstrip('/')}/{NAME}"


def download(folder: Path) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    from huggingface_hub import hf_hub_download

    try:
        for file in _FILES:
            hf_hub_download(NAME, file, revision=_REVISION, local_dir=folder, token=False)
    except Exception as error:  # It passes on those of its HTTP libraries.
        raise PilothouseError(
            f"Cannot download {address()} ({str(error).partition(chr(10))[0]}). "
            "Try again, or fetch it elsewhere and name its folder with --model."
        ) from error
