"""The `pilothouse` command. It imports the server only to serve, so that the rest starts fast."""

import gc

_COLLECT_AFTER = 50_000  # New objects. At Python's 700, collecting is a fifth of starting up.


def main() -> None:
    gc.set_threshold(_COLLECT_AFTER)
    from pilothouse.cli import failures, serve

    try:
        failures.run(serve.pilothouse)
    finally:
        gc.freeze()  # Nor is there any use in collecting on the way out.
