"""Which machines belong to this gateway, and what each is approved for."""

import logging
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from sqlite3 import Connection

from pilothouse.errors import Reason, RefusedError
from pilothouse.host.interfaces import CatalogHost
from pilothouse.host.registry import Hosts
from pilothouse.node.gateway.labels import label_for
from pilothouse.node.gateway.link import NodeLink
from pilothouse.node.gateway.paired import Machine
from pilothouse.node.gateway.runner import RemoteRunner, stop_turns
from pilothouse.protocol.audit import DONE
from pilothouse.protocol.catalog import LOCAL_HOST_ID
from pilothouse.protocol.chat import now_ms
from pilothouse.protocol.devices import INVITATION_MS, digest
from pilothouse.protocol.frames import Connect
from pilothouse.protocol.node_control import Batch
from pilothouse.protocol.nodes import (
    READING_COMMANDS,
    Command,
    NodeStatus,
    PairRequest,
    approvable,
    is_control,
)
from pilothouse.protocol.refusals import read_only
from pilothouse.store.database import Database
from pilothouse.store.gateway import audit, host_labels, nodes
from pilothouse.store.gateway.nodes import NodeRecord
from pilothouse.store.gateway.revocations import Revocations
from pilothouse.tasks import Tasks, wait_for
from pilothouse.text import one_line

log = logging.getLogger(__name__)

CODE_PREFIX = "node-"
_PROOF_OF_LIFE_SECONDS = 3
_ANOTHER = "Get another with `pilothouse nodes invite` on the gateway."


