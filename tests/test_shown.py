"""The commands show text as the page does, whose tests read the same examples."""

import json
from pathlib import Path

from pilothouse.cli.terminal.tokens import rounded
from pilothouse.text import revealed, with_plain_endings

EXAMPLES = json.loads((Path(__file__).parents[1] / "web/tests/shown.json").read_bytes())


def test_token_counts():
    assert [[count, rounded(count)] for count, _ in EXAMPLES["tokens"]] == EXAMPLES["tokens"]


def test_only_what_hides_is_spelled_out():
    texts = EXAMPLES["plain"] + EXAMPLES["hiding"]
    assert [text for text in texts if revealed(text) == text] == EXAMPLES["plain"]


def test_line_endings_in_a_diff():
    for diff, crlf, lines in EXAMPLES["diffs"]:
        assert with_plain_endings(diff) == "(Lines end with CRLF.)\n" * crlf + lines
