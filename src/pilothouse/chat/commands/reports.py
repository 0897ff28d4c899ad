"""The commands that only tell."""

import time
from pathlib import PureWindowsPath

from pilothouse.chat.commands import settings
from pilothouse.chat.commands.call import Answer, Arguments, Call
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.interfaces import CatalogHost, ListQuery
from pilothouse.protocol.catalog import Row
from pilothouse.protocol.chat import Chat
from pilothouse.protocol.ids import short_host_id
from pilothouse.protocol.methods.operations import ListModels, ListThreads
from pilothouse.text import one_line

_SESSIONS_SHOWN = 20
_MOST_PAGES = 10
_LATEST_SECONDS = 10**10  # A thread's file may claim any time, and the system can spell only some.


async def status(call: Call, arguments: Arguments) -> Answer:
    chat = call.chat
    try:
        offer = await call.perform(ListModels(chat_key=call.key))
        login = f" It needs a login: {offer.login_command}" if offer.login_command else ""
        whose = "your own" if offer.home == "user" else "a separate"
        codex = f"Codex {offer.codex_version}, with {whose} login and settings.{login}"
    except RefusedError as error:
        codex = str(error)
    lines = [
        codex,
        _binding(chat),
        settings.describe_model(chat),
        settings.describe_effort(chat),
        settings.describe_plan(chat),
        settings.describe_fast(chat),
        settings.describe_permissions(chat),
        f"{'A turn is running' if chat.run_id else 'Idle'}; {chat.tokens.total:,} tokens used.",
    ]
    return Answer("\n".join(lines))


async def binding(call: Call, arguments: Arguments) -> Answer:
    return Answer(_binding(call.chat))


async def models(call: Call, arguments: Arguments) -> Answer:
    lines = [
        one_line(f"{model.id}{' (in use)' * (model.id == call.chat.model)} {model.description}")
        for model in (await call.perform(ListModels(chat_key=call.key))).models
    ]
    return Answer("\n".join(lines) or "Codex lists no models.")


async def threads(call: Call, arguments: Arguments) -> Answer:
    found = await call.perform(
        ListThreads(chat_key=call.key, search=one_line(arguments.first or ""))
    )
    empty = "No title matches." if arguments.first else "This chat's Codex has no sessions."
    return Answer("\n".join(_line(row, call.chat) for row in found) or empty)


async def sessions(call: Call, arguments: Arguments) -> Answer:
    host, query = host_named(call, arguments.options["machine"]), ListQuery(limit=100)
    found: list[Row] = []
    for _ in range(_MOST_PAGES):
        page = await host.list_rows(query)
        found += [row for row in page.rows if row.source == "cli"]
        query.cursor = page.next_cursor
        if len(found) >= _SESSIONS_SHOWN or not query.cursor:
            break
    lines = [_line(row, call.chat) for row in found[:_SESSIONS_SHOWN]]
    return Answer("\n".join(lines) or f"{host.label} has no terminal sessions.")


def host_named(call: Call, name: str) -> CatalogHost:
    call.require_catalog()
    match call.hosts.named(name):
        case [host]:
            return host
        case hosts:
            known = ", ".join(
                f"{h.label} ({short_host_id(h.host_id)})" for h in call.hosts.catalogs()[:20]
            )
            cause = "More than one machine" if hosts else "No machine"
            reason = Reason.AMBIGUOUS_ID if hosts else Reason.NOT_FOUND
            raise RefusedError(reason, f"{cause} is named {name[:80]!r}. Choose one of: {known}.")


def _binding(chat: Chat) -> str:
    store = "Codex" if chat.model_locked else "Pilothouse"
    source = f", branched from {chat.source_thread_id}" if chat.source_thread_id else ""
    if origin := chat.moved_from:
        source = f", branched from {origin.thread_id or origin.session_key} on {origin.host_label}"
    thread = (
        f"Its Codex session is {chat.thread_id}"
        if chat.thread_id
        else "It has no Codex session yet"
    )
    return f"A chat on {chat.host_label}, in {chat.cwd}{source}. It is stored in {store}. {thread}."


def _line(row: Row, chat: Chat) -> str:
    seconds = min(max(row.recency_at or 0, 0), _LATEST_SECONDS)
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
    mark = "this chat" if row.session_key == chat.key else "has a chat" if row.session_key else None
    parts = [row.thread_id, when, PureWindowsPath(row.cwd or "").name, row.name, mark]
    return one_line(" · ".join(filter(None, parts)))
