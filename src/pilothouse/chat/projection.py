"""What each entry of a host's journal does to the gateway's tables, and what clients hear of it."""

import re
from collections.abc import Iterator
from sqlite3 import Connection
from typing import TypeAlias

from msgspec.structs import replace

from pilothouse.agents.titles import reply_start
from pilothouse.chat import agreement
from pilothouse.protocol import journal
from pilothouse.protocol.audit import DONE, GRANT_USED, UNKNOWN, as_id
from pilothouse.protocol.catalog import Ending, EndState, home_of
from pilothouse.protocol.chat import ChatFacts, ItemUpdate, Message, Role, RunUpdate, now_ms
from pilothouse.protocol.events import AwayChange, ChatChange, ThreadChange
from pilothouse.protocol.journal import Entry
from pilothouse.protocol.requests import Approval, Question, Settled, TerminalWaiting
from pilothouse.store.gateway import audit, chats, comparisons, host_labels, inbox, marks, messages
from pilothouse.text import one_line

Announcement: TypeAlias = tuple[str, object]

_KEY = re.compile(r"[a-z0-9:_-]{1,128}")
_ENDINGS: dict[str, EndState] = {"final": "finished", "aborted": "stopped", "error": "failed"}


def apply(sql: Connection, host_id: str, entry: Entry) -> Iterator[Announcement]:
    match entry.event:
        case _ if not entry.chat_key:
            yield from _apply_to_host(sql, host_id, entry)
        case journal.ChatOpened() as opened if _is_free(sql, entry.chat_key):
            _add_chat(sql, host_id, entry, opened)
            yield chat_changed(entry.chat_key)
            if (origin := opened.facts.moved_from) and chats.host_of(sql, origin.session_key or ""):
                yield chat_changed(str(origin.session_key))  # It has a new `moved_to`.
        case _ if chats.host_of(sql, entry.chat_key) != host_id:
            pass  # A host speaks only of its own chats.
        case journal.RequestOpened(request) if request.request.session_key == entry.chat_key:
            yield from _open(sql, host_id, request)
        case journal.RequestSettled() as settled:
            yield from _settle(sql, host_id, settled)
        case journal.ToolUsed() as used:
            _audit_tool(sql, host_id, entry, used)
        case journal.GrantUsed() as used:
            _audit_grant(sql, host_id, entry, used)
        case _:
            yield from _apply_to_chat(sql, entry)


def abandon(sql: Connection, host_id: str, seq: int) -> Iterator[Announcement]:
    """We will hear no more from a host, so nothing of it may be left running or waiting."""
    yield from _withdraw_all(sql, host_id)
    for key, run_id in chats.running(sql, host_id).items():
        words = journal.notice("Pilothouse no longer follows this turn on its machine.", run_id)
        for event in (words, journal.RunEnded(run_id, "aborted")):
            yield from _apply_to_chat(sql, Entry(seq, key, now_ms(), event))


def chat_changed(key: str, **how: bool) -> Announcement:
    return "sessions.changed", ChatChange(key, **how)


def _add_chat(sql: Connection, host_id: str, entry: Entry, opened: journal.ChatOpened) -> None:
    key, inherited = entry.chat_key, opened.inherits
    if name := _name_of_source(sql, host_id, opened.facts):
        opened = replace(opened, title=name, prompt_title=None)
    chats.add(sql, key, host_id, opened, entry.at_ms)
    if inherited and chats.host_of(sql, inherited.chat_key) == host_id:
        chats.inherit_titles(sql, key, inherited.chat_key)
        if inherited.has_messages:
            messages.inherit(sql, key, inherited)
    for message in opened.messages:
        messages.put(sql, key, message)


def _name_of_source(sql: Connection, host_id: str, facts: ChatFacts) -> str | None:
    """Give a name that only the gateway keeps, which the chat's host cannot know."""
    if facts.source_thread_id is None:
        return None
    home_id = home_of(facts.source_catalog_id) or facts.source_home_id
    return marks.name_of(sql, marks.Place.of_thread(host_id, home_id, facts.source_thread_id))


