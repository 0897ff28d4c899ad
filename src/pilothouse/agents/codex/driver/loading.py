"""The life of a chat's own thread: made by the first turn, resumed by each later one."""

from contextlib import suppress
from functools import partial

import tenacity

from pilothouse.agents.codex.appserver.api import Codex
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.native import ActiveProfile, Loaded
from pilothouse.agents.codex.appserver.policy import Policy
from pilothouse.agents.codex.driver import providers
from pilothouse.agents.codex.driver.connection import Connection
from pilothouse.agents.codex.driver.leases import Lease
from pilothouse.agents.codex.home import threads
from pilothouse.errors import Reason, RefusedError
from pilothouse.host import drift
from pilothouse.runner import mirror, models
from pilothouse.runner.context import Harness
from pilothouse.runner.refusals import binding_lost, refusal
from pilothouse.store.host.binding import Binding, Choices, Source, State
from pilothouse.store.host.bindings import Bindings

_LETTING_GO_SECONDS = 5  # A thread unloads, and a child whose gateway died exits, in about 0.1 s.


def _retried_while(*fragments: str) -> tenacity.AsyncRetrying:
    return tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception(
            lambda error: isinstance(error, CodexError) and error.says(*fragments)
        ),
        wait=tenacity.wait_exponential(multiplier=0.01, max=0.2),
        stop=tenacity.stop_after_delay(_LETTING_GO_SECONDS),
        reraise=True,
    )


async def establish(
    harness: Harness,
    lease: Lease,
    binding: Binding,
    policy: Policy,
    model: str | None,
    *,
    to_review: bool,
) -> Loaded:
    """Give a pending chat's new thread. On any failure the chat stays pending."""
    bindings, codex, key = harness.bindings, lease.codex, binding.chat_key
    await delete_stray(codex, bindings, binding)
    await bindings.update(
        key,
        expect=State.PENDING,
        durable=False,
        state=State.INITIALIZING,
        connection=codex.identity,
    )
    thread_id = provider = None
    try:
        if binding.source:
            fork = await _fork(harness, lease, binding, binding.source)
            model, provider = fork.model, fork.model_provider
        # A thread's tools are fixed for good, so it gets them all. Each call checks the policy.
        tools = harness.tools.specifications()
        reviewer = model or await models.codex_default(codex, binding.cwd) if to_review else None
        started = await codex.start_thread(
            binding.cwd, policy, model=model, provider=provider, tools=tools, reviewer=reviewer
        )
        thread_id = started.thread.id
        lease.hold(thread_id)
        # Codex stores nothing until the injection, so a crash before this line leaves nothing.
        await bindings.update(key, expect=State.INITIALIZING, thread_id=thread_id)
        omissions = binding.source.omissions if binding.source else ()
        await codex.inject(thread_id, mirror.injection(await bindings.mirror(key), omissions))
        harness.require_turns(binding)
        await bindings.update(
            key,
            expect=State.INITIALIZING,
            state=State.COMMITTED,
            model=started.model,
            model_provider=started.model_provider,
        )
    except Exception:
        with suppress(RefusedError):  # Then the next connection, or the next turn, deletes it.
            await _undo(codex, bindings, key, thread_id)
        raise
    return started


async def resume(
    harness: Harness, lease: Lease, binding: Binding, policy: Policy, *, to_review: bool
) -> Loaded:
    thread_id = str(binding.thread_id)
    if not lease.codex.managed and await _is_active(lease.codex, thread_id):
        raise refusal(Reason.OPEN_ELSEWHERE)  # We would get its approvals, and steer its turn.
    was_ours = thread_id in lease.thread_ids  # Its sub-agents are still at work.
    lease.hold(thread_id)  # First, so that it is let go of even if the reply never comes.
    try:
        reviewer = await _own_model(harness, lease.codex, binding) if to_review else None
        resumed = await _load(
            lease.codex, thread_id, binding.cwd, policy, reviewer, was_ours=was_ours
        )
    except CodexError as error:
        if error.thread_is_gone:
            await threads.require_in_place(lease.codex, thread_id)
            raise binding_lost(supervised=binding.supervised) from error
        raise
    pair = resumed.model, resumed.model_provider
    is_new = pair[1] != binding.model_provider or (binding.supervised and pair[0] != binding.model)
    if is_new:
        await harness.bindings.update(binding.chat_key, model=pair[0], model_provider=pair[1])
    return resumed


