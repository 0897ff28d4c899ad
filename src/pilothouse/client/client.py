"""The typed calls."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self, TypeAlias, TypeVar

import msgspec

from pilothouse.client.discovery import find_gateway
from pilothouse.client.link import Link, gone
from pilothouse.errors import ConnectionFailedError, Reason, RefusedError
from pilothouse.protocol.catalog import (
    CATALOG_ID,
    LOCAL_HOST_ID,
    Catalogs,
    Continued,
    Host,
    Matches,
    Row,
    Transcript,
)
from pilothouse.protocol.chat import (
    Aborted,
    Chat,
    Chats,
    History,
    Image,
    ItemUpdate,
    RunUpdate,
    Sent,
)
from pilothouse.protocol.devices import Device, Devices, Invitation
from pilothouse.protocol.frames import Event
from pilothouse.protocol.nodes import Node, NodeInvitation, Nodes, PairRequest, PairRequests
from pilothouse.protocol.requests import Approval, Decision, Question, Questions, Settled
from pilothouse.protocol.scopes import Scope

T = TypeVar("T")

Update: TypeAlias = RunUpdate | ItemUpdate | Approval | Question | Settled

_UPDATES: dict[str, type[Update]] = {
    "chat": RunUpdate,
    "chat.item": ItemUpdate,
    "plugin.approval.requested": Approval,
    "plugin.approval.resolved": Settled,
    "question.requested": Question,
    "question.resolved": Settled,
}
_WHOLE_HOST_ID = re.compile(r"node:[0-9a-f]{64}")
_WHOLE_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Client:
    """A connection to a gateway, to use with `async with`.

    With no `url` or `token` it uses `PILOTHOUSE_URL` and `PILOTHOUSE_TOKEN`, or else the gateway
    that runs on this machine. Wherever a `thread` is taken, a unique prefix or suffix of its id
    will do. A refusal raises `RefusedError`, and a lost connection `ConnectionFailedError`.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 30,
        scopes: Sequence[str] = (Scope.ADMIN,),
    ) -> None:
        self._url = url
        self._token = token
        self._timeout = timeout
        self._scopes = scopes
        self._open_link: Link | None = None

    async def __aenter__(self) -> Self:
        target = find_gateway(self._url, self._token)
        self._open_link = await Link.open(target, self._scopes, self._timeout)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._link.close()

    async def call(self, method: str, params: Mapping[str, Any] | None = None) -> Any:
        """Call any method of the wire, and give its result as plain JSON data."""
        return await self._link.call(method, params or {}, self._timeout)

    async def list_threads(
        self,
        *,
        search: str | None = None,
        cwd: str | None = None,
        limit: int = 50,
        host_id: str | None = None,
        cursor: str | None = None,
    ) -> list[Host]:
        """Give each host's newest threads. A host's `next_cursor` goes with its `host_id`."""
        if cursor and not host_id:
            raise RefusedError(Reason.BAD_PARAMS, "A cursor belongs to one host. Name that too.")
        listed = await self._call(
            Catalogs,
            "sessions.catalog.list",
            catalogId=CATALOG_ID,
            search=search,
            cwd=cwd,
            limitPerHost=limit,
            hostIds=[host_id] if host_id else None,
            cursors={host_id: cursor} if cursor else None,
        )
        return [host for catalog in listed.catalogs for host in catalog.hosts]

    async def resolve_thread(self, thread: str, *, host_id: str = LOCAL_HOST_ID) -> str:
        """Give the whole id of the one thread whose id starts or ends so."""
        thread = thread.strip().lower()
        if _WHOLE_ID.fullmatch(thread):
            return thread
        found = await self._call(
            Matches, "sessions.catalog.resolve", catalogId=CATALOG_ID, id=thread, hostId=host_id
        )
        ids = [match.thread_id for match in found.matches]
        return _only(ids, "thread", thread, "See `pilothouse codex sessions`.")

    async def get_thread(self, thread: str, *, host_id: str = LOCAL_HOST_ID) -> Row:
        return await self._call(Row, "sessions.catalog.get", **await self._locator(thread, host_id))

    async def read_thread(
        self,
        thread: str,
        *,
        host_id: str = LOCAL_HOST_ID,
        limit: int = 50,
        cursor: str | None = None,
        item_id: str | None = None,
    ) -> Transcript:
        """Give a page of a transcript or, with `item_id`, that one item unclipped."""
        params = await self._locator(thread, host_id)
        return await self._call(
            Transcript,
            "sessions.catalog.read",
            **params,
            limit=limit,
            cursor=cursor,
            itemId=item_id,
        )

    async def continue_thread(
        self, thread: str, *, cwd: str | os.PathLike[str] | None = None, fresh: bool = False
    ) -> str:
        """Give the key of the thread's chat, branching it first if it has none or `fresh`."""
        continued = await self._call(
            Continued,
            "sessions.catalog.continue",
            **await self._locator(thread),
            cwd=os.fspath(cwd) if cwd else None,
            fresh=fresh or None,
        )
        return continued.session_key

    async def discard_branch(self, thread: str, *, key: str | None = None) -> None:
        """Drop a thread's branch, if it has not started or has lost its own thread."""
        params = await self._locator(thread)
        await self._call(object, "sessions.catalog.discard", **params, sessionKey=key)

    async def archive_thread(
        self, thread: str, *, confirm_no_other_runner: bool, include_descendants: bool = False
    ) -> None:
        await self._call(
            object,
            "sessions.catalog.archive",
            **await self._locator(thread),
            confirmNoOtherRunner=confirm_no_other_runner,
            includeDescendants=include_descendants or None,
        )

    async def unarchive_thread(self, thread: str) -> None:
        """Undo an archive that was made through the gateway in the last ten minutes."""
        await self._call(object, "sessions.catalog.unarchive", **await self._locator(thread))

    async def list_chats(
        self,
        *,
        search: str | None = None,
        limit: int = 100,
        offset: int = 0,
        include_hidden: bool = False,
    ) -> Chats:
        return await self._call(
            Chats,
            "sessions.list",
            search=search,
            limit=limit,
            offset=offset,
            includeHidden=include_hidden or None,
        )

    async def find_chat(self, key: str) -> Chat:
        """Give the one chat whose key, or the id at its end, starts or ends so."""
        key = key.strip().lower()
        listed = await self.list_chats(search=key, limit=1000, include_hidden=True)
        chats = {
            chat.key: chat
            for chat in listed.sessions
            if chat.key.startswith(key)
            or chat.key.endswith(key)
            or chat.key.rpartition(":")[2].startswith(key)
        }
        hint = "`pilothouse codex continue THREAD` gives the key of a thread's chat."
        return chats[_only(list(chats), "chat", key, hint)]

    async def history(self, key: str, *, limit: int = 250, offset: int = 0) -> History:
        return await self._call(History, "chat.history", sessionKey=key, limit=limit, offset=offset)

    async def send(
        self, key: str, message: str, *, images: Sequence[Image] = (), run_id: str | None = None
    ) -> Sent:
        """Start a turn. Sending again with the same `run_id` starts no second one."""
        return await self._call(
            Sent,
            "chat.send",
            sessionKey=key,
            message=message,
            idempotencyKey=run_id or os.urandom(16).hex(),
            attachments=list(images) or None,
        )

    async def converse(
        self, key: str, message: str, *, images: Sequence[Image] = ()
    ) -> AsyncIterator[Update]:
        """Send a message and give all that follows, up to the update that ends its run."""
        with self.updates(key) as updates:
            sent = await self.send(key, message, images=images)
            async for update in updates:
                yield update
                if (
                    isinstance(update, RunUpdate)
                    and update.run_id == sent.run_id
                    and update.ends_run
                ):
                    return

    @contextmanager
    def updates(self, key: str | None = None) -> Iterator[AsyncIterator[Update]]:
        """Collect the updates of one chat, or of all, from the moment that this is entered."""
        with self._link.listening() as events:
            yield _Updates(events, key)

    async def steer(self, key: str, message: str) -> None:
        await self._call(object, "chat.steer", sessionKey=key, message=message)

    async def abort(self, key: str) -> bool:
        """Stop the chat's turn, and say whether it had one."""
        return (await self._call(Aborted, "chat.abort", sessionKey=key)).aborted

    async def approvals(self) -> list[Approval]:
        return await self._call(list[Approval], "plugin.approval.list")

    async def decide(self, approval_id: str, decision: Decision) -> None:
        await self._call(object, "plugin.approval.resolve", id=approval_id, decision=decision)

    async def questions(self) -> list[Question]:
        return (await self._call(Questions, "question.list")).questions

    async def answer(self, question_id: str, answers: Mapping[str, Sequence[str]] | None) -> None:
        """Answer each field by its id, or with None decline the whole question."""
        reply = {"decline": True} if answers is None else {"answers": dict(answers)}
        await self._call(object, "question.resolve", id=question_id, **reply)

    async def invite_device(
        self, *, name: str | None = None, scopes: Sequence[str] = ()
    ) -> Invitation:
        """Make a link that logs one browser in, with our scopes or with fewer."""
        return await self._call(Invitation, "device.invite", name=name, scopes=list(scopes) or None)

    async def list_devices(self) -> list[Device]:
        return (await self._call(Devices, "device.list")).devices

    async def revoke_device(self, device: str) -> None:
        """Log out the one device whose id starts or ends so."""
        ids = {each.id: each.id for each in await self.list_devices()}
        device_id = _named(ids, "device", device, "See `pilothouse devices list`.")
        await self._call(object, "device.revoke", id=device_id)

    async def invite_node(self) -> NodeInvitation:
        return await self._call(NodeInvitation, "node.invite")

    async def list_nodes(self) -> list[Node]:
        return (await self._call(Nodes, "node.list")).nodes

    async def node_requests(self) -> list[PairRequest]:
        return (await self._call(PairRequests, "node.pair.list")).pending

    async def approve_node(self, request: str) -> None:
        """Approve the one request whose id, or whose node's id, starts or ends so."""
        pending = await self.node_requests()
        ids = {name: r.request_id for r in pending for name in (r.request_id, r.node_id)}
        request_id = _named(ids, "request", request, "See `pilothouse nodes list`.")
        await self._call(object, "node.pair.approve", requestId=request_id)

    async def revoke_node(self, node: str) -> None:
        await self._call(
            object, "node.revoke", nodeId=(await self._node(node)).removeprefix("node:")
        )

    async def resolve_host(self, host: str) -> str:
        """Give the whole id of a host from its name, or from a start or end of its node's id."""
        host = host.strip()
        if host.lower() in (LOCAL_HOST_ID, "local"):
            return LOCAL_HOST_ID
        return host if _WHOLE_HOST_ID.fullmatch(host) else await self._node(host)

    async def _node(self, node: str) -> str:
        nodes = await self.list_nodes()
        named = [n.host_id for n in nodes if n.display_name.casefold() == node.strip().casefold()]
        ids = {name: n.host_id for n in nodes for name in (n.node_id, n.host_id)}
        hint = "Use gateway:local, or see `pilothouse nodes list`."
        return named[0] if len(named) == 1 else _named(ids, "node", node, hint)

    @property
    def _link(self) -> Link:
        if self._open_link is None:
            raise ConnectionFailedError("The client is not connected. Use it with `async with`.")
        return self._open_link

    async def _call(self, result: type[T], method: str, **params: object) -> T:
        given = {name: value for name, value in params.items() if value is not None}
        try:
            return msgspec.convert(await self.call(method, given), result)
        except msgspec.ValidationError as error:
            raise ConnectionFailedError(
                f"The answer to {method} was not understood ({error}). Is this Pilothouse?"
            ) from error

    async def _locator(self, thread: str, host_id: str = LOCAL_HOST_ID) -> dict[str, str]:
        thread_id = await self.resolve_thread(thread, host_id=host_id)
        return {"catalogId": CATALOG_ID, "hostId": host_id, "threadId": thread_id}