def _apply_to_host(sql: Connection, host_id: str, entry: Entry) -> Iterator[Announcement]:
    match entry.event:
        case journal.HostRestarted(forgot_runs=True):
            yield from abandon(sql, host_id, entry.seq)
        case journal.HostRestarted():
            yield from _withdraw_all(sql, host_id)
        case journal.RequestOpened(Approval() as approval) if approval.request.session_key is None:
            approval.request.host_id = host_id  # A node does not get to name another.
            yield from _open(sql, host_id, approval)
        case journal.RequestSettled() as settled:
            yield from _settle(sql, host_id, settled)
        case journal.AwayChanged(away):
            yield "away.changed", AwayChange(host_id, away)
        case journal.RepliesChanged(thread_id):
            yield "sessions.catalog.replies.changed", ThreadChange(host_id, thread_id[:256])
        case journal.TerminalWaits(thread_id, place, home_id):
            yield (
                "terminal.waiting",
                TerminalWaiting(
                    host_id, thread_id[:256], one_line(place)[:500], home_id and home_id[:256]
                ),
            )


def _apply_to_chat(sql: Connection, entry: Entry) -> Iterator[Announcement]:
    key = entry.chat_key
    match entry.event:
        case journal.ChatChanged(facts) | journal.ChatOpened(facts=facts):
            chats.set_facts(sql, key, facts)
            yield chat_changed(key)
        case journal.ChatDiscarded():
            chats.remove(sql, key)
            yield chat_changed(key, deleted=True)
        case journal.ChatCleared():
            chats.clear(sql, key)
            yield chat_changed(key, cleared=True)
        case journal.QueueChanged():
            yield chat_changed(key, queue=True)
        case journal.BackgroundChanged():
            yield chat_changed(key, background=True)
        case journal.ChatUsed():
            chats.touch(sql, key, entry.at_ms)
        case journal.ChatTitled(title):
            chats.set_prompt_title(sql, key, title)
            yield chat_changed(key)
        case _:
            yield from _apply_to_messages(sql, entry)


def _apply_to_messages(sql: Connection, entry: Entry) -> Iterator[Announcement]:
    key = entry.chat_key
    match entry.event:
        case journal.MessagePut(message, if_new=True) if messages.get(sql, key, message.id):
            pass
        case journal.MessagePut(message, has_other_id=True) if shown := messages.like(
            sql, key, message
        ):
            if shown.text != message.text:
                shown.content = message.content
                yield from _put(sql, entry, shown)
        case journal.MessagePut(message, images):
            for image_id, image in images.items():
                messages.put_image(sql, key, image_id, image)
            if message.role == "user" and message.run_id:  # A steer cuts a reply short.
                yield from _end_streams(sql, entry, message.run_id, "assistant")
            yield from _put(sql, entry, message)
        case journal.PromptTaken() as taken:
            yield from _put(sql, entry, *agreement.take(sql, key, taken))
        case journal.TurnsUndone() as undone:
            yield from _put(sql, entry, *agreement.undo(sql, key, undone))
        case _:
            yield from _apply_to_run(sql, entry)


def _apply_to_run(sql: Connection, entry: Entry) -> Iterator[Announcement]:
    """What arrives of an abandoned run is kept, but must not make it look alive again."""
    key, seq = entry.chat_key, entry.seq
    match entry.event:
        case journal.RunStarted(run_id):
            chats.set_run(sql, key, run_id, entry.at_ms)
            comparisons.note_start(sql, key, run_id, entry.at_ms)
            yield "chat", RunUpdate(run_id, key, seq, "status")
            yield chat_changed(key)
        case journal.TextAppended(run_id, message_id, role, text):
            messages.append_text(sql, key, message_id, text)
            if role == "assistant" and chats.run_of(sql, key) == run_id:
                yield "chat", RunUpdate(run_id, key, seq, "delta", message_id, delta_text=text)
            else:
                yield "chat.item", ItemUpdate(key, seq, message_id, run_id, delta_text=text)
        case journal.TokensUsed(run_id, tokens):
            chats.set_tokens(sql, key, tokens)
            comparisons.note_tokens(sql, key, tokens)
            if chats.run_of(sql, key) == run_id:
                yield "chat", RunUpdate(run_id, key, seq, "status", tokens=tokens)
        case journal.RunEnded(run_id) as ended:
            yield from _end_streams(sql, entry, run_id, "assistant", "tool")
            if chats.run_of(sql, key) == run_id:
                yield from _end_run(sql, entry, ended)


