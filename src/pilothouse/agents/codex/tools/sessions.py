"""The five tools that look at sessions and steer them. None ever starts or resumes one."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Annotated, Literal, NamedTuple, TypeVar

from msgspec import Meta

from pilothouse.agents.codex.appserver.api import THREADS_PER_PAGE, Codex
from pilothouse.agents.codex.appserver.errors import CodexError, UnavailableError
from pilothouse.agents.codex.appserver.native import Thread
from pilothouse.agents.codex.driver import shared_server
from pilothouse.agents.codex.tools import views
from pilothouse.agents.codex.tools.call import Arguments, Call, Grant, ThreadId
from pilothouse.agents.codex.tools.endpoints import ToolEndpoint
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.shape import JsonObject

T = TypeVar("T")

_ENDPOINT_SECONDS = 20
_MOST_PAGES = 100
_LOADED = (
    " loaded on these endpoints. Others may be running: this leaves out those of other Codex "
    "processes, such as terminals and editors, and stored ones. `include_stored` adds both, and "
    "the command `pilothouse codex sessions` shows which run, on every machine."
)
_WITH_STORED = (
    ", without archived ones and those of `codex exec`. One that is `notLoaded` may be running in "
    "another Codex process, such as a terminal or an editor. The command "
    "`pilothouse codex sessions` shows which run, on every machine."
)


class _Found(NamedTuple):
    endpoint_id: str
    codex: Codex
    thread: Thread


async def probe(call: Call, arguments: Arguments) -> JsonObject:
    endpoints = call.endpoints
    answers, errors = await _ask_each(endpoints, lambda _, codex: codex.ping())
    failed = {error["endpointId"]: error for error in errors}
    return {
        "summary": f"{len(answers)} of {len(endpoints)} Codex endpoints answer.",
        "endpoints": [endpoint.described() for endpoint in endpoints],
        "health": [failed.get(e.id, {"endpointId": e.id, "ok": True}) for e in endpoints],
    }


class ListArguments(Arguments):
    include_stored: Annotated[bool, Meta(description="Add threads that are not loaded.")] = False
    max_stored_sessions: Annotated[
        int, Meta(ge=1, le=1000, description="The most stored threads from each endpoint.")
    ] = 200


async def list_sessions(call: Call, arguments: ListArguments) -> JsonObject:
    most, cut_short = arguments.max_stored_sessions, list[str]()

    async def ask(endpoint_id: str, codex: Codex) -> list[JsonObject]:
        found = await _loaded(codex)
        if arguments.include_stored:
            stored = await _stored(codex, most + 1, {thread.id for thread in found})
            found += stored[:most]
            if len(stored) > most:
                cut_short.append(endpoint_id)
        return [views.session(endpoint_id, thread, raw=call.raw) for thread in found]

    answers, errors = await _ask_each(call.endpoints, ask)
    sessions = [session for answer in answers for session in answer]
    scope = _WITH_STORED if arguments.include_stored else _LOADED
    summary = f"{len(sessions)} Codex session(s){scope}"
    if cut_short:
        summary += f" Only the newest {most} stored ones are listed; see `max_stored_sessions`."
    if errors:
        summary += f" {len(errors)} endpoint(s) failed, and their sessions are missing."
    return {"summary": summary, "sessions": sessions, "errors": errors}


class _Located(Arguments):
    thread_id: ThreadId
    endpoint_id: Annotated[str, Meta(description="Left out, every endpoint is tried.")] = ""


class ReadArguments(_Located):
    include_turns: Annotated[bool, Meta(description="Add the newest 20 turns.")] = False


async def read(call: Call, arguments: ReadArguments) -> JsonObject:
    call.require(Grant.RAW, "read transcripts")
    _, codex, thread = await _locate(call, arguments)
    view = views.metadata(thread, raw=True)
    if arguments.include_turns:
        view = await views.with_turns(call.reader, codex, thread)
    return {"summary": f"Codex session {thread.id}.", "response": {"thread": view}}


class SendArguments(_Located, kw_only=True):
    text: Annotated[str, Meta(pattern=r"\S", max_length=1_000_000, description="What to add.")]
    mode: Annotated[
        Literal["auto", "start", "steer"], Meta(description="`start` is always refused.")
    ] = "auto"


async def send(call: Call, arguments: SendArguments) -> JsonObject:
    call.require(Grant.WRITE, "steer sessions")
    if arguments.mode == "start":
        raise RefusedError(
            Reason.BAD_PARAMS, f"This tool never starts a turn. {shared_server.USE_THE_CATALOG}"
        )
    found = await _locate(call, arguments)
    turn_id = await shared_server.steer(found.codex, found.thread, arguments.text)
    result = _turn(found, turn_id) | {"mode": "steer"}
    return {"summary": f"Steered the turn {turn_id}.", "result": result}


class InterruptArguments(_Located):
    turn_id: Annotated[str, Meta(description="Stop the running turn only if it is this one.")] = ""


async def interrupt(call: Call, arguments: InterruptArguments) -> JsonObject:
    call.require(Grant.WRITE, "interrupt sessions")
    found = await _locate(call, arguments)
    turn_id = await shared_server.interrupt(found.codex, found.thread, arguments.turn_id.strip())
    return {"summary": f"Interrupted the turn {turn_id}.", "result": _turn(found, turn_id)}


async def _ask_each(
    endpoints: list[ToolEndpoint], question: Callable[[str, Codex], Awaitable[T]]
) -> tuple[list[T], list[JsonObject]]:
    """Ask side by side. Give the answers, and an entry for each endpoint that failed."""

    async def ask(endpoint: ToolEndpoint) -> T | RefusedError:
        try:
            async with asyncio.timeout(_ENDPOINT_SECONDS):
                return await question(endpoint.id, await endpoint.connect())
        except TimeoutError:
            return UnavailableError("It did not answer in time. Try again.")
        except RefusedError as error:
            return error

    outcomes = await asyncio.gather(*map(ask, endpoints))
    return [each for each in outcomes if not isinstance(each, RefusedError)], [
        {"endpointId": endpoint.id, "ok": False, "reason": each.reason, "detail": str(each)}
        for endpoint, each in zip(endpoints, outcomes, strict=True)
        if isinstance(each, RefusedError)
    ]


async def _loaded(codex: Codex) -> list[Thread]:
    ids: dict[str, None] = {}
    cursor = None
    for _ in range(_MOST_PAGES):
        page = await codex.list_loaded(cursor)
        ids |= dict.fromkeys(page.data)
        if not (cursor := page.next_cursor):
            break
    found = await asyncio.gather(*(_read(codex, thread_id) for thread_id in ids))
    return [thread for thread in found if thread and not thread.ephemeral]


async def _stored(codex: Codex, most: int, loaded: set[str]) -> list[Thread]:
    found: dict[str, Thread] = {}
    cursor = None
    for _ in range(_MOST_PAGES):
        page = await codex.list_threads(cursor, limit=min(most - len(found), THREADS_PER_PAGE))
        found |= {thread.id: thread for thread in page.data if thread.id not in loaded}
        if len(found) >= most or not (cursor := page.next_cursor):
            break
    return list(found.values())[:most]


async def _read(codex: Codex, thread_id: str) -> Thread | None:
    with suppress(CodexError):
        thread = await codex.read_thread(thread_id)
        return thread if thread.id == thread_id else None
    return None


async def _locate(call: Call, wanted: _Located) -> _Found:
    thread_id, every = wanted.thread_id.strip().lower(), call.endpoints
    endpoints = [each for each in every if wanted.endpoint_id.strip() in ("", each.id)]
    if not endpoints:
        ids = ", ".join(each.id for each in every)
        raise RefusedError(Reason.NOT_FOUND, f"There is no such endpoint. Use one of: {ids}.")

    async def ask(endpoint_id: str, codex: Codex) -> _Found | None:
        thread = await _read(codex, thread_id)
        return _Found(endpoint_id, codex, thread) if thread else None

    answers, errors = await _ask_each(endpoints, ask)
    found = [answer for answer in answers if answer]
    if len(found) == 1:
        return found[0]
    if found:
        places = ", ".join(f"{each.endpoint_id} ({each.thread.status.type})" for each in found)
        raise RefusedError(
            Reason.AMBIGUOUS_ID, f"That thread is on {places}. Name one with `endpoint_id`."
        )
    silent = "".join(f" The endpoint {e['endpointId']} failed: {e['detail']}" for e in errors)
    raise RefusedError(
        Reason.NOT_FOUND if answers else errors[0]["reason"],
        f"That thread was not found. Give a whole id from `codex_sessions_list`.{silent}",
    )


def _turn(found: _Found, turn_id: str) -> JsonObject:
    return {"endpointId": found.endpoint_id, "threadId": found.thread.id, "turnId": turn_id}
