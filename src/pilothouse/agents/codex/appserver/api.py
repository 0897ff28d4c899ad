"""Every call that we make to App Server, with the parameters that keep it safe."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import msgspec

from pilothouse.agents.codex.appserver.errors import CodexError
from pilothouse.agents.codex.appserver.native import (
    Account,
    Command,
    Entry,
    Files,
    Goal,
    GoalReply,
    Hooks,
    Loaded,
    Model,
    Page,
    Queued,
    RateLimits,
    Settings,
    SettingsReply,
    Skill,
    Skills,
    Thread,
    ThreadReply,
    Turn,
    TurnReply,
)
from pilothouse.agents.codex.appserver.peer import Peer
from pilothouse.agents.codex.appserver.policy import ThreadPolicy
from pilothouse.agents.home import SortOrder
from pilothouse.protocol.shape import JsonObject

CLIENT_NAME = "pilothouse"
OUR_MESSAGES = CLIENT_NAME  # Codex keeps it with a prompt, which tells our turns from others.
TOOL_SERVER = "pilothouse_chat"  # The user may have `pilothouse mcp` under the plain name.
THREAD_SOURCE = "appServer"
PINNED_SECTION = "01984de2-8f74-7c91-a3b2-5c5e937cf318"  # It is built in, and the same everywhere.
THREADS_PER_PAGE = 100  # The most that Codex gives.

EVERY_SOURCE_KIND = ("cli", "vscode", "exec", "appServer", "subAgent", "unknown")
_MOST_MODELS = 1000
_MOST_LISTED = 100  # Of a thread's commands, or of its queued messages.
# Otherwise a thread that we let go of keeps the user's terminal out for another minute.
_UNLOAD_AT_ONCE: JsonObject = {"thread_unload_delay_secs": 0}
_SERVICE_TIERS = {True: "priority", False: "default", None: None}


@dataclass(frozen=True)
class ThreadSetup:
    """What a thread is loaded with. Only the choice of a profile can change while it stays so."""

    cwd: str
    policy: ThreadPolicy
    reviewer: str | None = None
    """Else a `review_model` in config.toml would take the chat's work to another model."""
    tool_server: JsonObject | None = None

    def parameters(self) -> JsonObject:
        given = {"review_model": self.reviewer, f"mcp_servers.{TOOL_SERVER}": self.tool_server}
        config = _UNLOAD_AT_ONCE | self.policy.definitions() | {k: v for k, v in given.items() if v}
        return {"cwd": self.cwd, "config": config, **self.policy.selection()}


@dataclass(frozen=True)
class TurnOptions:
    """How a turn goes about it. None leaves a thing as the thread, `current`, has it."""

    current: Loaded
    model: str | None = None
    effort: str | None = None
    fast: bool | None = None
    plan: bool | None = None

    def parameters(self) -> JsonObject:
        given: JsonObject = {
            "model": self.model,
            "effort": self.effort,
            "serviceTierForTurn": _SERVICE_TIERS[self.fast],
        }
        if self.plan is not None:
            # A mode replaces the thread's model and effort, so it has to be given them.
            settings = {
                "model": self.model or self.current.model,
                "reasoning_effort": self.effort or self.current.reasoning_effort,
            }
            mode = "plan" if self.plan else "default"
            given["collaborationMode"] = {"mode": mode, "settings": settings}
        return given


