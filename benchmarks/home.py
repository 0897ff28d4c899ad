"""The scratch Codex home that every area measures."""

import pickle
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from pilothouse.demo.home import Exchange, ScratchHome
from tests.kit.codex import CODEX, environment

FEWEST_THREADS = 200  # Branching never takes a source twice.
LONG_TURNS = 2000
SHORT_TURNS = 3
OLDEST_TITLE = "Chart the first harbour"

_SECONDS_APART = 600
_LONGEST_WAIT_SECONDS = 1800


@dataclass(frozen=True)
class Corpus:
    home: Path
    project: Path
    short_ids: list[str]
    """Oldest first. The first is the oldest thread of all, and alone has `OLDEST_TITLE`."""
    long_ids: dict[str, str]
    """By Codex's name for the format of the thread's history."""


def obtain(folder: Path, model_url: str, threads: int) -> Corpus:
    """Give the corpus that an earlier run kept in a folder, or else build one there."""
    record = folder / "corpus.pickle"
    if record.exists():
        corpus = pickle.loads(record.read_bytes())
        ScratchHome(corpus.home, model_url)  # The model has a new port.
        return corpus
    corpus = build(folder, model_url, threads)
    record.write_bytes(pickle.dumps(corpus))
    return corpus


def build(scratch: Path, model_url: str, threads: int) -> Corpus:
    """Write the threads, and have Codex index them."""
    home, project = ScratchHome(scratch / "codex-home", model_url), scratch / "project"
    project.mkdir()
    now = int(time.time())
    times = iter(range(now - threads * _SECONDS_APART, now, _SECONDS_APART))

    def store(name: str, turns: int) -> str:
        return home.store(exchanges(turns), cwd=project, at=next(times), name=name).id

    titles = [OLDEST_TITLE, *(title(number) for number in range(1, threads - 2))]
    short_ids = [store(name, SHORT_TURNS) for name in titles]
    long_ids = {mode: store(f"Long and {mode}", LONG_TURNS) for mode in ("legacy", "paginated")}
    run_codex(home.path, "app-server")  # With no input, it indexes the home and exits.
    run_codex(home.path, "migrate-rollouts", "--apply", "--thread", long_ids["paginated"])
    return Corpus(home.path, project, short_ids, long_ids)


def title(number: int) -> str:
    """Give the title of one of `short_ids` but the first. It is part of no other."""
    return f"Tidy module {number}."


def exchanges(turns: int) -> list[Exchange]:
    reply = "I changed the parser, ran its tests, and they pass. " * 10
    return [Exchange(f"Do step {turn} of the plan, then test it.", reply) for turn in range(turns)]


def run_codex(home: Path, *arguments: str) -> None:
    """Never signal it, not even on Ctrl-C: an index cut short locks the home for 15 minutes."""
    log = home.with_name("codex.log")
    with log.open("w") as output:
        process = subprocess.Popen(
            [CODEX, *arguments],
            env=environment(home),
            cwd=home,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        process.wait(_LONGEST_WAIT_SECONDS)
    except KeyboardInterrupt:
        process.wait(_LONGEST_WAIT_SECONDS)  # Its home is about to be deleted.
        raise
    if process.returncode:
        raise RuntimeError(f"`codex {arguments[0]}` failed:\n{log.read_text()}")
