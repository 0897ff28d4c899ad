"""What takes the disk, and batches, as tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pilothouse.cli.terminal.listing import fitted, grid
from pilothouse.cli.terminal.style import age, short_id, styled
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.tidy import Amounts, Batch, Disk, Step, Stored, Total
from pilothouse.text import one_line

_UNITS = ("B", "KiB", "MiB", "GiB", "TiB")
_DONE = {"archive": "Archived", "restore": "Restored"}


def size(amount: int) -> str:
    power = min(max(amount.bit_length() - 1, 0) // 10, len(_UNITS) - 1)
    scaled = amount / 1024**power
    return f"{scaled:.{1 if power and scaled < 10 else 0}f} {_UNITS[power]}"


def sessions(number: int) -> str:
    return f"{number:,} session{'s' * (number != 1)}"


def in_words(amounts: Amounts) -> str:
    return f"{sessions(amounts.sessions)} ({size(amounts.bytes)})"


def headline(batch: Batch) -> str:
    changed = batch.done.sessions + batch.undone.sessions
    tried = batch.size - batch.skipped.sessions
    what = sessions(tried) if changed == tried else f"{changed:,} of {sessions(tried)}"
    if changed == tried == 1 and batch.name:
        what = f'"{one_line(batch.name)}"'
    return f"{_DONE[batch.action]} {what}"


def disk_tables(disk: Disk, limit: int) -> Iterator[str]:
    if measured := [host for host in disk.hosts if not host.error]:
        yield from _totals("MACHINE", measured, len(measured))
    if other := sum(host.other_bytes for host in disk.hosts):
        yield f"Another {size(other)} belongs to sessions that no list has, such as scripts'."
    if disk.projects:
        yield ""
        yield from _totals("PROJECT", disk.projects, limit)
    if disk.sessions:
        yield ""
        yield from session_table(disk.sessions)
        yield from _more(disk.fitting.sessions - len(disk.sessions))


def session_table(shown: Sequence[Stored], notes: Sequence[str] | None = None) -> Iterator[str]:
    columns = {
        "ID": [short_id(each.thread_id or each.session_key or "") for each in shown],
        "SIZE": [size(each.bytes) for each in shown],
        "USED": [age(each.active_at / 1000) for each in shown],
        "MACHINE": [each.host_label for each in shown],
        "PROJECT": [each.project.label if each.project else "" for each in shown],
    }
    if all(each.host_id == LOCAL_HOST_ID for each in shown):
        del columns["MACHINE"]
    heading, lines, room = grid(columns)
    yield styled(f"{heading}NAME", dim=True)
    for line, each, note in zip(lines, shown, notes or [""] * len(shown), strict=True):
        marks = " [chat]" * bool(each.session_key) + " [pinned]" * each.pinned + note
        name = fitted(one_line(each.name or "(untitled)"), max(room - len(marks), 8))
        yield line + name + styled(marks, "green")


def step_table(steps: Sequence[Step], limit: int | None) -> Iterator[str]:
    shown = steps[:limit]
    notes = [f" [+{len(s.descendants)} sub-agent(s)]" * bool(s.descendants) for s in shown]
    yield from session_table([step.session for step in shown], notes)
    yield from _more(len(steps) - len(shown))


def refusals(steps: Sequence[Step], limit: int | None) -> Iterator[str]:
    """Those with the same reason stand together, under it."""
    alike = defaultdict[tuple[str, str], list[Step]](list)
    for step in steps:
        what = "Skipped" if step.state == "skipped" else "Unsure of"
        alike[what, step.message or "It was cut short."].append(step)
    for (what, why), some in alike.items():
        yield styled(one_line(f"{what} {len(some):,}: {why}"), "yellow")
        yield from step_table(some, limit)
        yield ""


def batch_table(batches: Sequence[Batch]) -> Iterator[str]:
    columns = {
        "ID": [short_id(batch.id) for batch in batches],
        "WHEN": [age(batch.at_ms / 1000) for batch in batches],
        "BY": [batch.by for batch in batches],
    }
    heading, lines, room = grid(columns)
    yield styled(f"{heading}WHAT", dim=True)
    for line, batch in zip(lines, batches, strict=True):
        states = {
            batch.state: batch.state != "ended",
            f"{batch.skipped.sessions} skipped": batch.skipped.sessions,
            "an undo": batch.undoes,
            "undone": batch.undone.sessions and not (batch.can_undo or batch.undoes),
        }
        marks = "".join(f" [{word}]" for word, holds in states.items() if holds)
        yield line + fitted(headline(batch), max(room - len(marks), 8)) + styled(marks, "green")


def _totals(name: str, totals: Sequence[Total], limit: int) -> Iterator[str]:
    def cell(amounts: Amounts) -> str:
        return f"{size(amounts.bytes)} in {amounts.sessions}" if amounts.sessions else "-"

    shown = totals[:limit]
    heading, lines, room = grid(
        {
            "NOT ARCHIVED": [cell(each.listed) for each in shown],
            "ARCHIVED": [cell(each.archived) for each in shown],
        }
    )
    yield styled(heading + name, dim=True)
    for line, total in zip(lines, shown, strict=True):
        yield line + fitted(one_line(total.label), room)
    yield from _more(len(totals) - len(shown))


def _more(number: int) -> Iterator[str]:
    if number > 0:
        yield styled(f"... and {number:,} more. --limit shows them.", dim=True)