class _Updates:
    """Not a generator, so that a wait for the next update can be cancelled and tried again."""

    def __init__(self, events: asyncio.Queue[Event | None], key: str | None) -> None:
        self._events = events
        self._key = key

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Update:
        while event := await self._events.get():
            if shape := _UPDATES.get(event.event):
                update: Update = msgspec.convert(event.payload, shape)
                about = update.request if isinstance(update, Approval | Question) else update
                if self._key in (None, about.session_key):
                    return update
        self._events.put_nowait(None)
        raise gone()


def _named(ids: Mapping[str, str], kind: str, fragment: str, hint: str) -> str:
    """Give the one id that has a name which starts or ends with a fragment."""
    part = fragment.strip().lower()
    found = {
        i for name, i in ids.items() if part and (name.startswith(part) or name.endswith(part))
    }
    return _only(sorted(found), kind, fragment, hint)


def _only(matches: list[str], kind: str, fragment: str, hint: str) -> str:
    if not matches:
        raise RefusedError(Reason.NOT_FOUND, f"No {kind} matches {fragment!r}. {hint}")
    if len(matches) > 1:
        raise RefusedError(
            Reason.AMBIGUOUS_ID,
            f"More than one {kind} matches {fragment!r}, such as {matches[0]} and {matches[1]}. "
            "Give more of it.",
            {"matches": matches},
        )
    return matches[0]
