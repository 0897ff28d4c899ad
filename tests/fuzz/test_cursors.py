"""The catalog's, a transcript's and an export's cursors share one seal."""

from hypothesis import assume
from hypothesis import strategies as st

from pilothouse.host import catalog, export, transcript
from pilothouse.host.cursors import Cursors
from tests.fuzz.mutation import fuzz, spliced, texts
from tests.kit.steps import refused

CURSORS = Cursors(b"key")
PLACES = [
    transcript.Place("anchor", "asc", "desc", ("turn", 3)),
    export._Place("anchor", 2, 1, 7),
    catalog._ListPlace(1, {"default": (1_780_000_000, "thread")}),
    "Codex's own, in a search",
]


@fuzz(st.sampled_from(PLACES), texts.filter(str.isprintable), st.data())
def test_a_cursor_opens_only_as_it_was_made_and_for_its_own_query(place, query, data):
    cursor, shape = CURSORS.make(place, query), type(place)
    other_shape = data.draw(st.sampled_from([type(p) for p in PLACES[:3] if p is not place]))
    altered = data.draw(spliced(cursor))
    assume(altered != cursor)

    assert CURSORS.open(cursor, query, shape) == place
    for misuse in (
        (altered, query, shape),
        (cursor, f"{query}!", shape),
        (cursor, query, other_shape),
    ):
        with refused("BAD_CURSOR"):
            CURSORS.open(*misuse)
    with refused("BAD_CURSOR"):
        Cursors(b"another host's").open(cursor, query, shape)
