"""A home shaped like real work, with words planted so that each answer can be checked."""

import pickle
import shutil
import time
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from benchmarks.home import run_codex
from benchmarks.search import claude_files
from benchmarks.search.rollouts import Rollout
from benchmarks.search.texts import Texts, plain_words
from pilothouse.demo.home import ScratchHome
from pilothouse.demo.work import Command

THREADS = 2_000
COMMON_WORDS = 40

_ORDINARY = slice(200, 2000)  # By rank, among the words of the prose.
_PROJECTS = 40
_MOST_TURNS = 300
_SECONDS_APART = 3_000
_ROOM_A_THREAD = 700_000  # Its rollout and both indexes, in bytes.
_SYLLABLES = [consonant + vowel for consonant in "bdgkmnprtv" for vowel in "aiou"]


@dataclass(frozen=True)
class Thread:
    id: str
    rollout: Path
    output_word: str
    """It is in one command's output, and nowhere else in the home."""
    ordinary_words: list[str]
    """They are in one reply. Other threads have them too."""


@dataclass(frozen=True)
class Corpus:
    home: Path
    threads: list[Thread]
    """Oldest first."""
    common_words: list[str]
    """The commonest of the prose. Every thread has a reply with all of them."""
    is_claudes: bool = False
    """Its Codex home then has no threads."""

    @property
    def claude_home(self) -> Path:
        return self.home / "claude"

    def work_in(self, path: Path) -> str:
        """Give a thread's file without its instructions and its bookkeeping."""
        lines = path.read_text("utf-8").split("\n")
        if not self.is_claudes:
            return "\n".join(lines[1:])
        kinds = claude_files.BOOKKEEPING
        return "\n".join(line for line in lines if not any(kind in line for kind in kinds))

    @property
    def sessions(self) -> Path:
        return self.claude_home / "projects" if self.is_claudes else self.home / "sessions"

    @property
    def size(self) -> int:
        return sum(thread.rollout.stat().st_size for thread in self.threads)


def obtain(folder: Path, model_url: str, history_mode: str, threads: int) -> Corpus:
    """Give the corpus that an earlier run kept in a folder, or else build one there."""
    name = history_mode if threads == THREADS else f"{history_mode}-{threads}"
    home = ScratchHome(folder / name, model_url).path
    record = home / "corpus.pickle"
    if record.exists():
        return pickle.loads(record.read_bytes())
    if (home / "sessions").exists() or (home / "claude").exists():
        raise SystemExit(f"{home} is not a finished corpus. Delete it, or keep them elsewhere.")
    if (needed := threads * _ROOM_A_THREAD) > shutil.disk_usage(home).free:
        raise SystemExit(f"{threads:,} threads need {needed / 1e9:.1f} GB free in {folder}.")
    corpus = _write(home, history_mode, threads)
    run_codex(home, "app-server")  # With no input, it indexes the home and exits.
    record.write_bytes(pickle.dumps(corpus))
    return corpus


def _write(home: Path, history_mode: str, count: int) -> Corpus:
    """All formats get the same text."""
    dice, ids, now = Random(0), Random(1), int(time.time())
    texts = Texts(dice)
    common, ordinary = texts.words[:COMMON_WORDS], set(texts.words[_ORDINARY])
    corpus = Corpus(home, [], common, is_claudes=history_mode == claude_files.FORMAT)

    def write(number: int) -> Thread:
        turns = 1 + min(int(dice.lognormvariate(1.1, 1.1)), _MOST_TURNS)
        first, *others = (texts.exchange() for _ in range(turns))
        word = _made_up_word(number)
        failure = Command("make test", f"LookupError: no column is named {word}\n", exit_code=2)
        planted = replace(
            first, reply=f"{first.reply} {' '.join(common)}", work=[*first.work, failure]
        )
        cwd = home.parent / "projects" / f"project-{dice.randrange(_PROJECTS)}"
        at, exchanges = now - (count - number) * _SECONDS_APART, [planted, *others]
        if corpus.is_claudes:
            session = claude_files.KeptSession(corpus.claude_home, cwd, at, texts.instructions)
            thread_id, path = session.id, session.converse(exchanges).save()
        else:
            rollout = Rollout(history_mode, cwd, at, ids)
            thread_id, path = rollout.id, rollout.write(home, texts.instructions, exchanges)
        said = sorted(ordinary.intersection(plain_words(first.reply)))
        return Thread(thread_id, path, word, dice.sample(said, min(len(said), 2)))

    return replace(corpus, threads=[write(number) for number in range(count)])


def _made_up_word(number: int) -> str:
    """All are of one length, so none is the start of another."""
    base = len(_SYLLABLES)
    return "".join(_SYLLABLES[number // base**place % base] for place in range(4)) + "zyx"
