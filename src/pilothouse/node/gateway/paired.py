"""One node as the gateway knows it, connected or not."""

import hashlib
from typing import TypeVar

from pilothouse.errors import Reason, RefusedError
from pilothouse.node.gateway.link import NodeLink, offline
from pilothouse.protocol import nodes
from pilothouse.protocol.chat import now_ms
from pilothouse.protocol.node_control import LEASE
from pilothouse.protocol.nodes import ClaudeCommand, Command, Node, PairRequest, is_control
from pilothouse.protocol.refusals import WHERE_TO_APPROVE, node_outdated
from pilothouse.store.gateway.nodes import NodeRecord
from pilothouse.tasks import Signal

T = TypeVar("T")


class Machine:
    def __init__(self, record: NodeRecord) -> None:
        self.record = record
        self.link: NodeLink | None = None
        self.revision = 0
        """It rises when the node says that its catalog changed, and when it comes or goes."""
        self.must_stop_turns = False
        """Its control was ended, and it has not yet heard so."""
        self._changed = Signal()

    @property
    def host_id(self) -> str:
        return f"node:{self.record.id}"

    @property
    def label(self) -> str:
        return self.record.label

    @property
    def commands(self) -> list[str]:
        return [command for command in self.record.offered if command in self.record.approved]

    @property
    def allows_control(self) -> bool:
        return self.record.paired and LEASE in self.commands

    def note_change(self) -> None:
        self.revision += 1
        self._changed.notify()

    async def changed_since(self, revision: int) -> None:
        while self.revision == revision:
            await self._changed.wait()

    async def invoke(self, command: str, params: object, shape: type[T]) -> T:
        if self.link is None:
            raise offline()
        self.require(command)
        return await self.link.invoke(command, params, shape)

    def require(self, command: str) -> None:
        """Refuse a command that we cannot call, with the reason why not."""
        offered = self.record.offered
        if command in self.commands:
            return
        if command in offered:
            words = f"{self.label} can do that once its request is approved {WHERE_TO_APPROVE}."
        elif not (is_control(command) or Command.LIST in offered or ClaudeCommand.LIST in offered):
            words = "That machine does not share its sessions. See Pilothouse's log there."
        elif Command.STATUS in offered or LEASE in offered:
            raise node_outdated(self.label)
        else:
            words = "Only a machine that runs Pilothouse can do that."
        raise RefusedError(Reason.NODE_INVOKE_FAILED, words)

    def described(self) -> Node:
        record = self.record
        return Node(
            node_id=record.id,
            host_id=self.host_id,
            display_name=record.label,
            platform=record.platform,
            version=record.version,
            codex_version=record.codex_version,
            paired=record.paired,
            connected=self.link is not None,
            commands=self.commands,
            control=self.allows_control,
            last_seen_at=now_ms() if self.link else record.last_seen_at,
        )

    def request(self) -> PairRequest | None:
        """Give what waits for approval."""
        offered = self.record.offered
        if self.record.control_declined:
            offered = [command for command in offered if not nodes.is_control(command)]
        return self._request_for(offered)

    def declined_offer(self) -> PairRequest | None:
        return None if self.request() else self._request_for(self.record.offered)

    def _request_for(self, commands: list[str]) -> PairRequest | None:
        """Its id follows from what is asked, so an approval never covers more than was shown."""
        record = self.record
        if record.paired and set(commands) <= set(record.approved):
            return None
        asked = " ".join([record.id, *commands]).encode()
        return PairRequest(
            request_id=hashlib.sha256(asked).hexdigest()[:32],
            node_id=record.id,
            display_name=record.label,
            caps=record.caps,
            commands=commands,
            abilities=nodes.in_plain_words(commands),
        )
