"""One run of a chat: load its thread, start the turn, and journal what happens until it ends."""

import asyncio
import base64
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from pilothouse.codex.appserver.api import Codex, Manner, Policy
from pilothouse.codex.appserver.errors import CodexError
from pilothouse.codex.appserver.native import Loaded
from pilothouse.codex.appserver.peer import Incoming, lost
from pilothouse.codex.catalog import items
from pilothouse.codex.harness import canonical, handoff, models, toolcalls
from pilothouse.codex.harness.approvals import Permission
from pilothouse.codex.harness.context import Harness, ToolCaller
from pilothouse.codex.harness.desk import Desk, Origin
from pilothouse.codex.harness.leases import Lease, Leases
from pilothouse.codex.harness.refusals import refusal
from pilothouse.codex.harness.stream import Stream
from pilothouse.errors import Reason, RefusedError
from pilothouse.host.events import MessagePut, RunEnded, notice
from pilothouse.host.operations import Prompt
from pilothouse.protocol.chat import Content, Message, now_ms, text_content
from pilothouse.protocol.shape import JsonObject
from pilothouse.store.binding import Binding
from pilothouse.tasks import log_bug
from pilothouse.text import cut

_LONGEST_NOTICE = 2000


def user_message(run_id: str, prompt: Prompt) -> MessagePut:
    images = {uuid.uuid4().hex: image for image in prompt.images}
    content = text_content(prompt.text) if prompt.text else []
    content += [Content("image", mime_type=i.mime_type, image_id=id_) for id_, i in images.items()]
    return MessagePut(Message(uuid.uuid4().hex, "user", content, now_ms(), run_id), images)