async def touch(
    harness: Harness, connection: Connection, thread_id: str, cwd: str, choices: Choices
) -> bool:
    """Load a thread only to save a chat's policy with it, and say whether that could be done."""
    codex = await connection.connect()
    is_in_use = not codex.managed and await _is_active(codex, thread_id)
    if is_in_use or await codex.starts_by_itself(thread_id):
        return False
    users = await harness.restrictions(cwd, supervised=connection is harness.supervision)
    policy = harness.rules.policy(cwd, choices, users)
    await connection.leases.all_let_go()
    try:
        await _load(codex, thread_id, cwd, policy)
    except BaseException:
        connection.leases.let_go(codex, thread_id)
        raise
    connection.leases.let_go(codex, thread_id, policy)
    return True


async def _load(
    codex: Codex,
    thread_id: str,
    cwd: str,
    policy: Policy,
    reviewer: str | None = None,
    *,
    was_ours: bool = False,
) -> Loaded:
    """Resume a thread, unless someone else has it."""
    try:
        resumed: Loaded = await _retried_while("is closing")(
            codex.resume, thread_id, cwd, policy, reviewer
        )
    except CodexError as error:
        if error.thread_is_held:
            raise refusal(Reason.OPEN_ELSEWHERE) from error
        raise
    is_as_asked = resumed.active_permission_profile == ActiveProfile(policy.profile_id)
    if not (codex.managed or was_ours or is_as_asked):
        raise refusal(Reason.OPEN_ELSEWHERE)  # Another client keeps it loaded, with its settings.
    return resumed


async def is_lost(codex: Codex, binding: Binding) -> bool:
    try:
        return (await codex.read_thread(str(binding.thread_id))).archived
    except CodexError as error:
        return error.thread_is_gone


async def delete_stray(codex: Codex, bindings: Bindings, binding: Binding) -> Binding:
    """Delete the thread that a failed first turn left behind, if there is one."""
    if binding.state is not State.PENDING or binding.thread_id is None:
        return binding
    await delete(codex, binding.thread_id)
    return await bindings.update(binding.chat_key, expect=State.PENDING, thread_id=None)


async def _undo(codex: Codex, bindings: Bindings, key: str, thread_id: str | None) -> None:
    """Our thread must go even if the binding has moved on, and may no longer name it."""
    try:
        binding = await bindings.update(key, expect=State.INITIALIZING, state=State.PENDING)
    except RefusedError:
        binding = await bindings.reread(key)
    if thread_id and thread_id != binding.thread_id:
        await delete(codex, thread_id)
    await delete_stray(codex, bindings, binding)


async def delete(codex: Codex, thread_id: str) -> None:
    try:
        await _retried_while("is closing", "active writer")(codex.delete, thread_id)
    except CodexError as error:
        if not error.thread_is_gone:
            raise


async def _own_model(harness: Harness, codex: Codex, binding: Binding) -> str | None:
    if binding.supervised:  # It may have been changed natively since we last looked.
        return (await codex.read_thread(str(binding.thread_id))).model or binding.model
    return (await models.to_try(harness, codex, binding))[0]


async def _is_active(codex: Codex, thread_id: str) -> bool:
    with suppress(CodexError):  # Then the resume tells what is wrong.
        return (await codex.read_thread(thread_id)).status.type == "active"
    return False


async def _fork(harness: Harness, lease: Lease, binding: Binding, source: Source) -> Loaded:
    """Learn which model a branch gets from the provider that its history may go to."""
    codex = lease.codex
    usual = await providers.default(codex, binding.cwd)
    try:
        if source.provider:
            route = providers.Route(source.provider, source.model)
        else:
            route = providers.own(await codex.read_thread(source.id), usual)
        provider, model = (None, None) if route.provider == usual.provider else route
        fork_at = partial(codex.fork, source.id, cwd=binding.cwd, provider=provider, model=model)
        try:
            fork = await fork_at(last_turn_id=source.cut_turn_id or source.last_turn_id)
        except CodexError as error:
            if not error.says("turn not found"):
                raise
            # The branch has its own copy of the turns that were undone, so it can go on.
            fork = await fork_at()
            await drift.announce(harness.bindings, binding.chat_key, drift.REWOUND)
    except CodexError as error:
        await threads.require_in_place(lease.codex, source.id)
        if error.thread_is_gone:
            raise RefusedError(
                Reason.NOT_FOUND,
                "This branch's source was archived or deleted before its first turn. Restore it "
                "with `codex unarchive`, or discard the branch.",
            ) from error
        raise
    lease.hold(fork.thread.id)  # It goes when the run does.
    if fork.model_provider != route.provider:
        raise providers.differs(route.provider, fork.model_provider)
    return fork
