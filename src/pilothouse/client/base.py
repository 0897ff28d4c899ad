"""A client's connection, and finding a thing by part of its id."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any, Self, TypeVar, cast

from pilothouse.client.discovery import find_gateway
from pilothouse.client.link import Events, Link
from pilothouse.errors import ConnectionFailedError, Reason, RefusedError
from pilothouse.protocol.chat import Branched
from pilothouse.protocol.ids import has_part
from pilothouse.protocol.methods.base import Request
from pilothouse.protocol.methods.catalog import Subscribe
from pilothouse.protocol.scopes import Scope

T = TypeVar("T")


class Connected:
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
        return await self._link.call(method, dict(params or {}), self._timeout)

    @asynccontextmanager
    async def events(self, *, rows: bool = False) -> AsyncIterator[AsyncIterator[tuple[str, Any]]]:
        """Collect the name and plain payload of every event, from the moment that this is entered.

        With `rows`, `sessions.catalog.changed` is among them.
        """
        with self._link.listening() as queue:
            if rows:
                await self._ask(Subscribe())
            yield Events(queue)

    @property
    def _link(self) -> Link:
        if self._open_link is None:
            raise ConnectionFailedError("The client is not connected. Use it with `async with`.")
        return self._open_link

    async def _ask(self, request: Request[T], *, patiently: bool = False) -> T:
        """Asked `patiently`, it may take as long as the connection lasts."""
        method, timeout = request.method, None if patiently else self._timeout
        answer = await self._link.call(method.name, request, timeout, method.answer_type)
        return cast(T, method.from_answer(answer))


def key_of(branched: Branched, on_notice: Callable[[str], object] | None) -> str:
    if on_notice:
        for text in branched.notices:
            on_notice(text)
    return branched.session_key


def matching(ids: Mapping[str, str], fragment: str) -> list[str]:
    """Give the ids that have a name which starts or ends with a fragment."""
    part = fragment.strip().lower()
    return sorted({i for name, i in ids.items() if part and has_part(name, part)})


def only(matches: list[str], kind: str, fragment: str, hint: str) -> str:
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
