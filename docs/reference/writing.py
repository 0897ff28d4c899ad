"""What all the generated parts share: reading docstrings, and writing Markdown."""

import ast
import inspect
from collections import defaultdict
from functools import cache
from itertools import pairwise


def table(heads, rows):
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in (heads, *rows)]
    lines.insert(1, " | ".join(["---"] * len(heads)))
    return "".join(f"| {line} |\n" for line in lines)


def prose(docstring):
    return " ".join(docstring.split())


def field_docstrings(shape):
    """Give the text under each field that this class itself declares, by the field's name."""
    return _in_module(inspect.getmodule(shape))[shape.__name__]


@cache
def _in_module(module):
    found = defaultdict(dict)
    for node in ast.parse(inspect.getsource(module)).body:
        for pair in pairwise(node.body if isinstance(node, ast.ClassDef) else ()):
            match pair:
                case ast.AnnAssign(target=name), ast.Expr(value=ast.Constant(value=note)):
                    found[node.name][name.id] = note
    return found
