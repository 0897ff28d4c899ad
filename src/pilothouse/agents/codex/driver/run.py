"""One run on Codex: its thread is loaded, its turn is started, and what follows is passed on."""

import asyncio
import base64
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pilothouse.agents.codex.appserver.api import Codex, TurnOptions, key_of
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.native import Loaded
from pilothouse.agents.codex.appserver.peer import Incoming, lost
from pilothouse.agents.codex.appserver.policy import ThreadPolicy
from pilothouse.agents.codex.driver import loading, providers, questions, stream, toolcalls
from pilothouse.agents.codex.driver.leases import ThreadLease, ThreadLeases
from pilothouse.agents.codex.driver.toolcalls import ToolCaller, Tools
from pilothouse.agents.codex.home import items, threads
from pilothouse.agents.driver import Route, RunListener, Started
from pilothouse.agents.requests import Permission
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Message, Prompt
from pilothouse.protocol.journal import LONGEST_NOTICE, RunEnded, notice
from pilothouse.protocol.refusals import binding_lost, refusal
from pilothouse.protocol.shape import JsonObject
from pilothouse.store.host.binding import Binding, Ceiling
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
        tools: Tools,
        tasks: Tasks,
    ) -> None:
        self.id = run_id
        self.ceiling = Ceiling()
        self.has_acted = False
        self._chat = chat
        self._action = action
        self._listener = listener
        self._leases = leases
        self._tools = tools
        self._tasks = tasks
        self._stream = stream.Stream(run_id, is_review=action == "review")
        self._lease: ThreadLease
        self._policy: ThreadPolicy
        self._usual_policy: ThreadPolicy
        self._loaded: Loaded | None = None
        self._open_items: dict[str, JsonObject] = {}
        self._untaken = {run_id}
        """The keys of the prompt and of the steers that the model has yet to get."""
        self._turn_id: str | None = None
        self._completions: dict[str, JsonObject] = {}
        self._under_way = asyncio.Event()
        self._ending = asyncio.Future[RunEnded]()

    async def acquire(self, codex: Codex, ceiling: Ceiling, policy: ThreadPolicy) -> None:
        self.ceiling, self._policy, self._usual_policy = ceiling, policy, policy
        if self._action != "say":  # A review or a compaction need not write.
            self._policy = replace(policy, sandbox="read-only")
        self._lease = await self._leases.acquire(self._chat.chat_key, codex, self)

    async def resume(self, model: str | None) -> Route:
        chat, lease, codex = self._chat, self._lease, self._lease.codex
        thread_id = str(chat.thread_id)
        if await loading.runs_for_another_client(codex, thread_id):
            raise refusal(Reason.OPEN_ELSEWHERE)  # We would get its approvals, and steer its turn.
        was_ours = thread_id in lease.thread_ids  # Its sub-agents are still at work.
        lease.hold(thread_id)  # First, so that it is let go of even if the reply never comes.
        try:
            if self._action == "review" and not model:  # It may have been changed natively.
                model = (await codex.read_thread(thread_id)).model or chat.model
            self._loaded = await loading.resume(
                codex, thread_id, chat.cwd, self._policy, model, was_ours=was_ours
            )
        except CodexError as error:
            if error.thread_is_gone:
                await threads.require_in_place(codex, thread_id)
                raise binding_lost(supervised=chat.supervised) from error
            raise
        lease.policy = self._usual_policy
        return Route(self._loaded.model_provider, self._loaded.model)

    async def start(self, model: str | None) -> Started:
        chat, lease, codex = self._chat, self._lease, self._lease.codex
        provider, reviewer, is_rewound = None, None, False
        lease.policy = self._usual_policy
        if chat.source:
            fork, is_rewound = await loading.fork(lease, chat.source, chat.cwd)
            model, provider = fork.model, fork.model_provider
        if self._action == "review":
            reviewer = model or (await providers.offer(codex, chat.cwd)).usual_model
        # A thread's tools are fixed for good, so it gets them all. Each call checks the policy.
        tools = self._tools.specifications()
        self._loaded = started = await codex.start_thread(
            chat.cwd, self._policy, model=model, provider=provider, tools=tools, reviewer=reviewer
        )
        lease.hold(started.thread.id)
        return Started(started.thread.id, Route(started.model_provider, started.model), is_rewound)

    async def seed(self, messages: list[Message], omissions: Sequence[str]) -> None:
        await self._lease.codex.inject(self._thread_id, loading.injection(messages, omissions))

    async def take_turn(self, prompt: Prompt, model: str | None) -> RunEnded:
        assert self._loaded, "The thread was resumed or started."
        if self._lease.stopping:
            return RunEnded(self.id, "aborted")
        if self._ending.done() and self._ending.result().reason == Reason.TURN_FAILED:
            self._under_way.clear()
            self._ending = asyncio.Future()
        chosen = self._chat.choices
        try:
            await self._start_turn(
                prompt, TurnOptions(self._loaded, model, chosen.effort, chosen.fast, chosen.plan)
            )
        except RefusedError:
            if not self._under_way.is_set():  # Else only the reply went missing.
                raise
        return await asyncio.shield(self._ending)

    async def under_way(self) -> None:
        await self._under_way.wait()

    async def steer(self, key: str, prompt: Prompt) -> None:
        if not (turn_id := self._leases.turn_on(self._thread_id)):
            raise refusal(Reason.NO_ACTIVE_RUN)
        self._untaken.add(key)
        try:
            await self._lease.codex.steer(self._thread_id, turn_id, _inputs(prompt), key)
        except CodexError as error:
            raise refusal(Reason.NO_ACTIVE_RUN) from error

    def stop(self) -> None:
        self._lease.stop()

    def finish(self) -> None:
        self._end(RunEnded(self.id, "aborted"))
        self._lease.finish()

    async def released(self) -> None:
        await self._lease.ended.wait()

    def notified(self, notification: Incoming) -> None:
        method, params = notification.method, notification.params
        if method == "item/started":
            self._open_items[params["item"]["id"]] = params["item"]
        elif method == "item/completed":
            self._open_items.pop(params["item"]["id"], None)
        self._lease.requests.notified(notification)
        if params["threadId"] == self._thread_id and not self._ending.done():
            self._follow_own_turn(notification)

    def warned(self, text: str) -> None:
        self._listener.tell(notice(text, self.id, once=True))

    def asked(self, request: Incoming) -> None:
        self.has_acted = True
        if request.method == toolcalls.METHOD:
            caller = ToolCaller(self._chat.chat_key, partial(self._confirm, request))
            peer = self._lease.codex.peer
            self._tasks.spawn(toolcalls.answer(self._tools, caller, request, peer, self._listener))
        else:
            item = self._open_items.get(request.params.get("itemId", ""), {})
            self._lease.requests.receive(request, item, self._listener)

    def cut_off(self) -> None:
        failure = lost()
        self._end(RunEnded(self.id, "error", str(failure), failure.reason))

    @property
    def _thread_id(self) -> str:
        return self._loaded.thread.id if self._loaded else ""

    async def _start_turn(self, prompt: Prompt, options: TurnOptions) -> None:
        codex, thread_id = self._lease.codex, self._thread_id
        match prompt.action:
            case "say":
                self._turn_id = await codex.start_turn(
                    thread_id, _inputs(prompt), self._policy, options, self.id
                )
                if completion := self._completions.pop(self._turn_id, None):
                    self._complete(completion)
                elif self._leases.turn_on(thread_id):  # The resume may have started it.
                    self._under_way.set()
            case "compact":
                await codex.compact(thread_id)
            case "review":
                await codex.review(thread_id, base=prompt.base, commit=prompt.commit)

    async def _confirm(self, call: Incoming, asked: Permission) -> bool:
        """The turn may have ended while the tool made its checks."""
        is_current = self._leases.turn_on(call.params["threadId"]) == call.params.get("turnId")
        return is_current and await self._lease.requests.confirm(call, asked, self._listener)

    def _follow_own_turn(self, notification: Incoming) -> None:
        method, params = notification.method, notification.params
        if events := list(self._stream.events(notification)):
            self._listener.tell(*events)
        if method in ("item/started", "item/completed"):
            self.has_acted |= params["item"].get("type") != "userMessage"
        if method == "item/completed":
            self._heard_item(params)
        elif method == "turn/started":
            self._under_way.set()
            if self._action != "say":  # It has no prompt by which to be known as ours later.
                self._listener.showed(self._thread_id, params["turn"]["id"])
        elif method == "turn/completed":
            turn_id = params["turn"]["id"]
            if self._action != "say" or self.id not in self._untaken or turn_id == self._turn_id:
                self._complete(params)
            else:  # It may be one that the resume started by itself, ahead of ours.
                self._completions[turn_id] = params
        elif method == "thread/closed":
            self._end(RunEnded(self.id, "aborted"))

    def _heard_item(self, params: JsonObject) -> None:
        item = params["item"]
        if item.get("type") != "userMessage":
            if form := questions.in_message(item):
                self._listener.ask_in_passing(form)
        elif (key := key_of(item)) and (key == self.id or key in self._untaken):
            self._untaken.discard(key)
            self._listener.took(key, self._thread_id, str(params.get("turnId")))
        elif self._action != "review":  # A tool added it, or another client of a shared server.
            text = cut(items.text_of(item), LONGEST_NOTICE)
            self._listener.tell(
                notice(f"Added to this turn from outside the chat: {text}", self.id)
            )

    def _complete(self, completion: JsonObject) -> None:
        self._listener.showed(self._thread_id, completion["turn"]["id"])
        self._end(stream.ending(self.id, completion))

    def _end(self, ending: RunEnded) -> None:
        if not self._ending.done():
            self._ending.set_result(ending)
        self._under_way.set()


def _inputs(prompt: Prompt) -> list[JsonObject]:
    inputs = [{"type": "text", "text": prompt.text}] if prompt.text else []
    for image in prompt.images:
        encoded = base64.b64encode(image.content).decode()
        inputs.append({"type": "image", "url": f"data:{image.mime_type};base64,{encoded}"})
    return inputs