class Run:
    def __init__(
        self,
        harness: Harness,
        desk: Desk,
        leases: Leases,
        chat_key: str,
        run_id: str,
        prompt: Prompt,
    ) -> None:
        self.prompt = prompt
        self.id = run_id
        self._harness = harness
        self._desk = desk
        self._leases = leases
        self._chat_key = chat_key
        self._is_review = prompt.action == "review"
        self._stream = Stream(run_id, is_review=self._is_review)
        self._lease: Lease
        self._loaded: Loaded | None = None
        self._open_items: dict[str, JsonObject] = {}
        self._prompt_stored = False
        self._steered: list[str] = []
        self._has_acted = False
        self._under_way = asyncio.Event()
        self._ending: asyncio.Future[RunEnded] = asyncio.get_running_loop().create_future()

    @asynccontextmanager
    async def prepared(self, codex: Codex) -> AsyncIterator[None]:
        """Load the chat's thread if it has one, and let go of it if the block fails."""
        self._lease = await self._leases.acquire(self._chat_key, codex, self)
        try:
            binding = self._harness.bindings.get(self._chat_key)
            if binding.committed:
                self._loaded = await canonical.resume(
                    self._harness,
                    self._lease,
                    binding,
                    self._policy(binding),
                    to_review=self._is_review,
                )
                await handoff.bring_back(self._harness, codex, binding, held=True)
                if binding.handed_back:
                    await self._harness.bindings.update(self._chat_key, handed_back=False)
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
        return self._ending.result()

    async def steer(self, text: str) -> None:
        await self._under_way.wait()
        thread_id = self._thread_id or ""
        if not (turn_id := self._leases.turn_on(thread_id)):
            raise refusal(Reason.NO_ACTIVE_RUN)
        self._steered.append(text)
        try:
            await self._lease.codex.steer(thread_id, turn_id, _inputs(Prompt(text)))
        except CodexError as error:
            raise refusal(Reason.NO_ACTIVE_RUN) from error
        self._harness.journal.append(self._chat_key, user_message(self.id, Prompt(text)))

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
            self._loaded = await canonical.establish(
                harness, lease, binding, self._policy(binding), model, to_review=self._is_review
            )
        harness.require_turns(binding)
        if lease.stopping:
            self._end(RunEnded(self.id, "aborted"))
            return self._ending.result()
        chosen = binding.choices
        manner = Manner(self._loaded, model, chosen.effort, chosen.fast, chosen.plan)
        try:
            await self._start(prompt, self._policy(binding), manner)
        except RefusedError:
            if not self._under_way.is_set():  # Else only the reply went missing.
                raise
        return await asyncio.shield(self._ending)

    async def _start(self, prompt: Prompt, policy: Policy, manner: Manner) -> None:
        codex, thread_id = self._lease.codex, manner.current.thread.id
        match prompt.action:
            case "say":
                await codex.start_turn(thread_id, _inputs(prompt), policy, manner)
            case "compact":
                await codex.compact(thread_id)
            case "review":
                await codex.review(thread_id, base=prompt.base, commit=prompt.commit)

    def _policy(self, binding: Binding) -> Policy:
        policy = self._harness.policy(binding.cwd, binding.choices)
        # Only `turn/start` can say all of a sandbox, and the other actions need not write.
        return policy if self.prompt.action == "say" else replace(policy, sandbox="read-only")

    @property
    def _thread_id(self) -> str | None:
        return self._loaded.thread.id if self._loaded else None

    @property
    def _is_chats_thread(self) -> bool:
        return self._harness.bindings.get(self._chat_key).thread_id == self._thread_id

    def notified(self, notification: Incoming) -> None:
        method, params = notification.method, notification.params
        thread_id = params["threadId"]
        if method == "item/started":
            self._open_items[params["item"]["id"]] = params["item"]
        elif method == "item/completed":
            self._open_items.pop(params["item"]["id"], None)
        elif method == "serverRequest/resolved":
            resolved = self._lease.codex, params["requestId"]  # Each Codex numbers its own.
            self._desk.withdraw(lambda o: (o.codex, o.request.id) == resolved, reply=False)
        elif method == "turn/completed":
            self._desk.withdraw(lambda o: o.request.params.get("threadId") == thread_id)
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
            self._desk.receive(origin, self._open_items.get(request.params.get("itemId", ""), {}))

    def released(self) -> None:
        self._desk.withdraw(lambda origin: origin.chat_key == self._chat_key)
        self._fail(lost())

    async def _confirm(self, origin: Origin, ask: Permission) -> bool:
        """The turn may have ended while the tool made its checks."""
        params = origin.request.params
        is_current = self._leases.turn_on(params["threadId"]) == params.get("turnId")
        return is_current and await self._desk.confirm(origin, ask)

    def _follow_own_turn(self, notification: Incoming) -> None:
        if notification.method in ("item/started", "item/completed"):
            is_prompt = notification.params["item"].get("type") == "userMessage"
            if is_prompt and notification.method == "item/completed":
                self._heard_input(items.text_of(notification.params["item"]))
            self._has_acted |= not is_prompt
        # In a review the two ids differ. A tool may have moved the chat to a fork meanwhile.
        if notification.method in ("turn/started", "turn/completed") and self._is_chats_thread:
            known = self._harness.bindings.update(
                self._chat_key, durable=False, known_turn_id=notification.params["turn"]["id"]
            )
            self._harness.tasks.spawn(known)
        if notification.method == "turn/started":
            self._under_way.set()
        elif notification.method == "turn/completed":
            self._end(_ending(self.id, notification.params))
        elif notification.method == "thread/closed":
            self._end(RunEnded(self.id, "aborted"))
        elif events := list(self._stream.events(notification)):
            self._harness.journal.append(self._chat_key, *events)

    def _heard_input(self, text: str) -> None:
        """Show what a tool, or another client of a shared server, added to the turn."""
        if not self._prompt_stored:
            self._prompt_stored = True
        elif text in self._steered:
            self._steered.remove(text)
        else:
            words = f"Added to this turn from outside the chat: {cut(text, _LONGEST_NOTICE)}"
            self._harness.journal.append(self._chat_key, notice(words, self.id))

    def _give_up(self, error: RefusedError) -> None:
        self._lease.stop()  # No turn may go on that nobody follows.
        self._fail(error)

    def _fail(self, error: RefusedError) -> None:
        # In a chat Codex's own words are wanted, as they are in its terminal.
        words = error.in_full if isinstance(error, CodexError) else str(error)
        self._end(RunEnded(self.id, "error", words[:_LONGEST_NOTICE], error.reason))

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
            words = f"The turn failed: {cause}"[:_LONGEST_NOTICE]
        case _:
            words = "The turn failed, and Codex gave no cause."
    return RunEnded(run_id, "error", words, Reason.TURN_FAILED)
