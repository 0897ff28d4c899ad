"""Codex's requests, from when they arrive until each has had its one reply."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.peer import Incoming
from pilothouse.agents.codex.driver import approvals, questions
from pilothouse.agents.driver import RunListener
from pilothouse.agents.requests import Form, Permission
from pilothouse.protocol.shape import JsonObject


class _Open(NamedTuple):
    id: object
    thread_id: str | None
    withdraw: Callable[[], None]


class OpenRequests:
    def __init__(self, codex: Codex) -> None:
        self._peer = codex.peer
        self._withdrawals: list[_Open] = []
        self._unanswered: set[object] = set()

    def receive(self, request: Incoming, item: JsonObject, listener: RunListener) -> None:
        def reply(result: JsonObject) -> None:
            if request.id in self._unanswered:
                self._unanswered.remove(request.id)
                self._peer.respond(request, result)

        if asked := _understood(request, item):
            self._unanswered.add(request.id)
            self._withdrawals.append(
                _Open(request.id, request.params.get("threadId"), listener.ask(asked, reply))
            )
        else:
            self._peer.reject(request)

    async def confirm(self, thread_id: str, asked: Permission, listener: RunListener) -> bool:
        """Put a question of our own to the operator, for a tool call that Codex waits on."""
        replies = asyncio.Queue[JsonObject]()
        self._withdrawals.append(_Open(None, thread_id, listener.ask(asked, replies.put_nowait)))
        return await replies.get() == asked.allowed

    def notified(self, notification: Incoming) -> None:
        params = notification.params
        if notification.method == "serverRequest/resolved":
            self._unanswered.discard(params["requestId"])
            self._withdraw(lambda request: request.id == params["requestId"])
        elif notification.method == "turn/completed":
            self._withdraw(lambda request: request.thread_id == params["threadId"])

    def withdraw_all(self) -> None:
        self._withdraw(lambda request: True)

    def _withdraw(self, chosen: Callable[[_Open], bool]) -> None:
        going = list(filter(chosen, self._withdrawals))
        self._withdrawals = [each for each in self._withdrawals if not chosen(each)]
        for each in going:
            each.withdraw()


def _understood(request: Incoming, item: JsonObject) -> Permission | Form | None:
    """A shape that we do not know is no better than a method that we do not know."""
    asked: Permission | Form
    try:
        match request.method, request.params:
            case method, params if method in approvals.BY_METHOD:
                asked = approvals.BY_METHOD[method](params, item)
            case "item/tool/requestUserInput", params:
                asked = questions.user_input(params)
            case "mcpServer/elicitation/request", params:
                has_fields = (params.get("requestedSchema") or {}).get("properties")
                asked = (questions.elicitation if has_fields else approvals.confirmation)(params)
            case _:
                return None
        # A card with a value of the wrong type could be journalled, but never read again.
        card = asked.card("", "")
        msgspec.convert(msgspec.to_builtins(card), type(card))
    except (KeyError, TypeError, AttributeError, msgspec.ValidationError):
        return None
    return asked
