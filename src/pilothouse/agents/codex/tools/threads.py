"""`codex_threads`: managing the threads of the caller's own Codex home."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.native import Thread
from pilothouse.agents.codex.home import summaries
from pilothouse.agents.codex.home.home import CodexHome
from pilothouse.agents.codex.tools import views
from pilothouse.agents.codex.tools.call import Arguments, Call, Grant
from pilothouse.agents.homes import Homes
from pilothouse.agents.requests import Permission
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.methods.operations import Rebind
from pilothouse.protocol.refusals import bad_cursor, model_locked, refusal
from pilothouse.protocol.shape import JsonObject
from pilothouse.runner import rows
from pilothouse.runner.archive import Archiver
from pilothouse.runner.chats import Chats
from pilothouse.store.host.binding import Binding
from pilothouse.store.host.bindings import Bindings
from pilothouse.text import one_line

_TAKES = {
    "list": {"archived", "cursor", "limit", "search"},
    "read": {"thread_id", "include_turns"},
    "fork": {"thread_id", "attach"},
    "rename": {"thread_id", "name"},
    "archive": {"thread_id", "confirm"},
    "unarchive": {"thread_id"},
}


class ThreadArguments(Arguments):
    """One flat object, since not every model's API takes a choice of several."""

    action: Literal["list", "read", "fork", "rename", "archive", "unarchive"]
    thread_id: Annotated[str, Meta(max_length=256, description="For all but list.")] = ""
    archived: Annotated[bool, Meta(description="list: archived threads instead.")] = False
    cursor: Annotated[str, Meta(max_length=4096, description="list: go on from a page.")] = ""
    limit: Annotated[int, Meta(ge=1, le=100, description="list: how many.")] = 20
    search: Annotated[str, Meta(max_length=500, description="list: text in a first prompt.")] = ""
    include_turns: Annotated[bool, Meta(description="read: add the newest 20 turns.")] = False
    attach: Annotated[bool, Meta(description="fork: move this chat to the fork.")] = True
    name: Annotated[str, Meta(max_length=500, description="rename: the new name.")] = ""
    confirm: Annotated[bool, Meta(description="archive: must be true.")] = False

    def __post_init__(self) -> None:
        self.thread_id = self.thread_id.strip().lower()
        if self.action != "list" and not self.thread_id:
            raise ValueError(f"`{self.action}` needs `thread_id`")
        if self.action == "rename" and not one_line(self.name):
            raise ValueError("`rename` needs `name`")
        for field in msgspec.structs.fields(self)[1:]:
            if getattr(self, field.name) != field.default and field.name not in _TAKES[self.action]:
                raise ValueError(f"`{self.action}` does not take `{field.name}`")