class Pairing:
    def __init__(
        self,
        database: Database,
        revocations: Revocations,
        hosts: Hosts,
        make_host: Callable[[Machine], CatalogHost],
        changed: Callable[[], None],
        tasks: Tasks,
    ) -> None:
        self._database = database
        self._revocations = revocations
        self._hosts = hosts
        self._make_host = make_host
        self._changed = changed
        self._tasks = tasks
        self._machines: dict[str, Machine] = {}
        self._runners: dict[str, RemoteRunner] = {}

    async def load(self) -> None:
        for record in await self._database.run(nodes.every):
            self._update(self._machines.setdefault(record.id, Machine(record)))

        def note_labels(sql: Connection) -> None:
            for host in hosts:
                host_labels.put(sql, host.host_id, host.label)

        hosts = self._hosts.catalogs()
        await self._database.run(note_labels, essential=True)

    def machines(self) -> list[Machine]:
        return [machine for machine in self._machines.values() if not machine.record.revoked]

    def machine(self, node_id: str) -> Machine:
        if not self.knows(node_id):
            raise RefusedError(
                Reason.NOT_FOUND, "There is no such machine. See `pilothouse nodes list`."
            )
        return self._machines[node_id]

    def knows(self, node_id: str) -> bool:
        return node_id in self._machines and not self._machines[node_id].record.revoked

    def request_of(self, node_id: str) -> PairRequest | None:
        return self._machines[node_id].request()

    def requests(self) -> list[PairRequest]:
        return list(filter(None, (machine.request() for machine in self.machines())))

    def declined_offers(self) -> list[PairRequest]:
        return list(filter(None, (machine.declined_offer() for machine in self.machines())))

    def request(self, request_id: str) -> PairRequest:
        for request in (*self.requests(), *self.declined_offers()):
            if request.request_id == request_id:
                return request
        raise RefusedError(
            Reason.NOT_FOUND, "That request no longer waits. See `pilothouse nodes list`."
        )

    async def invite(self, by_device: str | None) -> tuple[str, int]:
        code, expires_at = CODE_PREFIX + secrets.token_hex(16), now_ms() + INVITATION_MS
        await self._database.run(lambda sql: nodes.invite(sql, digest(code), by_device, expires_at))
        return code, expires_at

    async def enrol(
        self, node_id: str, secret: str, login: Connect, *, is_gateways_token: bool
    ) -> None:
        """Take in a node that has proved its key. Only an invitation also approves it."""
        if secret.startswith(CODE_PREFIX):
            await self._redeem(node_id, secret.partition(".")[0], self._label(node_id, login))
        elif self.knows(node_id):
            return
        elif node_id in self._machines:
            raise _revoked()
        elif is_gateways_token:
            self._machines[node_id] = Machine(NodeRecord(id=node_id))
        elif secret:
            raise RefusedError(
                Reason.AUTH_TOKEN_MISMATCH, f"That code or token is wrong. {_ANOTHER}"
            )
        else:
            raise RefusedError(
                Reason.PAIRING_REQUIRED,
                "This machine is not paired. Run the command that `pilothouse nodes invite` "
                "prints.",
            )

    async def make_way(self, node_id: str) -> None:
        """A link that died unnoticed gives way to a new one. One that still answers does not."""
        link = self._machines[node_id].link
        if link and await _answers(link):
            raise RefusedError(
                Reason.NODE_ALREADY_CONNECTED,
                "Another process is connected with this machine's key. Stop it or, if the state "
                "folder was copied, delete node.key here and pair again.",
            )
        if not self.knows(node_id):
            raise _revoked()

    def attach(self, link: NodeLink, login: Connect) -> None:
        machine = self._machines[link.node_id]
        if old := machine.link:
            old.hang_up(Reason.NODE_ALREADY_CONNECTED)
            old.closed()
        machine.link, record, client = link, machine.record, login.client
        record.label = self._label(record.id, login)
        record.platform, record.version = (
            one_line(t)[:32] for t in (client.platform, client.version)
        )
        record.caps, record.offered = login.caps, approvable(login.commands)
        record.control_declined &= any(map(is_control, record.offered))  # A new offer asks anew.
        record.last_seen_at = now_ms()
        self._tasks.spawn(self._save(machine))
        if machine.request():
            log.info("Machine %s waits for approval. See `pilothouse nodes list`.", record.id[:8])
        if record.paired and not machine.allows_control:  # It may have lost that while offline.
            self._tasks.spawn(stop_turns(machine))
        self._tasks.spawn(self._ask_version(machine))

    def detach(self, link: NodeLink) -> None:
        link.closed()
        machine = self._machines[link.node_id]
        if machine.link is link:
            machine.link, machine.record.last_seen_at = None, now_ms()
            self._tasks.spawn(self._save(machine))

    def catalog_changed(self, link: NodeLink) -> None:
        self._machines[link.node_id].note_change()

    async def take_journal(self, link: NodeLink, batch: Batch) -> None:
        if link.node_id not in self._runners:
            raise read_only()
        await self._runners[link.node_id].take(link, batch)

    async def approve(self, request: PairRequest) -> None:
        machine = self._machines[request.node_id]
        machine.record.paired = True
        machine.record.approved = sorted({*machine.record.approved, *request.commands})
        machine.record.control_declined &= not request.offers_control
        await self._save(machine, durable=True)
        self._tasks.spawn(self._ask_version(machine))

    async def decline_control(self, node_id: str) -> None:
        machine = self.machine(node_id)
        machine.record.control_declined = True
        await self._save(machine)

    async def revoke_control(self, node_id: str) -> None:
        machine = self.machine(node_id)
        self._tasks.spawn(stop_turns(machine))
        machine.record.end_control()
        self._update(machine)
        await self._revocations.add("control", node_id)

    async def revoke(self, node_id: str) -> None:
        machine = self.machine(node_id)
        machine.record = NodeRecord(id=node_id, revoked=True)
        if link := machine.link:
            machine.link = None
            link.hang_up(Reason.DEVICE_REVOKED)
            link.closed()
        self._update(machine)
        await self._revocations.add("node", node_id)

    def _label(self, node_id: str, login: Connect) -> str:
        others = [each.label for each in self.machines() if each.record.id != node_id]
        others.append(self._hosts.catalog(LOCAL_HOST_ID).label)
        return label_for(login.client.display_name, node_id, others)

    async def _redeem(self, node_id: str, code: str, label: str) -> None:
        machine = self._machines.get(node_id)
        if machine and machine.record.paired:
            # It needs no code, and may have been given its old one again. A new one is used up.
            await self._database.run(lambda sql: nodes.take_invitation(sql, digest(code), now_ms()))
            return
        record = NodeRecord(id=node_id, label=label, paired=True, approved=sorted(READING_COMMANDS))

        def redeem(sql: Connection) -> None:
            if not nodes.take_invitation(sql, digest(code), now_ms()):
                if machine and machine.record.revoked:
                    raise _revoked()
                raise RefusedError(
                    Reason.INVITATION_SPENT,
                    f"That code is wrong, was used already, or is over ten minutes old. {_ANOTHER}",
                )
            nodes.save(sql, record)
            joined = audit.Record("an invitation", "pairing", f"node:{node_id}", outcome=DONE)
            audit.add(sql, replace(joined, detail="joined, for reading"))

        await self._revocations.flush()
        await self._database.run(redeem, durable=True)
        self._machines.setdefault(node_id, Machine(record)).record = record

    async def _ask_version(self, machine: Machine) -> None:
        if Command.STATUS in machine.commands:
            status = await machine.invoke(Command.STATUS, {}, NodeStatus)
            if status.codex_version:
                machine.record.codex_version = one_line(status.codex_version)[:32]
                await self._save(machine)

    async def _save(self, machine: Machine, *, durable: bool = False) -> None:
        self._update(machine)
        await self._database.run(lambda sql: nodes.save(sql, machine.record), durable=durable)

    def _update(self, machine: Machine) -> None:
        if not machine.record.paired:
            self._hosts.remove(machine.host_id)
        elif machine.host_id not in self._hosts:
            self._hosts.add(self._make_host(machine))
        self._update_control(machine)
        machine.note_change()
        self._changed()

    def _update_control(self, machine: Machine) -> None:
        node_id = machine.record.id
        if machine.allows_control and node_id not in self._runners:
            self._runners[node_id] = RemoteRunner(machine, self._tasks)
            self._hosts.set_runner(machine.host_id, self._runners[node_id])
        elif not machine.allows_control and node_id in self._runners:
            self._runners.pop(node_id).close()
            self._hosts.set_runner(machine.host_id, None)


async def _answers(link: NodeLink) -> bool:
    """Any answer will do, even that the node does not know the command."""
    with suppress(TimeoutError, RefusedError):
        await wait_for(link.exchange(Command.STATUS, {}), _PROOF_OF_LIFE_SECONDS)
        return True
    return False


def _revoked() -> RefusedError:
    return RefusedError(
        Reason.DEVICE_REVOKED,
        "This machine was revoked. To pair it again, run `pilothouse nodes invite` on the gateway.",
    )
