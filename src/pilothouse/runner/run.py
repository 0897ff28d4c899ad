"""One run of a chat: load its thread, start the turn, and journal what happens until it ends."""

import asyncio
import base64
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from pilothouse.agents.codex.appserver.api import Codex, TurnOptions, key_of
from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.native import Loaded
from pilothouse.agents.codex.appserver.peer import Incoming, lost
from pilothouse.agents.codex.appserver.policy import Policy
from pilothouse.agents.codex.driver import loading, questions, stream, toolcalls
from pilothouse.agents.codex.driver.approvals import Permission
from pilothouse.agents.codex.driver.leases import Lease
from pilothouse.agents.codex.driver.reconcile import reconcile
from pilothouse.agents.codex.driver.stream import LONGEST_NOTICE, Stream
from pilothouse.agents.codex.home import items
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Content, Message, Prompt, now_ms, text_content
from pilothouse.protocol.journal import MessagePut, PromptTaken, RunEnded, notice, prompt_id
from pilothouse.protocol.shape import JsonObject
from pilothouse.runner import models, settings
from pilothouse.runner.context import Harness, ToolCaller
from pilothouse.runner.followups import Followups
from pilothouse.runner.queue import Queue
from pilothouse.runner.refusals import refusal
from pilothouse.runner.requests import Origin, Requests
from pilothouse.tasks import log_bug
from pilothouse.text import cut


def user_message(run_id: str, key: str, prompt: Prompt) -> MessagePut:
    images = {uuid.uuid4().hex: image for image in prompt.images}
    content = text_content(prompt.text) if prompt.text else []
    content += [Content("image", mime_type=i.mime_type, image_id=id_) for id_, i in images.items()]
    return MessagePut(Message(prompt_id(key), "user", content, now_ms(), run_id), images)


