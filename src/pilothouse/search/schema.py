"""What the full-text index has: a document for each text of each thread, and none of that text."""

from pathlib import Path

import msgspec
import tantivy

from pilothouse.protocol.search import HitKind

LONGEST_WORD_BYTES = 128

TEXT = "text"
SLOT = "slot"
"""A thread's number, doubled, and one more if the text is inherited."""
ORDER = "order"
LABEL = "label"
"""Terms by which documents are narrowed or deleted."""
POINTER = "pointer"


class Pointer(msgspec.Struct, array_like=True, gc=False):
    kind: HitKind
    turn_id: str
    item_id: str
    place: str


def slots_of(number: int) -> tuple[int, int]:
    return 2 * number, 2 * number + 1


def kind_label(kind: HitKind) -> str:
    return f"in {kind}"


SCHEMA = (
    tantivy.SchemaBuilder()
    .add_text_field(TEXT, tokenizer_name="words")
    .add_unsigned_field(SLOT, indexed=True, fast=True)
    .add_unsigned_field(ORDER, fast=True)
    .add_text_field(LABEL, tokenizer_name="raw", index_option="basic")
    .add_bytes_field(POINTER, stored=True)
    .build()
)
ANALYZER = (
    tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    .filter(tantivy.Filter.remove_long(LONGEST_WORD_BYTES + 1))
    .filter(tantivy.Filter.lowercase())
    .build()
)


def open_index(folder: Path, *, create: bool = False) -> tantivy.Index:
    """Raise `ValueError` if it is missing or damaged."""
    index = tantivy.Index(SCHEMA, str(folder)) if create else tantivy.Index.open(str(folder))
    index.register_tokenizer("words", ANALYZER)
    index.config_reader("Manual")  # Else a thread would poll the folder.
    return index


def is_damage(error: BaseException) -> bool:
    """Tantivy gives every error as a `ValueError`, and panics at some that it does not expect."""
    return isinstance(error, ValueError) or type(error).__name__ == "PanicException"
