"""The keys of the configuration, from its schema."""

import json
import typing

import msgspec

from docs.reference.writing import field_docstrings, prose, table
from pilothouse.config.schema import Document, Section

_CODEX = "plugins.entries.codex.config."


def keys(*sections):
    """List the keys in these sections. The Codex plugin's are named without its long path."""
    rows = [
        (f"`{key}`", *cells)
        for path, *cells in _keys(Document())
        if (key := path.removeprefix(_CODEX)).partition(".")[0] in sections
    ]
    return table(("Key", "Default", "Meaning"), rows)


def _keys(section, path=""):
    notes = field_docstrings(type(section))
    for field in msgspec.structs.fields(section):
        key, default = path + field.encode_name, getattr(section, field.name)
        if isinstance(default, Section):
            yield from _keys(default, f"{key}.")
        else:
            shown = "" if default is None else f"`{json.dumps(default)}`"
            yield key, shown, prose(notes.get(field.name, "")) + _choices(field.type)


def _choices(kind):
    literals = [k for k in (kind, *typing.get_args(kind)) if typing.get_origin(k) is typing.Literal]
    values = [f'`"{v}"`' for each in literals for v in typing.get_args(each) if isinstance(v, str)]
    return f" It takes {', '.join(values[:-1])} or {values[-1]}." if values else ""
