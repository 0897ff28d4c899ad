"""A query's words as questions to the full-text index."""

from collections.abc import Collection, Sequence
from math import log
from typing import NamedTuple

import msgspec
import tantivy
from tantivy import Occur
from tantivy import Query as Clause

from pilothouse.search import schema, words
from pilothouse.search.query import Phrase, Query
from pilothouse.search.schema import SCHEMA, SLOT, TEXT

_SHORTEST_PREFIX = 2
_MOST_NAMED_ENDINGS = 16  # Past so many, one walk of the dictionary is quicker than a term each.
_ENDING_WEIGHT = 0.3
_MOST_BUCKETS = 65_000  # Tantivy's limit.
_POINTER = msgspec.msgpack.Decoder(schema.Pointer)


class Found(NamedTuple):
    slot: int
    score: float
    address: tantivy.DocAddress


class _Term(NamedTuple):
    texts: int
    """At most so many have it, not counting longer words that it begins."""
    clause: Clause
    pattern: words.Pattern


class Matcher:
    def __init__(self, searcher: tantivy.Searcher, query: Query) -> None:
        self._searcher = searcher
        terms = sorted(filter(None, map(self._term, query.phrases)), key=lambda term: term.texts)
        self.clauses = [term.clause for term in terms]
        """The rarest comes first."""
        self.patterns = [term.pattern for term in terms]
        self.all = _joined(Occur.Must, self.clauses)
        self.any = _joined(Occur.Should, self.clauses)
        labels = list(map(schema.kind_label, query.kinds))
        self._kinds = [Clause.term_set_query(SCHEMA, schema.LABEL, labels)] if labels else []
        total = searcher.num_docs
        self.usual_score = sum(log(1 + (total + 1) / (term.texts + 0.5)) for term in terms)
        """About what a text of the usual length scores if it has each word once."""

    def best(self, clause: Clause, limit: int, slots: Collection[int] | None = None) -> list[Found]:
        hits = self._searcher.search(self._narrowed(clause, slots), limit, count=False).hits
        return self._with_slots(hits)

    def in_order(self, clause: Clause, limit: int, slots: Collection[int]) -> list[Found]:
        narrowed, order = self._narrowed(clause, slots), tantivy.Order.Asc
        found = self._searcher.search(narrowed, limit, False, schema.ORDER, order=order)
        return self._with_slots(found.hits)

    def counts(self, clause: Clause, slots: Collection[int] | None = None) -> dict[int, int]:
        """Count the texts that match, by slot."""
        by_slot = {"slots": {"terms": {"field": SLOT, "size": _MOST_BUCKETS}}}
        buckets = self._searcher.aggregate(self._narrowed(clause, slots), by_slot)["slots"][
            "buckets"
        ]
        return {int(bucket["key"]): bucket["doc_count"] for bucket in buckets}

    def pointer(self, found: Found) -> schema.Pointer:
        return _POINTER.decode(self._searcher.doc(found.address)[schema.POINTER][0])

    def _with_slots(self, hits: list[tuple[float, tantivy.DocAddress]]) -> list[Found]:
        slots = self._searcher.fast_field_values(SLOT, [address for _, address in hits])
        return [Found(int(slot or 0), *hit) for slot, hit in zip(slots, hits, strict=True)]

    def _narrowed(self, clause: Clause, slots: Collection[int] | None) -> Clause:
        within = [] if slots is None else [Clause.term_set_query(SCHEMA, SLOT, list(slots))]
        filters = [Clause.const_score_query(each, 0) for each in (*within, *self._kinds)]
        return _joined(Occur.Must, [clause, *filters])

    def _term(self, phrase: Phrase) -> _Term | None:
        """Punctuation alone gives none. A word too long for the index leaves a gap in a phrase."""
        found = schema.ANALYZER.pre_tokenize(words.folded(phrase.text)).tokens
        if not (tokens := [token.text for token in found]):
            return None
        is_prefix = phrase.is_prefix and len(tokens[-1]) >= _SHORTEST_PREFIX
        if len(tokens) == 1:
            clause = self._word(tokens[0], is_prefix=is_prefix)
        else:
            placed: list[str | tuple[int, str]] = [(token.position, token.text) for token in found]
            clauses = [Clause.phrase_query(SCHEMA, TEXT, placed)]
            if is_prefix:  # It tries only so many endings, which might not include the whole word.
                clauses.append(Clause.phrase_prefix_query(SCHEMA, TEXT, placed))
            clause = Clause.disjunction_max_query(clauses)
        texts = min(self._searcher.doc_freq(TEXT, token) for token in tokens)
        return _Term(texts, clause, words.Pattern(tokens, is_prefix=is_prefix))

    def _word(self, word: str, *, is_prefix: bool) -> Clause:
        """The word itself counts for more than one that only begins with it."""
        limit = _MOST_NAMED_ENDINGS + 1
        terms = self._searcher.terms_with_prefix(TEXT, word, limit=limit) if is_prefix else []
        if len(terms) == limit:
            longer = [Clause.fuzzy_term_query(SCHEMA, TEXT, word, distance=0, prefix=True)]
        else:
            longer = [Clause.term_query(SCHEMA, TEXT, t, "freq") for t, _ in terms if t != word]
        weighed = (Clause.boost_query(clause, _ENDING_WEIGHT) for clause in longer)
        return _joined(Occur.Should, [Clause.term_query(SCHEMA, TEXT, word, "freq"), *weighed])


def _joined(occur: Occur, clauses: Sequence[Clause]) -> Clause:
    if len(clauses) == 1:
        return clauses[0]
    return Clause.boolean_query([(occur, clause) for clause in clauses])