@dataclass(frozen=True, eq=False)
class Codex:
    """One initialized connection. A restart makes a new one."""

    peer: Peer
    identity: str
    version: str
    home: Path
    pid: int | None
    """Of our own child, which leads its process group."""

    @property
    def managed(self) -> bool:
        return self.pid is not None

    async def logged_in(self) -> bool:
        reply = await self.peer.call("account/read", {}, Account)
        return reply.account is not None or not reply.requires_openai_auth

    async def list_models(self) -> list[Model]:
        params = {"includeHidden": True, "limit": _MOST_MODELS}
        return (await self.peer.call("model/list", params, Page[Model])).data

    async def settings(self, cwd: str | None = None) -> Settings:
        return (await self.peer.call("config/read", {"cwd": cwd}, SettingsReply)).config

    async def try_provider(self, provider: str) -> None:
        """Codex lists only the providers that the user added, and not its built-in ones."""
        params = {"modelProvider": provider, "ephemeral": True, "sandbox": "read-only"}
        probe = await self.peer.call("thread/start", params | {"config": _UNLOAD_AT_ONCE}, Loaded)
        await self.unsubscribe(probe.thread.id)

    async def rate_limits(self) -> RateLimits:
        return await self.peer.call("account/rateLimits/read", {}, RateLimits)

    async def find_files(self, cwd: str, query: str) -> list[str]:
        found = await self.peer.call("fuzzyFileSearch", {"query": query, "roots": [cwd]}, Files)
        return [file.path for file in found.files]

    async def list_hooks(self, cwd: str) -> list[Hooks]:
        return (await self.peer.call("hooks/list", {"cwds": [cwd]}, Page[Hooks])).data

    async def list_skills(self, cwd: str) -> list[Skill]:
        page = await self.peer.call("skills/list", {"cwds": [cwd]}, Page[Skills])
        return [skill for entry in page.data for skill in entry.skills]

    async def list_threads(
        self,
        cursor: str | None = None,
        *,
        limit: int = THREADS_PER_PAGE,
        ancestor: str | None = None,
        archived: bool = False,
        prompt_has: str | None = None,
        kinds: Sequence[str] | None = None,
        scan: bool = False,
        by: Literal["recency_at", "updated_at"] = "recency_at",
    ) -> Page[Thread]:
        params: JsonObject = {
            "limit": limit,
            "cursor": cursor,
            "ancestorThreadId": ancestor,
            "archived": archived,
            "searchTerm": prompt_has,
            "sourceKinds": kinds,
            "modelProviders": [],  # Unset, it hides the threads of all other providers.
            "sortKey": by,  # The default key loses threads made in the same second.
            "useStateDbOnly": not scan,
        }
        if ancestor:  # Archive relies on seeing them all.
            return await self.peer.call("thread/list", params, Page[Thread])
        page = await self.peer.call("thread/list", params, Page[msgspec.Raw])
        return Page(list(_intelligible(page.data)), page.next_cursor)

    async def list_rollouts(self, cursor: str | None) -> Page[Thread]:
        """List by the files alone, which only this order does. It is ten times slower."""
        params = {"limit": THREADS_PER_PAGE, "cursor": cursor, "sortKey": "created_at"}
        page = await self.peer.call(
            "thread/list", params | {"archived": False, "modelProviders": []}, Page[msgspec.Raw]
        )
        return Page(list(_intelligible(page.data)), page.next_cursor)

    async def list_items(
        self, thread_id: str, turn_id: str, *, limit: int, cursor: str | None = None
    ) -> Page[Entry]:
        params = {"threadId": thread_id, "turnId": turn_id, "limit": limit, "cursor": cursor}
        return await self.peer.call(
            "thread/items/list", params | {"sortDirection": "asc"}, Page[Entry]
        )

    async def list_loaded(self, cursor: str | None) -> Page[str]:
        params = {"cursor": cursor, "limit": THREADS_PER_PAGE}
        return await self.peer.call("thread/loaded/list", params, Page[str])

    async def read_thread(self, thread_id: str) -> Thread:
        return (await self.peer.call("thread/read", {"threadId": thread_id}, ThreadReply)).thread

    async def list_turns(
        self,
        thread_id: str,
        *,
        limit: int,
        cursor: str | None = None,
        order: SortOrder = "desc",
        items: bool = True,
    ) -> Page[Turn]:
        params = {
            "threadId": thread_id,
            "limit": limit,
            "cursor": cursor,
            "sortDirection": order,
            "itemsView": "full" if items else "notLoaded",
        }
        return await self.peer.call("thread/turns/list", params, Page[Turn])

    async def last_turn(self, thread_id: str, *, with_reply: bool) -> Turn | None:
        """A turn's summary is its prompt and its last reply, without the work between them."""
        view = "summary" if with_reply else "notLoaded"
        params = {"threadId": thread_id, "limit": 1, "sortDirection": "desc", "itemsView": view}
        page = await self.peer.call("thread/turns/list", params, Page[Turn])
        return page.data[0] if page.data else None

    async def fork(
        self,
        thread_id: str,
        *,
        last_turn_id: str | None = None,
        cwd: str | None = None,
        stored: bool = False,
        provider: str | None = None,
        model: str | None = None,
        more_seconds: float = 0,
    ) -> Loaded:
        """Unless it is given them, a fork has the configured provider and model."""
        params = {
            "threadId": thread_id,
            "modelProvider": provider,
            "model": model,
            "lastTurnId": last_turn_id,
            "cwd": cwd,
            "ephemeral": not stored,
            "deferGoalContinuation": stored or None,  # Else a goal would start a turn.
            "excludeTurns": True,
            "sandbox": "read-only",
            "config": _UNLOAD_AT_ONCE,
        }
        try:
            return await self.peer.call("thread/fork", params, Loaded, more_seconds)
        except CodexError as error:
            # Old rollouts have no turn ids of their own to fork at.
            if last_turn_id and error.says("not a persisted canonical turn"):
                return await self.peer.call("thread/fork", params | {"lastTurnId": None}, Loaded)
            raise

    async def fork_for_chat(
        self,
        thread_id: str,
        setup: ThreadSetup,
        *,
        last_turn_id: str | None,
        before_turn_id: str | None,
        provider: str | None,
        model: str | None,
    ) -> Loaded:
        """Make a stored fork to take turns on. It has its source's goal, and its source's tools."""
        params = {
            "threadId": thread_id,
            "lastTurnId": last_turn_id,
            "beforeTurnId": before_turn_id,
            "modelProvider": provider,
            "model": model,
            "threadSource": THREAD_SOURCE,
            "deferGoalContinuation": True,
            "excludeTurns": True,
        }
        return await self.peer.call("thread/fork", params | setup.parameters(), Loaded)

    async def start_thread(
        self,
        setup: ThreadSetup,
        *,
        model: str | None = None,
        provider: str | None = None,
        tools: list[JsonObject] | None = None,
        ephemeral: bool = False,
    ) -> Loaded:
        params = {
            "model": model,
            "modelProvider": provider,
            "dynamicTools": tools and [{"type": "function", **tool} for tool in tools],
            "threadSource": THREAD_SOURCE,
            "ephemeral": ephemeral or None,
            **setup.parameters(),
            # With a writable sandbox, Codex would write trust for the folder into config.toml.
            # Each turn brings the real sandbox instead.
            **replace(setup.policy, sandbox="read-only").selection(),
        }
        return await self.peer.call("thread/start", params, Loaded)

    async def resume(self, thread_id: str, setup: ThreadSetup) -> Loaded:
        # A resume may start a turn by itself. Left out, its sandbox would be that of config.toml,
        # however wide, and its folder that of the last client, for which the policy was not made.
        params = {"threadId": thread_id, "excludeTurns": True}
        return await self.peer.call("thread/resume", params | setup.parameters(), Loaded)

    async def starts_by_itself(self, thread_id: str) -> bool:
        """Say whether a resume would start a turn, for a goal or for a message in Codex's queue."""
        return bool(await self.list_queued(thread_id) or await self.active_goal(thread_id))

    async def active_goal(self, thread_id: str) -> Goal | None:
        with suppress(CodexError):  # Goals can be turned off.
            reply = await self.peer.call("thread/goal/get", {"threadId": thread_id}, GoalReply)
            return reply.goal if reply.goal and reply.goal.status == "active" else None
        return None

    async def pause_goal(self, thread_id: str) -> None:
        await self._do("thread/goal/set", threadId=thread_id, status="paused")

    async def list_commands(self, thread_id: str) -> list[Command]:
        params = {"threadId": thread_id, "limit": _MOST_LISTED}
        return (await self.peer.call("thread/backgroundTerminals/list", params, Page[Command])).data

    async def end_command(self, thread_id: str, process_id: str) -> None:
        method = "thread/backgroundTerminals/terminate"
        await self._do(method, threadId=thread_id, processId=process_id)

    async def list_queued(self, thread_id: str) -> list[Queued]:
        params = {"threadId": thread_id, "limit": _MOST_LISTED}
        return (await self.peer.call("thread/queue/list", params, Page[Queued])).data

    async def enqueue(self, thread_id: str, text: str, client_id: str) -> None:
        """Whichever process holds the thread runs it. With none, the next resume does."""
        inputs = [{"type": "text", "text": text}]
        await self._do(
            "thread/queue/add", threadId=thread_id, input=inputs, clientUserMessageId=client_id
        )

    async def dequeue(self, thread_id: str, queued_id: str) -> bool:
        params = {"threadId": thread_id, "queuedSubmissionId": queued_id}
        return bool((await self.peer.call("thread/queue/delete", params, JsonObject))["deleted"])

    async def select_policy(self, thread_id: str, policy: ThreadPolicy) -> None:
        """A resume changes nothing in a thread that is loaded already."""
        await self._do("thread/settings/update", threadId=thread_id, **policy.selection())

    async def save_policy(self, thread_id: str, policy: ThreadPolicy) -> None:
        """Codex 0.177 resumes no thread whose last permission profile it cannot find."""
        await self._do("thread/settings/update", threadId=thread_id, **policy.for_leaving())

    async def inject(self, thread_id: str, items: list[JsonObject]) -> None:
        await self._do("thread/inject_items", threadId=thread_id, items=items)

    async def start_turn(
        self,
        thread_id: str,
        inputs: list[JsonObject],
        policy: ThreadPolicy,
        options: TurnOptions | None = None,
        key: str = "",
    ) -> str:
        """Give the turn's id. If one is running, that is steered instead."""
        params = {
            "threadId": thread_id,
            "input": inputs,
            "clientUserMessageId": f"{OUR_MESSAGES}:{key}",
            **policy.for_turn(),
            **(options.parameters() if options else {}),
        }
        return (await self.peer.call("turn/start", params, TurnReply)).turn.id

    async def review(self, thread_id: str, *, base: str | None, commit: str | None) -> None:
        target = {"type": "uncommittedChanges"}
        if base:
            target = {"type": "baseBranch", "branch": base}
        elif commit:
            target = {"type": "commit", "sha": commit}
        await self._do("review/start", threadId=thread_id, target=target, delivery="inline")

    async def compact(self, thread_id: str) -> None:
        await self._do("thread/compact/start", threadId=thread_id)

    async def steer(
        self, thread_id: str, turn_id: str, inputs: list[JsonObject], key: str | None = None
    ) -> None:
        await self._do(
            "turn/steer",
            threadId=thread_id,
            expectedTurnId=turn_id,
            input=inputs,
            clientUserMessageId=key and f"{OUR_MESSAGES}:{key}",
        )

    async def interrupt(self, thread_id: str, turn_id: str) -> None:
        await self._do("turn/interrupt", threadId=thread_id, turnId=turn_id)

    async def unsubscribe(self, thread_id: str) -> None:
        await self._do("thread/unsubscribe", threadId=thread_id)

    async def rename(self, thread_id: str, name: str) -> None:
        await self._do("thread/name/set", threadId=thread_id, name=name)

    async def pin(self, thread_id: str, pinned: bool) -> None:
        section = PINNED_SECTION if pinned else None
        await self.peer.call(
            "thread/section/move", {"threadId": thread_id, "sectionId": section}, JsonObject
        )

    async def archive(self, thread_id: str) -> None:
        await self._do("thread/archive", threadId=thread_id)

    async def unarchive(self, thread_id: str) -> Thread:
        reply = await self.peer.call("thread/unarchive", {"threadId": thread_id}, ThreadReply)
        return reply.thread

    async def delete(self, thread_id: str) -> None:
        await self._do("thread/delete", threadId=thread_id)

    async def ping(self) -> None:
        await self._do("thread/loaded/list", limit=1)

    async def _do(self, method: str, **params: object) -> None:
        await self.peer.call(method, params, object)


def message(role: str, text: str) -> JsonObject:
    """Make an item to inject."""
    kind = "output_text" if role == "assistant" else "input_text"
    return {"type": "message", "role": role, "content": [{"type": kind, "text": text}]}


def key_of(prompt: JsonObject) -> str | None:
    """Give the idempotency key with which a chat sent a message that Codex has stored."""
    client, _, key = str(prompt.get("clientId")).partition(":")
    return key if client == OUR_MESSAGES and key else None


def _intelligible(rows: list[msgspec.Raw]) -> Iterator[Thread]:
    """One odd row must not hide all the others."""
    for row in rows:
        with suppress(msgspec.ValidationError):
            yield msgspec.json.decode(row, type=Thread)
