"""Token counts as a table with bars, and as CSV."""

import csv
import sys
from collections.abc import Iterator, Sequence
from datetime import date

from rich.cells import cell_len, set_cell_size

from pilothouse.cli.terminal.listing import fitted, line_width
from pilothouse.cli.terminal.style import short_id, styled
from pilothouse.protocol.search import Grouping, TokenGroup
from pilothouse.text import one_line

_COUNTS = ("INPUT", "CACHED", "OUTPUT", "TOTAL")
_COUNT_WIDTH = 8
_GAP = "  "
_NARROWEST_BAR, _WIDEST_BAR = 8, 30
_EIGHTHS = "▏▎▍▌▋▊▉█"
_UNITS = "kMBT"


def table(groups: Sequence[TokenGroup], by: Grouping, limit: int) -> Iterator[str]:
    """Keep the newest days, or the largest of other groups, and add up the rest in one row."""
    kept, rest = (
        (groups[-limit:], groups[:-limit]) if by == "day" else (groups[:limit], groups[limit:])
    )
    largest = max(map(_total, kept))
    rows = [(_label(group, by), [group], _total(group)) for group in kept]
    if rest:
        position, word = (0, "earlier") if by == "day" else (len(rows), "more")
        rows.insert(position, (f"({len(rest):,} {word})", list(rest), 0))
    heading = "MACHINE" if by == "host" else by.upper()
    room = line_width() - len(_COUNTS) * _COUNT_WIDTH - len(_GAP)
    labels = [heading, "Total", *(label for label, _, _ in rows)]
    width = min(max(map(cell_len, labels)), room - _NARROWEST_BAR)

    def line(label: str, cells: Sequence[str]) -> str:
        counts = "".join(cell.rjust(_COUNT_WIDTH) for cell in cells)
        return set_cell_size(fitted(label, width), width) + counts

    yield styled(line(heading, _COUNTS), dim=True)
    for label, parts, size in rows:
        bar = _bar(min(room - width, _WIDEST_BAR) * size / largest) if size else ""
        yield line(label, _sums(parts)) + (_GAP + styled(bar, "cyan") if bar else "")
    yield styled(line("Total", _sums(groups)), bold=True)


def print_csv(groups: Sequence[TokenGroup]) -> None:
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(["key", "label", "input", "cached_input", "output", "total"])
    for each in groups:
        counts = each.input, each.cached_input, each.output, _total(each)
        writer.writerow([_as_text(each.key), _as_text(each.label), *counts])


def _as_text(cell: str) -> str:
    """A spreadsheet would take a cell that starts with a sign for a formula."""
    cell = one_line(cell)
    return cell if not cell or cell[0].isalnum() or cell[0] in "/(" else f"'{cell}"


def _label(group: TokenGroup, by: Grouping) -> str:
    if by == "day":
        return f"{group.key} {date.fromisoformat(group.key):%a}"
    label = one_line(group.label)
    return f"{one_line(short_id(group.key))}{_GAP}{label}" if by == "session" else label


def _total(group: TokenGroup) -> int:
    return group.input + group.output


def _sums(groups: Sequence[TokenGroup]) -> list[str]:
    counts = ((each.input, each.cached_input, each.output, _total(each)) for each in groups)
    return [rounded(sum(column)) for column in zip(*counts, strict=True)]


def rounded(count: int) -> str:
    """As the page writes it: 999, 1.0k, 251.2k, 1.0M."""
    if count < 1000:
        return str(count)
    for power, unit in enumerate(_UNITS):
        tenths = (count + 50 * 1000**power) // (100 * 1000**power)
        if tenths < 10_000 or unit == _UNITS[-1]:
            break
    return f"{tenths / 10:.1f}{unit}"


def _bar(cells: float) -> str:
    whole, eighths = divmod(max(round(cells * len(_EIGHTHS)), 1) - 1, len(_EIGHTHS))
    bar = _EIGHTHS[-1] * whole + _EIGHTHS[eighths]
    return bar if sys.stdout.encoding.lower().startswith("utf") else "#" * len(bar)
