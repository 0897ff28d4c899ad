"""One run of a chat: it gets its thread, tries each model, and journals what the agent tells."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from pilothouse.agents.driver import AgentError, AgentRun, Policy, Route, TurnDriver
from pilothouse.agents.requests import Form, Permission
from pilothouse.config import switches
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Background, Content, Message, Prompt, now_ms, text_content
from pilothouse.protocol.journal import (
    LONGEST_NOTICE,
    BackgroundChanged,
    HostEvent,
    MessagePut,
    PromptTaken,
    RunEnded,
    notice,
    prompt_id,
)
from pilothouse.protocol.shape import JsonObject
from pilothouse.runner import models, own_thread
from pilothouse.runner.background import lost_work
from pilothouse.runner.policy import Rules
from pilothouse.runner.queue import Queue
from pilothouse.runner.requests import Requests
from pilothouse.store.host.binding import Binding, Ceiling
from pilothouse.store.host.bindings import Bindings
from pilothouse.store.host.journal import Journal
from pilothouse.tasks import Tasks, log_bug


def user_message(run_id: str, key: str, prompt: Prompt) -> MessagePut:
    images = {uuid.uuid4().hex: image for image in prompt.images}
    content = text_content(prompt.text) if prompt.text else []
    content += [Content("image", mime_type=i.mime_type, image_id=id_) for id_, i in images.items()]
    return MessagePut(Message(prompt_id(key), "user", content, now_ms(), run_id), images)


@dataclass
class Run:
    id: str
    chat_key: str
    prompt: Prompt
    driver: TurnDriver
    bindings: Bindings
    journal: Journal
    queue: Queue
    requests: Requests
    rules: Callable[[], Rules]
    tasks: Tasks
    on_unfollowed_turn: Callable[[], object]
    on_background: Callable[[], object]
    agent_run: AgentRun = field(init=False)
    steers: dict[str, Prompt] = field(default_factory=dict)
    """Those that the turn has yet to take, by key. Until it does, they are in the queue."""
    _is_prompt_taken: bool = False
    _dequeuing: list[asyncio.Task[None]] = field(default_factory=list)

    @asynccontextmanager
    async def prepared(self) -> AsyncIterator[None]:
        """Load the chat's thread if it has one, and let go of it if the block fails."""
        binding = self._binding

        def policy(ceiling: Ceiling) -> Policy:
            return self.rules().policy(binding.cwd, binding.choices, ceiling)

        self.agent_run = await self.driver.begin(binding, self.id, self.prompt, policy, self)
        try:
            if binding.committed:
                reviewer = (await self._models())[0] if self.prompt.action == "review" else None
                await self._record_route(await self.agent_run.resume(reviewer))
                if not self.agent_run.was_kept:
                    await own_thread.reconcile(
                        self.driver, self.bindings, self.queue, binding, held=True
                    )
                if binding.handed_back:
                    await self.bindings.update(self.chat_key, handed_back=False)
            yield
        except BaseException:
            self.agent_run.finish()
            raise

    async def execute(self) -> RunEnded:
        try:
            ending = await self._try_each_model()
        except Exception as error:
            self.agent_run.stop()  # No turn may go on that nobody follows.
            ending = self._failure(error)
        finally:
            self.agent_run.finish()
        if self._dequeuing:  # Else the queue would run a steer that the turn took.
            await asyncio.wait(self._dequeuing)
        return ending

    async def steer(self, key: str, prompt: Prompt) -> None:
        self.steers[key] = prompt
        try:
            await self.agent_run.steer(key, prompt)
        except RefusedError as error:
            if error.reason == Reason.NO_ACTIVE_RUN:
                del self.steers[key]
                await self.queue.withdraw(self.chat_key, key)
            raise

    def tell(self, *events: HostEvent) -> None:
        self.journal.append(self.chat_key, *events)

    def took(self, key: str, thread_id: str, turn_id: str) -> None:
        if steer := self.steers.pop(key, None):
            self.tell(user_message(self.id, key, steer))
            self._dequeuing.append(self.tasks.spawn(self.queue.spend(self.chat_key, key)))
        self._is_prompt_taken |= key == self.id
        self.tell(PromptTaken(prompt_id(key), thread_id, turn_id))

    def showed(self, thread_id: str, turn_id: str) -> None:
        if self._binding.thread_id == thread_id:  # A tool may have moved the chat.
            self.tasks.spawn(
                self.bindings.update(
                    self.chat_key, durable=False, known_turn_id=turn_id, used_at=time.time()
                )
            )

    def ask(
        self, request: Permission | Form, reply: Callable[[JsonObject], None]
    ) -> Callable[[], None]:
        return self.requests.open(self.chat_key, self.id, request, reply)

    def ask_in_passing(self, form: Form) -> None:
        self.requests.followups.ask(self.chat_key, self.id, form)

    def keeps(self, background: Sequence[Background], *, lost: Sequence[Background] = ()) -> None:
        if lost and not self._binding.background:  # We are stopping, and have said so.
            return
        self.on_background()
        news = [BackgroundChanged(), *lost_work("Codex stopped", lost)]
        self.tasks.spawn(
            self.bindings.update(
                self.chat_key, *news, durable=False, essential=True, background=tuple(background)
            )
        )

    def began_by_itself(self) -> None:
        self.on_unfollowed_turn()

    @property
    def _binding(self) -> Binding:
        return self.bindings.get(self.chat_key)

    async def _try_each_model(self) -> RunEnded:
        model, *fallbacks = [None] if self.prompt.action == "follow" else await self._models()
        if not (binding := self._binding).committed:
            await own_thread.establish(
                self.driver, self.agent_run, self.bindings, binding, model, self._require_turns
            )
        self._require_turns()
        ending = await self.agent_run.take_turn(self.prompt, model)
        for fallback in fallbacks if self.prompt.action == "say" else ():
            if ending.reason != Reason.TURN_FAILED or self.agent_run.has_acted:
                break
            words = f"{ending.error_message} {model} had done nothing, so {fallback} is tried."
            self.tell(notice(words, self.id))
            self._require_turns()
            # A failed turn leaves its prompt in the thread, and the model must not get it twice.
            again = Prompt("") if self._is_prompt_taken else self.prompt
            ending = await self.agent_run.take_turn(again, model := fallback)
        return ending

    async def _models(self) -> list[str | None]:
        """Give the models to ask for, in order. None leaves the choice to the agent."""
        if (binding := self._binding).supervised:
            return [None]
        config = self.rules().config
        found = models.to_try(binding, await self.driver.offer(binding.cwd, listed=False), config)
        if found[0] is None:
            found = models.to_try(binding, await self.driver.offer(binding.cwd), config)
        if found[0] != binding.model:
            await self.bindings.update(self.chat_key, model=found[0])
        return found

    async def _record_route(self, route: Route) -> None:
        """The thread's model may have been changed in another process."""
        binding = self._binding
        is_other_model = binding.supervised and route.model != binding.model
        if is_other_model or route.provider != binding.model_provider:
            await self.bindings.update(
                self.chat_key, model=route.model, model_provider=route.provider
            )

    def _require_turns(self) -> None:
        switches.require_turns(self.rules().config, supervised=self._binding.supervised)

    def _failure(self, error: Exception) -> RunEnded:
        if not isinstance(error, RefusedError):
            log_bug(error)
            error = RefusedError(Reason.INTERNAL_ERROR, "Pilothouse failed. See its log.")
        # In a chat the agent's own words are wanted, as they are in its terminal.
        words = error.in_full if isinstance(error, AgentError) else str(error)
        return RunEnded(self.id, "error", words[:LONGEST_NOTICE], error.reason)
