"""The kinds of query, a different one for each sample, and what a right answer has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from benchmarks.figures import Work, in_turns
from benchmarks.search.corpus import Corpus
from benchmarks.search.engines import RESULTS, Agentsview, Found, Pilothouse, Ripgrep

COMMON = f"A word that is in every session, {RESULTS} results"
OUTPUT = "Text in command output"
ORDINARY = "Two ordinary words"
SAMPLES = 30

Engine = Pilothouse | Agentsview | Ripgrep


@dataclass(frozen=True)
class Query:
    text: str
    thread_id: str | None = None
    """It matches, so only a full page of others may leave it out."""
    is_in_output: bool = False


class Asker:
    """It never asks its engine the same twice. Those of one corpus ask the same, in one order."""

    def __init__(self, engine: Engine, corpus: Corpus) -> None:
        self._engine = engine
        self._corpus = corpus
        self._queries = _queries(corpus)
        self._rollouts = {thread.id: thread.rollout for thread in corpus.threads}
        self._answers: list[tuple[Query, Found]] = []

    def next_of(self, kind: str) -> Work:
        async def ask() -> None:
            query = next(self._queries[kind])
            find = self._engine.find_in_output if query.is_in_output else self._engine.find
            self._answers.append((query, await find(query.text)))

        return ask

    def check(self) -> None:
        while self._answers:
            query, found = self._answers.pop()
            fault = f"{type(self._engine).__name__} answered {query} with {found}"
            if query.is_in_output:
                assert list(found) == [query.thread_id], fault
            else:
                assert query.thread_id in found or len(found) >= RESULTS, fault
            if isinstance(self._engine, Pilothouse):  # agentsview also matches other word forms.
                assert all(self._is_right(query, *each) for each in found.items()), fault

    def _is_right(self, query: Query, thread_id: str, snippets: str) -> bool:
        words = query.text.split()
        work = self._corpus.work_in(self._rollouts[thread_id]).lower()
        return all(word in work for word in words) and any(w in snippets.lower() for w in words)


async def timings(
    kind: str, askers: Sequence[Asker], samples: int = SAMPLES, before_each: Work | None = None
) -> list[list[float]]:
    sides = (asker.next_of(kind) for asker in askers)
    taken = await in_turns(*sides, samples=samples, before_each=before_each)
    for asker in askers:
        asker.check()
    return taken


def _queries(corpus: Corpus) -> dict[str, Iterator[Query]]:
    others = corpus.threads[1:]  # The oldest has been asked for.
    threads = Random(0).sample(others, len(others))
    pairs = {" ".join(t.ordinary_words): t.id for t in threads if len(t.ordinary_words) == 2}
    return {
        COMMON: map(Query, corpus.common_words),
        OUTPUT: (Query(thread.output_word, thread.id, is_in_output=True) for thread in threads),
        ORDINARY: (Query(*pair) for pair in pairs.items()),
    }
