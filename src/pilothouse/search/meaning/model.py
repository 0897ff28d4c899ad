"""A sentence-embedding model in ONNX, which turns a text into a vector."""

import os
from pathlib import Path

from pilothouse.errors import PilothouseError

_LARGEST_BYTE = 127
_TOKENIZER = "tokenizer.json"
_NETWORKS = ("model.onnx", "onnx/model.onnx", "onnx/model_quantized.onnx")
_MOST_TOKENS = 128
_MOST_CHARACTERS = 2000


class ModelError(PilothouseError):
    pass


class Model:
    """It raises `ModelError` for any failure. The libraries' own errors share no narrower class."""

    def __init__(self, folder: Path) -> None:
        network = _network(folder)
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Else it reports its use, from its import on.
        try:
            import onnxruntime
            from tokenizers import Tokenizer, Truncation

            stat = network.stat()
            self.identity = f"{network} {stat.st_size} {stat.st_mtime_ns}"
            """Vectors can be compared only if this is the same."""
            self._tokenizer = Tokenizer.from_file(folder / _TOKENIZER).compile()
            self._truncation = Truncation(_MOST_TOKENS)
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads, options.log_severity_level = 1, 4
            self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise ModelError(f"The model in {folder} cannot be loaded: {error}") from error

    def embed(self, text: str) -> bytes:
        """Give the mean of the vectors of the text's first tokens, a signed byte a dimension."""
        import numpy as np

        start = text[:_MOST_CHARACTERS].encode(errors="replace").decode()
        try:
            tokens = self._tokenizer.encode(start, padding=None, truncation=self._truncation)
            known = {
                "input_ids": tokens.ids,
                "attention_mask": tokens.attention_mask,
                "token_type_ids": tokens.type_ids,
            }
            names = (each.name for each in self._session.get_inputs())
            inputs = {name: np.array([known[name]], np.int64) for name in names}
            mean = np.atleast_2d(self._session.run(None, inputs)[0][0]).mean(axis=0)
            return bytes(np.rint(mean * _LARGEST_BYTE / np.abs(mean).max()).astype(np.int8))
        except Exception as error:  # Its words might quote the text.
            raise ModelError(f"The model gives no vector ({type(error).__name__}).") from error


def _network(folder: Path) -> Path:
    found = [folder / name for name in _NETWORKS if os.path.isfile(folder / name)]  # noqa: PTH113
    if not (found and (folder / _TOKENIZER).is_file()):
        raise ModelError(f"{folder} has no model. It needs {_TOKENIZER} and {_NETWORKS[0]}.")
    return found[0]
