"""Every call that we make to App Server, with the parameters that keep it safe."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

import msgspec

from pilothouse.codex.appserver.errors import CodexError
from pilothouse.codex.appserver.native import (
    Account,
    Entry,
    Files,
    Hit,
    Hooks,
    Loaded,
    Model,
    Occurrence,
    Page,
    RateLimits,
    Settings,
    SettingsReply,
    Skill,
    Skills,
    Thread,
    ThreadReply,
    Turn,
)
from pilothouse.codex.appserver.peer import Peer
from pilothouse.protocol.shape import JsonObject

CLIENT_NAME = "pilothouse"
OUR_MESSAGES = CLIENT_NAME  # Codex keeps it with a prompt, which tells our turns from others.
THREAD_SOURCE = "appServer"
THREADS_PER_PAGE = 100  # The most that Codex gives.

EVERY_SOURCE_KIND = ("cli", "vscode", "exec", "appServer", "subAgent", "unknown")
_MOST_MODELS = 1000
_SERVICE_TIERS = {True: "priority", False: "default", None: None}

Order: TypeAlias = Literal["desc", "asc"]


@dataclass(frozen=True)
class Policy:
    """What a turn may do. `outside_temp` keeps it from writing to the temporary folders."""

    sandbox: str
    approval: str
    outside_temp: bool = False

    def approvals(self) -> JsonObject:
        return {"approvalPolicy": self.approval, "approvalsReviewer": "user"}

    def sandbox_policy(self) -> JsonObject:
        if self.sandbox == "danger-full-access":
            return {"type": "dangerFullAccess"}
        if self.sandbox == "workspace-write":
            return {
                "type": "workspaceWrite",
                "networkAccess": False,
                "excludeSlashTmp": self.outside_temp,
                "excludeTmpdirEnvVar": self.outside_temp,
            }
        return {"type": "readOnly", "networkAccess": False}


@dataclass(frozen=True)
class Manner:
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
        await self.unsubscribe((await self.peer.call("thread/start", params, Loaded)).thread.id)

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
    ) -> Page[Thread]:
        params: JsonObject = {
            "limit": limit,
            "cursor": cursor,
            "ancestorThreadId": ancestor,
            "archived": archived,
            "searchTerm": prompt_has,
            "sourceKinds": kinds,
            "modelProviders": [],  # Unset, it hides the threads of all other providers.
            "sortKey": "recency_at",  # The default key loses threads made in the same second.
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

    async def search(self, text: str, *, limit: int, cursor: str | None) -> Page[Hit]:
        params = {"searchTerm": text, "limit": limit, "cursor": cursor, "sortKey": "recency_at"}
        return await self.peer.call("thread/search", params | {"archived": False}, Page[Hit])

    async def first_occurrence(self, thread_id: str, text: str) -> Occurrence | None:
        """Only a paginated thread can be searched so."""
        params = {"threadId": thread_id, "searchTerm": text, "limit": 1}
        page = await self.peer.call("thread/searchOccurrences", params, Page[Occurrence])
        return next(iter(page.data), None)

    async def list_items(self, thread_id: str, *, limit: int, cursor: str | None) -> Page[Entry]:
        params = {"threadId": thread_id, "limit": limit, "cursor": cursor, "sortDirection": "asc"}
        return await self.peer.call("thread/items/list", params, Page[Entry])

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
        order: Order = "desc",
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

    async def fork(
        self,
        thread_id: str,
        *,
        last_turn_id: str | None = None,
        cwd: str | None = None,
        stored: bool = False,
        provider: str | None = None,
        model: str | None = None,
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
        }
        try:
            return await self.peer.call("thread/fork", params, Loaded)
        except CodexError as error:
            # Old rollouts have no turn ids of their own to fork at.
            if last_turn_id and error.says("not a persisted canonical turn"):
                return await self.peer.call("thread/fork", params | {"lastTurnId": None}, Loaded)
            raise

    async def start_thread(
        self,
        cwd: str,
        policy: Policy,
        *,
        model: str | None = None,
        provider: str | None = None,
        tools: list[JsonObject] | None = None,
        reviewer: str | None = None,
        ephemeral: bool = False,
    ) -> Loaded:
        params = {
            "cwd": cwd,
            "model": model,
            "modelProvider": provider,
            "dynamicTools": tools,
            "config": _reviewed_by(reviewer),
            "threadSource": THREAD_SOURCE,
            "ephemeral": ephemeral or None,
            # With a writable sandbox, Codex would write trust for the folder into config.toml.
            # Each turn brings the real sandbox instead.
            "sandbox": "read-only",
            **policy.approvals(),
        }
        return await self.peer.call("thread/start", params, Loaded)

    async def resume(
        self, thread_id: str, cwd: str, policy: Policy, reviewer: str | None = None
    ) -> Loaded:
        # Left out, the sandbox would be that of config.toml, however wide, and the folder
        # that of the last client, for which the policy was not made.
        params = {"threadId": thread_id, "excludeTurns": True, "sandbox": policy.sandbox}
        return await self.peer.call(
            "thread/resume",
            params | {"cwd": cwd, "config": _reviewed_by(reviewer)} | policy.approvals(),
            Loaded,
        )

    async def inject(self, thread_id: str, items: list[JsonObject]) -> None:
        await self._do("thread/inject_items", threadId=thread_id, items=items)

    async def start_turn(
        self, thread_id: str, inputs: list[JsonObject], policy: Policy, manner: Manner | None = None
    ) -> None:
        await self._do(
            "turn/start",
            threadId=thread_id,
            input=inputs,
            clientUserMessageId=OUR_MESSAGES,
            sandboxPolicy=policy.sandbox_policy(),
            **policy.approvals(),
            **(manner.parameters() if manner else {}),
        )

    async def review(self, thread_id: str, *, base: str | None, commit: str | None) -> None:
        target = {"type": "uncommittedChanges"}
        if base:
            target = {"type": "baseBranch", "branch": base}
        elif commit:
            target = {"type": "commit", "sha": commit}
        await self._do("review/start", threadId=thread_id, target=target, delivery="inline")

    async def compact(self, thread_id: str) -> None:
        await self._do("thread/compact/start", threadId=thread_id)

    async def steer(self, thread_id: str, turn_id: str, inputs: list[JsonObject]) -> None:
        await self._do("turn/steer", threadId=thread_id, expectedTurnId=turn_id, input=inputs)

    async def interrupt(self, thread_id: str, turn_id: str) -> None:
        await self._do("turn/interrupt", threadId=thread_id, turnId=turn_id)

    async def unsubscribe(self, thread_id: str) -> None:
        await self._do("thread/unsubscribe", threadId=thread_id)

    async def rename(self, thread_id: str, name: str) -> None:
        await self._do("thread/name/set", threadId=thread_id, name=name)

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


def _reviewed_by(model: str | None) -> JsonObject | None:
    """Else a `review_model` in config.toml would take the chat's work to another model."""
    return {"review_model": model} if model else None


def _intelligible(rows: list[msgspec.Raw]) -> Iterator[Thread]:
    """One odd row must not hide all the others."""
    for row in rows:
        with suppress(msgspec.ValidationError):
            yield msgspec.json.decode(row, type=Thread)
