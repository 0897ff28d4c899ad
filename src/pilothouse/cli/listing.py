"""The catalog as a table."""

import shutil
import time
from collections.abc import Iterator
from pathlib import PureWindowsPath

from rich.cells import cell_len, set_cell_size

from pilothouse.cli.style import age, short_id, styled
from pilothouse.protocol.catalog import Host, Row
from pilothouse.text import one_line

_ACTIVITY = {"notLoaded": "unknown", "idle": "idle", "active": "running", "systemError": "error"}
_HEADINGS = ("ID", "UPDATED", "ACTIVITY", "FOLDER")
_WIDTHS = (8, 8, 8)
_WIDEST_FOLDER = 16
_GAP = "  "


def table(host: Host) -> Iterator[str]:
    columns = max(shutil.get_terminal_size().columns, 60)
    access = " · read-only" if host.kind == "node" else ""
    yield styled(
        _fitted(one_line(f"{host.label} · {short_host_id(host)}{access}"), columns), bold=True
    )
    if not host.sessions:
        return
    folders = [_folder(row) for row in host.sessions]
    widths = (*_WIDTHS, min(max(map(cell_len, [*folders, _HEADINGS[-1]])), _WIDEST_FOLDER))
    title_width = columns - sum(widths) - len(_GAP) * len(widths)

    def padded(cells: tuple[str, ...]) -> list[str]:
        return [set_cell_size(_fitted(c, w), w) for c, w in zip(cells, widths, strict=True)]

    yield styled(_GAP.join([*padded(_HEADINGS), "TITLE"]), dim=True)
    for row, folder in zip(host.sessions, folders, strict=True):
        activity = "waiting" if row.active_flags else _ACTIVITY.get(row.status, "unknown")
        thread, *rest = padded(
            (one_line(short_id(row.thread_id)), age(row.recency_at), activity, folder)
        )
        yield _GAP.join([styled(thread, "cyan"), *rest, _title(row, title_width)])


def short_host_id(host: Host) -> str:
    return f"node:{host.node_id[:8]}" if host.node_id else host.host_id


def _folder(row: Row) -> str:
    # The host may be on any system, and a Windows path splits at both kinds of slash.
    return one_line(PureWindowsPath(row.cwd or "").name or row.cwd or "")


def _title(row: Row, width: int) -> str:
    mark = " [chat behind]" if row.newer_than_branch else " [chat]" if row.session_key else ""
    at = row.created_at or row.recency_at
    began = time.strftime(", %Y-%m-%d %H:%M", time.localtime(at)) if at else ""
    text = _fitted(one_line(row.name or f"(untitled{began})"), max(width - len(mark), 4))
    return styled(text, dim=not row.name) + styled(mark, "green")


def _fitted(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"
