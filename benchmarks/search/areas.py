"""The two search areas. They have corpora of their own, and run with no network."""

import asyncio
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.figures import begin_table, progress, report
from benchmarks.search import (
    claude_files,
    claude_reading,
    corpus,
    engines,
    legacy_export,
    peers,
    rollouts,
    side_effects,
    tenfold,
)
from interop.isolation import keep_only_loopback
from pilothouse.demo.model import ScriptedModel

SEARCH, TENFOLD = NAMES = "search", "search-tenfold"
FORMATS = (*rollouts.FORMATS, claude_files.FORMAT)


def run(areas: Sequence[str], sizes: Sequence[int], formats: Sequence[str], keep: Path | None):
    if SEARCH in areas and (missing := engines.missing_peers()):
        raise SystemExit("\n".join(missing))
    try:
        keep_only_loopback()
    except OSError as error:
        raise SystemExit(f"The search areas need a network namespace: {error}.") from None
    with ScriptedModel() as model, tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        measuring = _Run(Path(scratch), (keep or Path(scratch)).resolve(), model.url)
        for threads in sizes:
            if SEARCH in areas:
                asyncio.run(measuring.search(threads, formats))
            if TENFOLD in areas:
                asyncio.run(measuring.tenfold(threads, formats))


class _Run:
    def __init__(self, scratch: Path, corpora: Path, model_url: str) -> None:
        self._scratch, self._corpora, self._model_url = scratch, corpora, model_url

    async def search(self, threads: int, formats: Sequence[str]) -> None:
        last_of_codex = None
        for history_mode in formats:
            home = self._corpus(history_mode, threads)
            size = f"{threads:,} {history_mode} threads, {home.size / 1e6:.0f} MB"
            begin_table(f"Beside agentsview {engines.AGENTSVIEW_VERSION}, on {size}")
            await report(peers.measure(home, self._new_folder()))
            if home.is_claudes:
                await report(claude_reading.measure(self._new_folder(), self._model_url))
            else:
                last_of_codex = home, size
        if last_of_codex:
            home, size = last_of_codex
            begin_table(f"The gateway's other work, on {size}")
            await report(side_effects.measure(home, self._new_folder(), self._model_url))
            await report(legacy_export.measure(self._new_folder(), self._model_url))

    async def tenfold(self, threads: int, formats: Sequence[str]) -> None:
        sizes = threads, tenfold.FACTOR * threads
        for history_mode in formats:
            small, large = (self._corpus(history_mode, size) for size in sizes)
            begin_table(f"From {sizes[0]:,} to {sizes[1]:,} {history_mode} threads")
            await report(tenfold.measure(small, large, self._new_folder()))

    def _corpus(self, history_mode: str, threads: int) -> corpus.Corpus:
        progress(f"Preparing {threads:,} {history_mode} threads")
        return corpus.obtain(self._corpora, self._model_url, history_mode, threads)

    def _new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))
