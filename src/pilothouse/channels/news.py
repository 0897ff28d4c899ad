"""Which events are worth a notification, and in what words. None holds any transcript text."""

import uuid
from collections.abc import Callable, Collection
from pathlib import PureWindowsPath
from sqlite3 import Connection
from urllib.parse import quote

from msgspec.structs import replace

from pilothouse.protocol.catalog import Match, catalog_of, other_agent
from pilothouse.protocol.chat import Notification, RunUpdate
from pilothouse.protocol.requests import Approval, ApprovalRequest, Question, TerminalWaiting
from pilothouse.protocol.scopes import Scope, allows
from pilothouse.store.gateway import chats
from pilothouse.text import one_line

INBOX = "/needs-you"
_ENDINGS = {"final": "Turn finished", "error": "Turn failed"}


def of_event(
    sql: Connection, payload: object, label_of: Callable[[str], str]
) -> Notification | None:
    match payload:
        case Approval(id=tag, request=ApprovalRequest(session_key=str(key))):
            return _of_chat(sql, key, tag, "Approval needed", is_request=True)
        case Approval(id=tag, request=request):
            place = f"A terminal in {one_line(PureWindowsPath(request.cwd or '').name)}"
            body = f"{place}, on {label_of(request.host_id or '')}"
            return Notification(tag, "Approval needed", body, INBOX, is_request=True)
        case TerminalWaiting(host_id, thread_id, place, home_id):
            title = "A terminal waits for approval"
            return of_watch(
                Match(host_id, thread_id, home_id),
                label_of(host_id),
                place,
                title,
                uuid.uuid4().hex,
            )
        case Question(id=tag, request=request):
            return _of_chat(sql, request.session_key, tag, "Codex has a question", is_request=True)
        case RunUpdate(state="final", goes_on=True):
            return None
        case RunUpdate(state=state, session_key=key, run_id=run_id) if state in _ENDINGS:
            return _of_chat(sql, key, f"{key}:{run_id}", _ENDINGS[state])
    return None


def of_watch(watch: Match, host_label: str, place: str, title: str, tag: str) -> Notification:
    path = f"/sessions/{quote(watch.host_id, safe=':')}/{quote(watch.thread_id, safe='')}"
    if agent := other_agent(watch.source_home_id):
        path, place = f"{path}?agent={catalog_of(watch.source_home_id)}", f"{place} ({agent})"
    elif watch.source_home_id:
        path += f"?home={quote(watch.source_home_id, safe='')}"
    return Notification(tag, title, f"{place}, on {host_label}", path)


def of_test() -> Notification:
    body = "This is how you are told, even while the page is closed."
    return Notification(uuid.uuid4().hex, "Notifications are on", body, INBOX)


def for_scopes(notification: Notification, scopes: Collection[str]) -> Notification | None:
    """Give as much of it as someone with these scopes can see in the page."""
    if allows(scopes, Scope.WRITE):
        return notification
    if notification.is_request and allows(scopes, Scope.APPROVALS):
        body = notification.body if allows(scopes, Scope.READ) else ""
        return replace(notification, body=body, path=INBOX)
    return None


def chat_path(key: str) -> str:
    return f"/chats/{quote(key, safe=':')}"


def _of_chat(
    sql: Connection, key: str, tag: str, title: str, *, is_request: bool = False
) -> Notification | None:
    if (chat := chats.get(sql, key, prompt_titles=False)) is None:
        return None
    return Notification(tag, title, chat.display_name, chat_path(key), is_request)
