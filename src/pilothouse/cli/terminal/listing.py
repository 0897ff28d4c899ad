"""The catalog, and the chats, as tables."""

import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import PureWindowsPath

from rich.cells import cell_len, set_cell_size

from pilothouse.cli.chatting.chat_host import is_in_further_home, is_remote, reachability_mark
from pilothouse.cli.terminal.style import age, short_id, styled
from pilothouse.errors import Reason
from pilothouse.protocol.catalog import (
    AGENTS,
    CATALOG_ID,
    DEFAULT_HOME_ID,
    LOCAL_HOST_ID,
    Host,
    Row,
    catalog_of,
)
from pilothouse.protocol.chat import Chat, Message
from pilothouse.protocol.ids import short_host_id
from pilothouse.protocol.overview import Overview
from pilothouse.text import one_line

_ACTIVITY = {"notLoaded": "unknown", "idle": "idle", "active": "running", "systemError": "error"}
_STATES = {"needsYou": "needs you", "unknown": ""}
_COLOURS = {"needsYou": "yellow", "running": "green", "failed": "red"}
_WIDEST_CELL = 16
_NARROWEST_CELL = 8
_GAP = "  "


def table(host: Host) -> Iterator[str]:
    is_read_only = any(Reason.HOST_READ_ONLY in row.blocked.values() for row in host.sessions)
    access = " · read-only" * is_read_only
    yield styled(
        fitted(one_line(f"{host.label} · {short_host_id(host.host_id)}{access}"), line_width()),
        bold=True,
    )
    if not host.sessions:
        return
    columns = {
        "ID": [short_id(row.thread_id) for row in host.sessions],
        "UPDATED": [age(row.recency_at) for row in host.sessions],
        "ACTIVITY": [_activity(row) for row in host.sessions],
        "HOME": [row.source_home_id or DEFAULT_HOME_ID for row in host.sessions],
        "FOLDER": [folder_name(row.cwd) for row in host.sessions],
    }
    if not host.homes:
        del columns["HOME"]
    heading, lines, room = grid(columns)
    yield styled(f"{heading}TITLE", dim=True)
    for line, row in zip(lines, host.sessions, strict=True):
        yield line + _title(row, room)


def session_table(page: Overview) -> Iterator[str]:
    sessions, machines = page.sessions, {host.host_id: host.label for host in page.hosts}
    columns = {
        "ID": [short_id(each.thread_id or each.session_key or "") for each in sessions],
        "UPDATED": [age(each.active_at / 1000) for each in sessions],
        "STATE": [_STATES.get(each.state, each.state) for each in sessions],
        "AGENT": [AGENTS[catalog_of(each.source_home_id)] for each in sessions],
        "MACHINE": [machines.get(each.host_id, short_host_id(each.host_id)) for each in sessions],
        "PROJECT": [each.project.label for each in sessions],
    }
    if all(each.catalog_id == CATALOG_ID for each in sessions):
        del columns["AGENT"]
    if all(each.host_id == LOCAL_HOST_ID for each in sessions):
        del columns["MACHINE"]
    heading, lines, room = grid(columns)
    yield styled(f"  {heading}NAME", dim=True)
    for line, session, above in zip(lines, sessions, [None, *sessions], strict=False):
        under = "↳ " * (above is not None and above.family == session.family)
        marks = " [pinned]" * session.pinned + "".join(f" #{tag}" for tag in session.tags)
        name = fitted(one_line(f"{under}{session.name or '(untitled)'}{marks}"), max(room - 2, 8))
        dot = "● " if session.unread else "  "
        yield dot + line + styled(name, _COLOURS.get(session.state), bold=session.unread)