def _end_streams(
    sql: Connection, entry: Entry, run_id: str, *roles: Role
) -> Iterator[Announcement]:
    for message in messages.still_streaming(sql, entry.chat_key, run_id):
        if message.role in roles:
            message.streaming = False
            yield from _put(sql, entry, message)


def _end_run(sql: Connection, entry: Entry, ended: journal.RunEnded) -> Iterator[Announcement]:
    key, run_id = entry.chat_key, ended.run_id
    yield from _put(sql, entry, *agreement.end_run(sql, key, run_id))
    chats.set_run(sql, key, None, entry.at_ms)
    comparisons.note_end(sql, key, entry.at_ms)
    ending = RunUpdate(run_id, key, entry.seq, ended.state, reason=ended.reason)
    ending.error_message, ending.goes_on = ended.error_message, ended.goes_on
    if ended.answer:
        ending.message = journal.notice(ended.answer, run_id).message
    elif ended.state == "final":
        silence = Message(run_id, "assistant", [], entry.at_ms, run_id)
        ending.message = messages.last_reply(sql, key, run_id) or silence
    words = reply_start(ended.error_message or (ending.message.text if ending.message else ""))
    chats.set_ending(sql, key, Ending(_ENDINGS[ended.state], entry.at_ms, words))
    yield "chat", ending
    yield chat_changed(key)


def _put(sql: Connection, entry: Entry, *changed: Message) -> Iterator[Announcement]:
    key = entry.chat_key
    for message in changed:
        if messages.put(sql, key, message):
            yield "chat.item", ItemUpdate(key, entry.seq, message.id, message.run_id, message)


def _is_free(sql: Connection, key: str) -> bool:
    return bool(_KEY.fullmatch(key)) and chats.host_of(sql, key) is None


def _audit_tool(sql: Connection, host_id: str, entry: Entry, used: journal.ToolUsed) -> None:
    action, detail, outcome = (
        one_line(t or "")[:64] for t in (used.action, used.detail, used.outcome)
    )
    record = audit.Record("a chat's model", action, host_id, as_id(used.thread_id))
    record.session_key, record.detail, record.outcome = entry.chat_key, detail, outcome or UNKNOWN
    audit.add(sql, record, f"{host_id} {used.id[:64]}")


def _audit_grant(sql: Connection, host_id: str, entry: Entry, used: journal.GrantUsed) -> None:
    actor, device_id = audit.granter(sql, entry.chat_key, used.subject, used.cwd)
    record = audit.Record(actor, "approval", host_id, detail=GRANT_USED, device_id=device_id)
    if chat := chats.get(sql, entry.chat_key):
        record.place_in(chat)
    record.subject, record.cwd, record.outcome = used.subject, used.cwd, DONE
    record.at_ms = min(record.at_ms, entry.at_ms)  # A node may have been offline since.
    audit.add(sql, record)


def _withdraw_all(sql: Connection, host_id: str) -> Iterator[Announcement]:
    for request in inbox.waiting(sql, host_id):
        withdrawn = journal.RequestSettled(request.id, "withdrawn", "restart")
        yield from _settle(sql, host_id, withdrawn)


def _open(sql: Connection, host_id: str, request: Approval | Question) -> Iterator[Announcement]:
    request.host_label = host_labels.get(sql, host_id)  # An approver may be able to list no hosts.
    if inbox.add(sql, host_id, request):
        yield f"{_family(request)}.requested", request


def _settle(
    sql: Connection, host_id: str, settled: journal.RequestSettled
) -> Iterator[Announcement]:
    if request := inbox.take(sql, host_id, settled.request_id):
        news = Settled(request.id, settled.decision, settled.by, request.request.session_key)
        yield f"{_family(request)}.resolved", news


def _family(request: Approval | Question) -> str:
    return "plugin.approval" if isinstance(request, Approval) else "question"
