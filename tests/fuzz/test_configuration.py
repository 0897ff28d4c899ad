"""The configuration file: its syntax, and its values."""

from pathlib import Path

import msgspec
from hypothesis import example
from hypothesis import strategies as st

from pilothouse.chat.retention import Limits
from pilothouse.config import load, syntax
from pilothouse.config.schema import Document
from tests.fuzz.mutation import fuzz, mutated, sample_of, spliced, written

URLS = dict.fromkeys(("publicUrl", "apiRoot"), "https://host.invalid") | {"url": "unix://a"}
WHOLE = sample_of(Document, **URLS, bind="lan", path="/codex", pruneAfter="30d", maxDiskBytes="5mb")
WHOLE["gateway"]["phone"]["url"] = URLS["publicUrl"]
SECTIONS = st.one_of(mutated({name: section}) for name, section in WHOLE.items())
BY_HAND = """// Mine.
{gateway: {port: 0x10, 'bind': "lan", /* why */ auth: {token: 'a\\'b'},}, other: [+1, .5, NaN, {}]}
"""
PIECES = st.sampled_from(
    [*"{}[]:,'\"\\/*\n\r\u2028\ufeff\0é", "/*", "//", "\\u", "\\ud800", "port:1,"]
)


def maintenance(**values):
    return written({"session": {"maintenance": values}})


@fuzz(SECTIONS.map(written).filter(lambda text: len(text) < 5000) | spliced(BY_HAND, PIECES))
@example(maintenance(maxDiskBytes="9" * 400))
@example(maintenance(pruneAfter="1\u017f"))
@example('{gateway: {auth: {token: "\\ud800"}}}')
@example('{gateway: {tls: {certPath: "a\\0", keyPath: "b"}}}')
@example('{"\\ud800": 1}')
@example('{notifications: {"a\\n\\u001b[2J": 1}}')
def test_a_file_gives_usable_settings_or_one_clear_line(text):
    try:
        config = load.interpret(Path("file"), text)
    except load.ConfigError as error:
        complaint = str(error)
    else:
        Limits.of(config.document.session.maintenance)
        assert b"\\u0000" not in msgspec.json.encode([config.document, config.ignored])
        edited = syntax.with_key(text, ("gateway", "port"), 7)
        assert syntax.parse(edited)["gateway"]["port"] == 7
        assert syntax.comments(edited) == syntax.comments(text) or config.given >= {"gateway.port"}
        return
    assert complaint.isprintable()


def test_the_sample_is_valid():
    assert load.interpret(Path("file"), written(WHOLE)).ignored == ()