@dataclass(frozen=True)
class ThreadTool:
    homes: Homes
    bindings: Bindings
    archiver: Archiver
    chats: Chats

    async def run(self, call: Call, arguments: ThreadArguments) -> JsonObject:
        chat = self.bindings.get(call.caller.chat_key) if call.caller.chat_key else None
        _permit(call, chat, arguments)
        home = await self.homes.connect(chat) if chat else self.homes.default
        assert isinstance(home, CodexHome), "Only Codex runs chats."
        codex = await home.connection.connect()
        if arguments.action == "list":
            return await _list(call, codex, arguments)
        thread = await _read(codex, arguments.thread_id)
        done = {"action": arguments.action, "threadId": thread.id}
        match arguments.action:
            case "read":
                view = views.metadata(thread, raw=call.raw)
                if arguments.include_turns:
                    view = await views.with_turns(call.reader, codex, thread)
                return {"summary": f"Codex thread {thread.id}.", "thread": view}
            case "fork":
                fork = await self._fork(home, thread, chat if arguments.attach else None)
                return {
                    "summary": f"Forked it as {fork.id}.",
                    "action": "fork",
                    "sourceThreadId": thread.id,
                    "thread": views.metadata(fork, raw=call.raw),
                    "attached": arguments.attach,
                }
            case "rename":
                await codex.rename(thread.id, name := one_line(arguments.name))
                return {"summary": f"Renamed {thread.id}.", "name": name} | done
            case "archive":
                await self._archive(call, home, thread)
                return {"summary": f"Archived {thread.id}."} | done
            case "unarchive":
                await self.archiver.restore(home, thread.id)
                restored = views.metadata(await _read(codex, thread.id), raw=call.raw)
                return {"summary": f"Restored {thread.id}.", "thread": restored} | done

    async def _fork(self, home: CodexHome, source: Thread, chat: Binding | None) -> Thread:
        if reason := rows.status_block(summaries.status_of(source.status)):
            raise refusal(reason)
        if source.archived:
            raise RefusedError(Reason.NOT_FOUND, "That thread is archived. Unarchive it first.")
        codex, leases = await home.connection.connect(), home.connection.leases
        # Left to itself, Codex would give the history to its default provider.
        provider, model = source.model_provider or None, source.model
        fork = (await codex.fork(source.id, stored=True, provider=provider, model=model)).thread
        leases.let_go(codex, fork.id)
        await leases.all_let_go()
        if chat:
            try:
                async with self.bindings.lock(chat.chat_key):
                    # The folder stays, or a model could choose where its next turn may write.
                    moved = Rebind(chat_key=chat.chat_key, thread=fork.id, cwd=chat.cwd)
                    await self.chats.move(self.bindings.get(chat.chat_key), moved)
            except RefusedError:
                await home.driver.delete(fork.id)
                raise
        return fork

    async def _archive(self, call: Call, home: CodexHome, thread: Thread) -> None:
        descendants = await self.archiver.check(home, thread.id, any_kind=True)
        if confirm := call.caller.confirm:
            if not await confirm(_archive_approval(thread, descendants)):
                raise RefusedError(
                    Reason.CONFIRMATION_REQUIRED, "The operator did not allow that. Leave it."
                )
            agreed = descendants
        else:
            agreed = []
        await self.archiver.archive(home, thread.id, agreed, any_kind=True)


def _permit(call: Call, chat: Binding | None, arguments: ThreadArguments) -> None:
    attaching = arguments.action == "fork" and arguments.attach
    if chat and chat.supervised:
        if attaching:
            raise model_locked("move to a fork; set `attach` to false")
        if (arguments.action, arguments.thread_id) == ("archive", chat.thread_id):
            raise model_locked("archive that session")
    if arguments.search or arguments.include_turns:
        call.require(Grant.RAW, "read or search transcripts")
    if arguments.action not in ("list", "read"):
        call.require(Grant.WRITE, f"{arguments.action} threads")
    if attaching and not chat:
        raise RefusedError(Reason.BAD_PARAMS, "There is no chat to attach. Set `attach` to false.")
    if arguments.action == "archive" and not arguments.confirm:
        raise RefusedError(
            Reason.CONFIRMATION_REQUIRED,
            "Set `confirm` to true, once you are sure that no other Codex runs that thread.",
        )


async def _list(call: Call, codex: Codex, arguments: ThreadArguments) -> JsonObject:
    try:
        page = await codex.list_threads(
            arguments.cursor or None,
            limit=arguments.limit,
            archived=arguments.archived,
            prompt_has=arguments.search or None,
        )
    except CodexError as error:
        raise (bad_cursor() if arguments.cursor else error) from None
    data = [views.metadata(thread, raw=call.raw) for thread in page.data]
    more = {"nextCursor": page.next_cursor} if page.next_cursor else {}
    return {"summary": f"{len(data)} Codex thread(s).", "data": data, **more}


async def _read(codex: Codex, thread_id: str) -> Thread:
    with suppress(CodexError):
        if (thread := await codex.read_thread(thread_id)).id == thread_id:
            return thread
    raise RefusedError(Reason.NOT_FOUND, "There is no such thread. Give a whole id from `list`.")


def _archive_approval(thread: Thread, descendants: list[str]) -> Permission:
    notes = [
        one_line(f"Session: {thread.name or 'unnamed'} ({thread.id}), in {thread.cwd}"),
        *(f"With the session that it spawned: {each}" for each in descendants),
        "Allow this only if no other Codex client runs it. Pilothouse cannot see them all, and one "
        "could start between its checks and the archive.",
    ]
    return Permission("archive", "Archive this session?", {"allowed": True}, {}, notes=notes)