def chat_table(chats: Sequence[Chat]) -> Iterator[str]:
    columns = {
        "KEY": [short_id(chat.key) for chat in chats],
        "UPDATED": [age(chat.updated_at / 1000) for chat in chats],
        "MACHINE": [chat.host_label for chat in chats],
        "HOME": [chat.source_home_id or _usual_home(chat) for chat in chats],
        "MODEL": [chat.model or "" for chat in chats],
        "FOLDER": [folder_name(chat.cwd) for chat in chats],
    }
    if not any(map(is_remote, chats)):
        del columns["MACHINE"]
    if not any(map(is_in_further_home, chats)):
        del columns["HOME"]
    heading, lines, room = grid(columns)
    yield styled(f"{heading}NAME", dim=True)
    for line, chat in zip(lines, chats, strict=True):
        yield line + _name(chat, room)


def prompt_table(prompts: Sequence[Message], files_by_run: dict[str, int]) -> Iterator[str]:
    columns = {
        "TURN": [str(number) for number in range(1, len(prompts) + 1)],
        "RUN": [short_id(prompt.run_id or "") for prompt in prompts],
        "SENT": [age(prompt.timestamp / 1000) for prompt in prompts],
    }
    if files_by_run:
        columns["FILES"] = [str(files_by_run.get(prompt.run_id or "", 0)) for prompt in prompts]
    heading, lines, room = grid(columns)
    yield styled(f"{heading}MESSAGE", dim=True)
    for line, prompt in zip(lines, prompts, strict=True):
        void = f"({prompt.void}) " * bool(prompt.void)
        yield line + fitted(void + one_line(prompt.text), room)


def line_width() -> int:
    return max(shutil.get_terminal_size().columns, 60)


def grid(columns: dict[str, list[str]]) -> tuple[str, list[str], int]:
    """Lay out all but the last column: the heading, each line, and the room that is left."""
    cells = [
        [one_line(cell) for cell in row] for row in (columns, *zip(*columns.values(), strict=True))
    ]
    widths = [
        min(max(_NARROWEST_CELL, *map(cell_len, column)), _WIDEST_CELL)
        for column in zip(*cells, strict=True)
    ]
    heading, *body = (
        [set_cell_size(fitted(c, w), w) + _GAP for c, w in zip(row, widths, strict=True)]
        for row in cells
    )
    lines = [styled(id_, "cyan") + "".join(rest) for id_, *rest in body]
    return "".join(heading), lines, line_width() - sum(map(len, heading))


def _usual_home(chat: Chat) -> str:
    return DEFAULT_HOME_ID if chat.model_locked else "agent"


def _activity(row: Row) -> str:
    return "waiting" if row.active_flags else row.activity or _ACTIVITY.get(row.status, "unknown")


def folder_name(cwd: str | None) -> str:
    # The host may be on any system, and a Windows path splits at both kinds of slash.
    return PureWindowsPath(cwd or "").name or cwd or ""


def _name(chat: Chat, width: int) -> str:
    states = {
        reachability_mark(chat): chat.unreachable,
        "running": chat.run_id,
        f"{chat.background} alive": chat.background,
        "handed back": chat.handed_back,
        "widened": chat.widened,
        "archived": chat.hidden,
    }
    marks = "".join(f" [{word}]" for word, holds in states.items() if holds)
    name, variant = one_line(chat.display_name), one_line(f"({chat.variant})")
    variant = f" {variant}" * name.endswith(variant)  # It alone tells two branches apart.
    room = max(width - len(marks) - cell_len(variant), _NARROWEST_CELL if variant else _WIDEST_CELL)
    text = fitted(name.removesuffix(variant), room) + variant
    return text + styled(marks, "red" if chat.widened else "green")


def title_of(row: Row) -> str:
    at = row.created_at or row.recency_at
    began = time.strftime(", %Y-%m-%d %H:%M", time.localtime(at)) if at else ""
    return one_line(row.name or f"(untitled{began})")


def _title(row: Row, width: int) -> str:
    mark = _branch_mark(row)
    text = fitted(title_of(row), max(width - len(mark), 4))
    return styled(text, dim=not row.name) + styled(mark, "green")


def _branch_mark(row: Row) -> str:
    if not (row.branches or row.session_key):
        return ""
    chats = f"{row.branches} chats" if row.branches > 1 else "chat"
    return f" [{chats}{' behind' * row.newer_than_branch}]"


def fitted(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"
