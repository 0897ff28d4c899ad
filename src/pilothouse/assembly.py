"""Putting together what a gateway has and a node has not, around a host that already runs."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from pilothouse.agents.codex.appserver.endpoint import user_home
from pilothouse.agents.codex.home.items import view_of
from pilothouse.catalog.chat_names import ChatNames
from pilothouse.catalog.fleet import Fleet
from pilothouse.catalog.marks import MarkStore
from pilothouse.catalog.tokens import TokenReports
from pilothouse.catalog.viewers import Viewers
from pilothouse.channels.assembly import open_channels
from pilothouse.channels.context import ChannelContext
from pilothouse.chat.control import Control
from pilothouse.chat.messenger import Messenger
from pilothouse.chat.retention import Retention
from pilothouse.chat.service import ChatService
from pilothouse.config import switches
from pilothouse.config.live import LiveConfig
from pilothouse.disk import full_disks
from pilothouse.errors import RefusedError
from pilothouse.gateway.connection import Connections
from pilothouse.gateway.devices import DeviceRegistry
from pilothouse.gateway.dispatch import Dispatcher
from pilothouse.gateway.listener import Listener
from pilothouse.gateway.login import Authenticator
from pilothouse.gateway.methods.branches import BranchMethods
from pilothouse.gateway.methods.catalog import CatalogMethods
from pilothouse.gateway.methods.chats import ChatMethods
from pilothouse.gateway.methods.devices import DeviceMethods
from pilothouse.gateway.methods.hosts import HostMethods
from pilothouse.gateway.methods.nodes import NodeMethods
from pilothouse.gateway.methods.notifications import NotificationMethods
from pilothouse.gateway.methods.overview import OverviewMethods
from pilothouse.gateway.methods.phone import PhoneMethods
from pilothouse.gateway.methods.tidy import TidyMethods
from pilothouse.gateway.methods.tries import TryMethods
from pilothouse.gateway.methods.worktrees import WorktreeMethods
from pilothouse.gateway.phone.access import PhoneAccess
from pilothouse.gateway.socket import SocketHandler
from pilothouse.host.cursors import Cursors
from pilothouse.host.registry import Hosts
from pilothouse.moves.service import Moves
from pilothouse.node.gateway.catalog import NodeCatalog
from pilothouse.node.gateway.pairing import Pairing
from pilothouse.overview.marking import Marker
from pilothouse.overview.service import OverviewService
from pilothouse.state import StateFolder
from pilothouse.store.backlog import Backlog
from pilothouse.store.database import Database
from pilothouse.store.gateway.audit import AuditLog
from pilothouse.store.gateway.revocations import Revocations
from pilothouse.tasks import Tasks
from pilothouse.tidy.batches import Batches
from pilothouse.tidy.survey import Survey
from pilothouse.tries.clearing import Clearer
from pilothouse.tries.comparing import Comparer
from pilothouse.tries.service import Tries


@asynccontextmanager
async def serving(
    hosts: Hosts,
    listener: Listener,
    live: LiveConfig,
    state: StateFolder,
    database: Database,
    *,
    token: str,
    demo: bool,
) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        backlog = Backlog(database)
        stack.push_async_callback(backlog.try_flush)
        revocations = Revocations(state.path, backlog)
        await revocations.recover()
        tasks, connections = Tasks(), Connections()
        stack.push_async_callback(tasks.close)
        tasks.spawn(live.follow_file())
        tasks.spawn(backlog.keep_trying())
        node_host = partial(NodeCatalog, cursor_key=await database.secret("cursors"), tasks=tasks)
        announce = partial(connections.publish, "node.changed", {})
        pairing = Pairing(database, revocations, hosts, node_host, announce, tasks)
        await pairing.load()
        chats = ChatService(hosts, database, connections.publish, view_of, tasks)
        audit = AuditLog(database, backlog)
        control = Control(hosts, chats, audit, partial(_switched_off, live))
        retention = Retention(chats, control, live, database)
        connections.on_event(retention.heard)
        tasks.spawn(retention.keep_enforcing())

        def require_catalog() -> None:
            switches.require(switches.catalog_refusal(live.current))

        viewers = Viewers(hosts)
        messenger = Messenger(control, chats, hosts, connections.publish, require_catalog)
        context = ChannelContext(
            live,
            database,
            hosts,
            viewers,
            chats,
            control,
            messenger,
            connections.publish,
            connections.on_event,
            lambda: listener.addresses.shared_url,
            tasks,
            token,
            revocations.covers,
        )
        channels = await open_channels(context)
        chats.start_following(channels.relays)
        addresses = listener.addresses
        devices = DeviceRegistry(
            database, revocations, partial(connections.publish, "device.changed", {})
        )
        problems = partial(_storage_problems, state, database, live)
        marks = MarkStore(database, backlog, tasks)
        await marks.load(hosts)
        cursors = Cursors(await database.secret("cursors"))
        overview = OverviewService(live, hosts, viewers, chats, marks, cursors, tasks)
        connections.on_event(overview.heard)
        chat_names = ChatNames(database, live)
        fleet = Fleet(hosts, chat_names, marks)
        token_reports = TokenReports(hosts, chat_names, marks)
        survey = Survey(live, hosts, control, marks, database, require_catalog)
        batches = Batches(
            control, chats, audit, database, connections.publish, require_catalog, tasks
        )
        clearer = Clearer(control, chats, audit)
        tries = Tries(
            control, chats, clearer, audit, database, connections.publish, require_catalog, tasks
        )
        tasks.spawn(tries.recover())
        phone = PhoneAccess(live, listener)
        methods = [
            CatalogMethods(hosts, fleet, viewers, channels.watcher, token_reports, marks, chats),
            OverviewMethods(overview, Marker(overview, marks, chats, control), marks, viewers),
            ChatMethods(live, chats, control, messenger, batches),
            BranchMethods(chats, control, Moves(hosts, chats, control, marks, audit)),
            TidyMethods(survey, batches),
            WorktreeMethods(live, hosts, chats, control),
            TryMethods(tries, Comparer(control, chats, database)),
            HostMethods(live, hosts, chats, control, audit, problems, demo),
            DeviceMethods(devices, connections, audit, addresses),
            NotificationMethods(channels.push, channels.unheard),
            NodeMethods(pairing, audit, addresses),
            PhoneMethods(phone, audit),
        ]
        handler_for = partial(
            SocketHandler,
            authenticator=Authenticator(token, devices, pairing),
            dispatcher=Dispatcher(methods, control, require_catalog),
            connections=connections,
            viewers=viewers,
            devices=devices,
            pairing=pairing,
            gateway_tasks=tasks,
        )
        await stack.enter_async_context(listener.serving(lambda each: handler_for(each).serve()))
        await stack.enter_async_context(phone.serving(temporary=demo))
        yield


def _switched_off(config: LiveConfig, supervised: bool) -> RefusedError | None:
    return switches.turn_refusal(config.current, supervised=supervised)


async def _storage_problems(
    state: StateFolder, database: Database, config: LiveConfig
) -> list[str]:
    refusal = await database.problem()
    homes = user_home(), *(home.folder for home in config.current.codex.homes)
    return [*full_disks(state.path, *homes), *filter(None, [refusal])]