class Run:
    def __init__(
        self,
        harness: Harness,
        requests: Requests,
        followups: Followups,
        chat_key: str,
        run_id: str,
        prompt: Prompt,
    ) -> None:
        self.prompt = prompt
        self.id = run_id
        self.steers: dict[str, Prompt] = {}
        """Those that the turn has yet to take, by key. Until it does, they are in the queue."""
        self._harness = harness
        self._requests = requests
        self._followups = followups
        self._leases = harness.connection_of(harness.bindings.get(chat_key)).leases
        self._chat_key = chat_key
        self._is_review = prompt.action == "review"
        self._stream = Stream(run_id, is_review=self._is_review)
        self._lease: Lease
        self._policy: Policy
        self._loaded: Loaded | None = None
        self._open_items: dict[str, JsonObject] = {}
        self._prompt_stored = False
        self._dequeuing: list[asyncio.Task[None]] = []
        self._turn_id: str | None = None
        self._completions: dict[str, JsonObject] = {}
        self._has_acted = False
        self._under_way = asyncio.Event()
        self._ending: asyncio.Future[RunEnded] = asyncio.get_running_loop().create_future()

    @asynccontextmanager
    async def prepared(self, codex: Codex) -> AsyncIterator[None]:
        """Load the chat's thread if it has one, and let go of it if the block fails."""
        self._lease = await self._leases.acquire(self._chat_key, codex, self)
        try:
            binding = self._harness.bindings.get(self._chat_key)
            users = await settings.read_restrictions(self._harness, binding)
            self._policy = usual = self._harness.rules.policy(binding.cwd, binding.choices, users)
            if self.prompt.action != "say":  # A review or a compaction need not write.
                self._policy = replace(usual, sandbox="read-only")
            if binding.committed:
                self._loaded = await loading.resume(
                    self._harness, self._lease, binding, self._policy, to_review=self._is_review
                )
                await reconcile(self._harness, codex, binding, held=True)
                if binding.handed_back:
                    await self._harness.bindings.update(self._chat_key, handed_back=False)
            self._lease.policy = usual
            yield
        except BaseException:
            self._lease.finish()
            raise

    async def execute(self) -> RunEnded:
        try:
            await self._try_each_model(self.prompt)
        except RefusedError as error:
            self._give_up(error)
        except Exception as error:
            log_bug(error)
            self._give_up(RefusedError(Reason.INTERNAL_ERROR, "Pilothouse failed. See its log."))
        finally:
            self._lease.finish()
        if self._dequeuing:  # Else the queue would run a steer that the turn took.
            await asyncio.wait(self._dequeuing)
        return self._ending.result()

    async def under_way(self) -> None:
        await self._under_way.wait()

    async def steer(self, key: str, prompt: Prompt) -> None:
        thread_id = self._thread_id or ""
        if not (turn_id := self._leases.turn_on(thread_id)):
            raise refusal(Reason.NO_ACTIVE_RUN)
        self.steers[key] = prompt
        try:
            await self._lease.codex.steer(thread_id, turn_id, _inputs(prompt), key)
        except CodexError as error:
            del self.steers[key]
            raise refusal(Reason.NO_ACTIVE_RUN) from error

    async def _try_each_model(self, prompt: Prompt) -> None:
        binding = self._harness.bindings.get(self._chat_key)
        model, *fallbacks = await models.to_try(self._harness, self._lease.codex, binding)
        ending = await self._take_turn(prompt, model)
        for fallback in fallbacks:
            if ending.reason != Reason.TURN_FAILED or self._has_acted or prompt.action != "say":
                return
            words = f"{ending.error_message} {model} had done nothing, so {fallback} is tried."
            self._harness.journal.append(self._chat_key, notice(words, self.id))
            self._under_way.clear()
            self._ending = asyncio.get_running_loop().create_future()
            # A failed turn leaves its prompt in the thread, and the model must not get it twice.
            again = Prompt("") if self._prompt_stored else prompt
            ending = await self._take_turn(again, model := fallback)

    async def _take_turn(self, prompt: Prompt, model: str | None) -> RunEnded:
        harness, lease = self._harness, self._lease
        binding = harness.bindings.get(self._chat_key)
        if self._loaded is None:
            self._loaded = await loading.establish(
                harness, lease, binding, self._policy, model, to_review=self._is_review
            )
        harness.require_turns(binding)
        if lease.stopping:
            self._end(RunEnded(self.id, "aborted"))
            return self._ending.result()
        chosen = binding.choices
        options = TurnOptions(self._loaded, model, chosen.effort, chosen.fast, chosen.plan)
        try:
            await self._start(prompt, options)
        except RefusedError:
            if not self._under_way.is_set():  # Else only the reply went missing.
                raise
        return await asyncio.shield(self._ending)

    async def _start(self, prompt: Prompt, options: TurnOptions) -> None:
        codex, thread_id = self._lease.codex, options.current.thread.id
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

    @property
    def _thread_id(self) -> str | None:
        return self._loaded.thread.id if self._loaded else None

    def notified(self, notification: Incoming) -> None:
        method, params = notification.method, notification.params
        thread_id = params["threadId"]
        if method == "item/started":
            self._open_items[params["item"]["id"]] = params["item"]
        elif method == "item/completed":
            self._open_items.pop(params["item"]["id"], None)
        elif method == "serverRequest/resolved":
            resolved = self._lease.codex, params["requestId"]  # Each Codex numbers its own.
            self._requests.withdraw(lambda o: (o.codex, o.request.id) == resolved, reply=False)
        elif method == "turn/completed":
            self._requests.withdraw(lambda o: o.request.params.get("threadId") == thread_id)
        if thread_id == self._thread_id and not self._ending.done():
            self._follow_own_turn(notification)

    def warned(self, text: str) -> None:
        self._harness.journal.append(self._chat_key, notice(text, self.id, once=True))

    def asked(self, request: Incoming) -> None:
        self._has_acted = True
        origin = Origin(self._lease.codex, self._chat_key, self.id, request)
        if request.method == toolcalls.METHOD:
            caller = ToolCaller(self._chat_key, partial(self._confirm, origin))
            self._harness.tasks.spawn(toolcalls.answer(self._harness, caller, origin))
        else:
            self._requests.receive(
                origin, self._open_items.get(request.params.get("itemId", ""), {})
            )

    def released(self) -> None:
        self._requests.withdraw(lambda origin: origin.chat_key == self._chat_key)
        self._fail(lost())

    async def _confirm(self, origin: Origin, ask: Permission) -> bool:
        """The turn may have ended while the tool made its checks."""
        params = origin.request.params
        is_current = self._leases.turn_on(params["threadId"]) == params.get("turnId")
        return is_current and await self._requests.confirm(origin, ask)

    def _follow_own_turn(self, notification: Incoming) -> None:
        method, params = notification.method, notification.params
        if events := list(self._stream.events(notification)):
            self._harness.journal.append(self._chat_key, *events)
        if method in ("item/started", "item/completed"):
            self._has_acted |= params["item"].get("type") != "userMessage"
        if method == "item/completed":
            self._heard_item(params)
        elif method == "turn/started":
            self._under_way.set()
            if self.prompt.action != "say":  # It has no prompt by which to be known as ours later.
                self._note_shown(params["turn"]["id"])
        elif method == "turn/completed":
            turn_id = params["turn"]["id"]
            if self.prompt.action != "say" or self._prompt_stored or turn_id == self._turn_id:
                self._complete(params)
            else:  # It may be one that the resume started by itself, ahead of ours.
                self._completions[turn_id] = params
        elif method == "thread/closed":
            self._end(RunEnded(self.id, "aborted"))

    def _heard_item(self, params: JsonObject) -> None:
        item, journal = params["item"], self._harness.journal
        if item.get("type") != "userMessage":
            if form := questions.in_message(item):
                self._followups.ask(self._chat_key, self.id, form)
        elif (key := key_of(item)) and (key == self.id or key in self.steers):
            if steer := self.steers.pop(key, None):
                journal.append(self._chat_key, user_message(self.id, key, steer))
                spending = Queue(self._harness).spend(self._chat_key, key)
                self._dequeuing.append(self._harness.tasks.spawn(spending))
            self._prompt_stored |= key == self.id
            taken = PromptTaken(prompt_id(key), str(self._thread_id), str(params.get("turnId")))
            journal.append(self._chat_key, taken)
        elif not self._is_review:  # A tool added it, or another client of a shared server.
            text = cut(items.text_of(item), LONGEST_NOTICE)
            words = f"Added to this turn from outside the chat: {text}"
            journal.append(self._chat_key, notice(words, self.id))

    def _complete(self, completion: JsonObject) -> None:
        self._note_shown(completion["turn"]["id"])
        self._end(_ending(self.id, completion))

    def _note_shown(self, turn_id: str) -> None:
        bindings = self._harness.bindings
        if bindings.get(self._chat_key).thread_id == self._thread_id:  # A tool may have moved it.
            known = bindings.update(self._chat_key, durable=False, known_turn_id=turn_id)
            self._harness.tasks.spawn(known)

    def _give_up(self, error: RefusedError) -> None:
        self._lease.stop()  # No turn may go on that nobody follows.
        self._fail(error)

    def _fail(self, error: RefusedError) -> None:
        # In a chat Codex's own words are wanted, as they are in its terminal.
        words = error.in_full if isinstance(error, CodexError) else str(error)
        self._end(RunEnded(self.id, "error", words[:LONGEST_NOTICE], error.reason))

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


def _ending(run_id: str, completion: JsonObject) -> RunEnded:
    match completion.get("turn"):
        case {"status": "completed"}:
            return RunEnded(run_id, "final")
        case {"status": "interrupted"}:
            return RunEnded(run_id, "aborted")
        case {"error": {"message": str(cause)}}:
            return RunEnded(run_id, "error", stream.failure(cause), Reason.TURN_FAILED)
    return RunEnded(run_id, "error", stream.failure(None), Reason.TURN_FAILED)
