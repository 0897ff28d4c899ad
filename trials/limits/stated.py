"""The first figure in each row of docs/limits.md, in bytes, seconds or pieces."""

import re
from pathlib import Path

from pilothouse.protocol.shape import KIB, MIB

GIB = 1024 * MIB

_PAGE = Path(__file__).parents[2] / "docs/limits.md"
_UNITS = {"KiB": KIB, "MiB": MIB, "GiB": GIB, "min": 60, "h": 3600}
_ROW = re.compile(r"^\| ([^|]+) \| (?:The [a-z]* ?)?([\d,]+) ?(\w*)", re.MULTILINE)

STATED = {
    name: int(number.replace(",", "")) * _UNITS.get(unit, 1)
    for name, number, unit in _ROW.findall(_PAGE.read_text())
}
