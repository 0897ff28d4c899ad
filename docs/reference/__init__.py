"""The parts of the manual that are written from the code. `make format` brings them up to date.

A page marks each with `<!-- generated: NAME ARGUMENTS -->` and `<!-- end -->`.
"""

import re
from pathlib import Path

from docs.reference import wire
from docs.reference.commands import commands
from docs.reference.keys import keys

PAGES = sorted(Path(__file__).parents[1].glob("*.md"))

_BLOCK = re.compile(r"(<!-- generated: (\w+)(.*?) -->\n).*?(<!-- end -->)", re.DOTALL)
_OF_THE_WIRE = (wire.methods, wire.events, wire.operations, wire.shapes, wire.reasons, wire.client)
_WRITERS = {writer.__name__: writer for writer in (commands, keys, *_OF_THE_WIRE)}


def current(page):
    """Give a page's text, with each generated block as it should be."""

    def rewritten(block):
        start, name, arguments, end = block.groups()
        return start + _WRITERS[name](*arguments.split()) + end

    return _BLOCK.sub(rewritten, page.read_text())
