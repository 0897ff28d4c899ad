"""One run on Codex: its thread is loaded, its turn is started, and what follows is passed on."""

import asyncio
import base64
from collections.abc import Sequence
from dataclasses import replace

from pilothouse.agents.codex.appserver.api import Codex, ThreadSetup, TurnOptions, key_of
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.native import Loaded
from pilothouse.agents.codex.appserver.peer import Incoming, lost
from pilothouse.agents.codex.appserver.policy import ThreadPolicy
from pilothouse.agents.codex.driver import forking, loading, providers, questions, stream, toolcalls
from pilothouse.agents.codex.driver.lease import ThreadLease
from pilothouse.agents.codex.driver.leases import ThreadLeases
from pilothouse.agents.codex.driver.tool_server import ToolServer
from pilothouse.agents.codex.home import items, threads
from pilothouse.agents.driver import Route, RunListener, Started
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Message, Prompt
from pilothouse.protocol.journal import LONGEST_NOTICE, RunEnded, notice
from pilothouse.protocol.refusals import binding_lost, refusal
from pilothouse.protocol.shape import JsonObject
from pilothouse.store.host.binding import Binding, Ceiling, Source
from pilothouse.tasks import Tasks
from pilothouse.text import cut


class CodexRun:
    def __init__(
        self,
        run_id: str,
        chat: Binding,
        action: str,
        listener: RunListener,
        leases: ThreadLeases,
        tool_server: ToolServer,
        tasks: Tasks,
    ) -> None:
        self.id = run_id
        self.listener = listener
        self.ceiling = Ceiling()
        self.was_kept = self.has_acted = self.is_following = False
        self._chat = chat
        self._action = action
        self._leases = leases
        self._tool_server = tool_server
        self._tasks = tasks
        self._stream = stream.Stream(run_id, is_review=action == "review")
        self._lease: ThreadLease
        self._policy: ThreadPolicy
        self._usual_policy: ThreadPolicy
        self._untaken = {run_id}
        """The keys of the prompt and of the steers that the model has yet to get."""
        self._turn_id: str | None = None
        self._completions: dict[str, JsonObject] = {}
        self._under_way = asyncio.Event()
        self._ending = asyncio.Future[RunEnded]()

    async def acquire(self, codex: Codex, ceiling: Ceiling, policy: ThreadPolicy) -> None:
        self.ceiling, self._policy, self._usual_policy = ceiling, policy, policy
        if self._action in ("review", "compact"):  # They need not write.
            self._policy = replace(policy, sandbox="read-only")
        self._lease = await self._leases.acquire(self._chat.chat_key, codex, self)
        is_on_it = self._lease.thread_id == self._chat.thread_id  # A tool may have moved the chat.
        self.was_kept = bool(self._lease.loaded and (is_on_it or self._action == "follow"))

    async def resume(self, model: str | None) -> Route:
        chat, lease, codex = self._chat, self._lease, self._lease.codex
        if self.was_kept and lease.loaded:
            return await self._reuse(*lease.loaded)
        await lease.pause_goal()
        thread_id = str(chat.thread_id)
        if await loading.runs_for_another_client(codex, thread_id):
            raise refusal(Reason.OPEN_ELSEWHERE)  # We would get its approvals, and steer its turn.
        if self._action in ("review", "compact") and await codex.starts_by_itself(thread_id):
            raise RefusedError(
                Reason.RUN_IN_PROGRESS,
                "Codex would first go on with this chat's goal, or with a message in its own "
                "queue. Send a message, and try again when that work has ended or been stopped.",
            )
        lease.loaded = None  # If it had one, that was the thread which the chat has left.
        lease.hold(thread_id)  # First, so that it is let go of even if the reply never comes.
        try:
            if self._action == "review" and not model:  # It may have been changed natively.
                model = (await codex.read_thread(thread_id)).model or chat.model
            setup = await self._setup(reviewer=model)
            return self._hold(await loading.resume(codex, thread_id, setup), setup)
        except CodexError as error:
            if error.thread_is_gone:
                await threads.require_in_place(codex, thread_id)
                raise binding_lost(supervised=chat.supervised) from error
            raise

    async def start(self, model: str | None) -> Started:
        chat, codex, base = self._chat, self._lease.codex, self._chat.base
        provider, is_rewound, model = None, False, model or chat.choices.model
        reviewer = None
        if self._action == "review":
            reviewer = (
                model
                or (base and base.model)
                or (await providers.offer(codex, chat.cwd)).usual_model
            )
        setup = await self._setup(reviewer)
        if base and base.home_id:  # Codex does not know another agent's thread.
            provider, model = base.provider, model or base.model
        elif base:
            fork, provider, is_rewound = await forking.fork(codex, base, setup, model)
            self._lease.thread_ids.add(fork.thread.id)  # It goes when the run does.
            if fork.model_provider != provider:
                raise providers.differs(provider, fork.model_provider)
            if base.is_full:
                return Started(
                    fork.thread.id,
                    self._hold(fork, setup),
                    last_turn_id=await self._inherited(base),
                )
            model = fork.model
        # A thread's tools are fixed for good, so it gets them all. Each call checks the policy.
        tools = self._tool_server.tools.specifications()
        started = await codex.start_thread(setup, model=model, provider=provider, tools=tools)
        return Started(started.thread.id, self._hold(started, setup), is_rewound)

    async def seed(self, messages: list[Message], omissions: Sequence[str]) -> None:
        await self._lease.codex.inject(self._thread_id, loading.injection(messages, omissions))

    async def take_turn(self, prompt: Prompt, model: str | None) -> RunEnded:
        lease, chosen = self._lease, self._chat.choices
        assert lease.loaded, "The thread was resumed or started."
        starts_nothing = lease.stopping or self._action == "follow"
        if lease.is_over or (starts_nothing and not lease.has_unfollowed_turn):
            return self._ending.result() if lease.is_over else RunEnded(self.id, "aborted")
        if self._ending.done():  # Another model is tried.
            self._under_way.clear()
            self._ending = asyncio.Future()
        self.is_following = True
        lease.replay()
        try:
            options = TurnOptions(lease.loaded[0], model, chosen.effort, chosen.fast, chosen.plan)
            await self._start_turn(prompt, options)
        except RefusedError as error:
            if isinstance(error, CodexError) or not self._under_way.is_set():
                raise  # Else only the reply went missing.
        ending = await asyncio.shield(self._ending)
        await lease.settled()
        return ending

    async def under_way(self) -> None:
        await self._under_way.wait()

    async def steer(self, key: str, prompt: Prompt) -> None:
        if not (turn_id := self._lease.turns.get(self._thread_id)):
            raise refusal(Reason.NO_ACTIVE_RUN)
        self._untaken.add(key)
        try:
            await self._lease.codex.steer(self._thread_id, turn_id, _inputs(prompt), key)
        except CodexError as error:
            raise refusal(Reason.NO_ACTIVE_RUN) from error

    def stop(self) -> None:
        self._lease.interrupt()

    def finish(self) -> None:
        self._end(RunEnded(self.id, "aborted"))
        self._lease.finish()

    def report(self, notification: Incoming) -> None:
        if events := list(self._stream.events(notification)):
            self.listener.tell(*events)

    def notified(self, notification: Incoming) -> None:
        method, params = notification.method, notification.params
        self.report(notification)
        if method in ("item/started", "item/completed"):
            self.has_acted |= params["item"].get("type") != "userMessage"
        if method == "item/completed":
            self._heard_item(params)
        elif method == "turn/started":
            self._under_way.set()
            if self._action != "say":  # It has no prompt by which to be known as ours later.
                self.listener.showed(self._thread_id, params["turn"]["id"])
        elif method == "turn/completed":
            turn_id = params["turn"]["id"]
            if self._action != "say" or self.id not in self._untaken or turn_id == self._turn_id:
                self._complete(params)
            else:  # It may be one that Codex started by itself, ahead of ours.
                self._completions[turn_id] = params
        elif method == "thread/closed":
            self._end(RunEnded(self.id, "aborted"))

    def asked(self, request: Incoming) -> None:
        lease, self.has_acted = self._lease, True
        if request.method == toolcalls.METHOD:
            self._tasks.spawn(toolcalls.respond(self._tool_server.tools, request, lease))
        else:
            opened = lease.open_items.get(request.params.get("itemId", ""))
            lease.requests.receive(request, opened.item if opened else {}, self.listener)

    def cut_off(self) -> None:
        failure = lost()
        self._end(RunEnded(self.id, "error", str(failure), failure.reason))

    @property
    def _thread_id(self) -> str:
        return self._lease.thread_id

    async def _setup(self, reviewer: str | None) -> ThreadSetup:
        chat = self._chat
        tools = await self._tool_server.configuration(self._lease) if chat.lacks_tools else None
        return ThreadSetup(chat.cwd, self._policy, reviewer, tools)

    def _hold(self, loaded: Loaded, setup: ThreadSetup) -> Route:
        lease = self._lease
        lease.hold(loaded.thread.id)
        lease.loaded, lease.policy = (loaded, setup), self._usual_policy
        lease.look_for_goal()
        self._leases.warn_of(loaded.thread.id, lease)
        return Route(loaded.model_provider, loaded.model)

    async def _reuse(self, loaded: Loaded, setup: ThreadSetup) -> Route:
        """A thread that was kept has the profiles and the reviewer that it was loaded with."""
        lease, wanted, codex = self._lease, self._usual_policy, self._lease.codex
        is_outdated = wanted.profile != setup.policy.profile or set(wanted.hidden) - set(
            setup.policy.hidden
        )
        is_changed = lease.policy and wanted.selection() != lease.policy.selection()
        # A turn that has begun keeps the policy of before, and a message would only steer it.
        if is_outdated or (is_changed and lease.has_unfollowed_turn):
            raise loading.needed("What this chat may do has changed")
        await lease.select_policy(wanted)
        if self._action == "review":
            if (await codex.settings(setup.cwd)).review_model and not setup.reviewer:
                raise loading.needed("Your Codex configuration gives reviews to another model")
            await codex.select_policy(self._thread_id, self._policy)
        return Route(loaded.model_provider, loaded.model)

    async def _inherited(self, base: Source) -> str | None:
        """Give the last turn of a fork. One that has no stored id gets another in each file."""
        last = base.end_turn_id
        if last and forking.is_stored_id(last):
            return last
        return await forking.newest_turn_id(self._lease.codex, self._thread_id)

    async def _start_turn(self, prompt: Prompt, options: TurnOptions) -> None:
        codex, thread_id = self._lease.codex, self._thread_id
        match prompt.action:
            case "say":
                policy = self._lease.policy or self._policy  # It may have been changed since.
                self._turn_id = await codex.start_turn(
                    thread_id, _inputs(prompt), policy, options, self.id
                )
                if completion := self._completions.pop(self._turn_id, None):
                    self._complete(completion)
                elif thread_id in self._lease.turns:  # The resume may have started it.
                    self._under_way.set()
            case "compact":
                await codex.compact(thread_id)
            case "review":
                await codex.review(thread_id, base=prompt.base, commit=prompt.commit)

    def _heard_item(self, params: JsonObject) -> None:
        item = params["item"]
        if item.get("type") != "userMessage":
            if form := questions.in_message(item):
                self.listener.ask_in_passing(form)
        elif (key := key_of(item)) and (key == self.id or key in self._untaken):
            self._untaken.discard(key)
            self.listener.took(key, self._thread_id, str(params.get("turnId")))
        elif self._action != "review":  # A tool added it, or another client did.
            text = cut(items.text_of(item), LONGEST_NOTICE)
            self.listener.tell(notice(f"Added to this turn from outside the chat: {text}", self.id))

    def _complete(self, completion: JsonObject) -> None:
        self.listener.showed(self._thread_id, completion["turn"]["id"])
        self._end(stream.ending(self.id, completion))

    def _end(self, ending: RunEnded) -> None:
        self.is_following = False
        if not self._ending.done():
            self._ending.set_result(ending)
        self._under_way.set()


def _inputs(prompt: Prompt) -> list[JsonObject]:
    inputs = [{"type": "text", "text": prompt.text}] if prompt.text else []
    for image in prompt.images:
        encoded = base64.b64encode(image.content).decode()
        inputs.append({"type": "image", "url": f"data:{image.mime_type};base64,{encoded}"})
    return inputs
