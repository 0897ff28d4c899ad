"""The calls that commit, merge and push a chat's work."""

from collections.abc import Sequence
from typing import TypeVar

from pilothouse.client.base import Connected
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol import publishing as shapes
from pilothouse.protocol.methods import publishing as m
from pilothouse.protocol.methods.base import Request

T = TypeVar("T")


class PublishingCalls(Connected):
    async def preview_commit(self, key: str) -> shapes.CommitPreview:
        """Give the files that a chat could commit, and the programs that would run."""
        return await self._ask(m.PreviewCommit(chat_key=key))

    async def commit(
        self,
        key: str,
        message: str,
        paths: Sequence[str] | None = None,
        *,
        seen_programs: str | None = None,
    ) -> shapes.Committed:
        """Commit some files or folders, or else the chat's own changes, with the user's hooks."""
        listed = [paths] if isinstance(paths, str) else None if paths is None else list(paths)
        return await self._see_through(m.Commit(message, listed, seen_programs, chat_key=key))

    async def preview_merge(self, key: str) -> shapes.MergePreview:
        """Say which branch a chat's worktree would be merged into."""
        return await self._ask(m.PreviewMerge(chat_key=key))

    async def merge(self, key: str) -> shapes.Merged:
        """Merge the branch of a chat's worktree into the one that it came from."""
        return await self._see_through(m.Merge(chat_key=key))

    async def resolve_conflicts(self, key: str) -> shapes.Resolving:
        """Merge the other way, into the worktree, and ask the chat to resolve what conflicts."""
        return await self._see_through(m.ResolveConflicts(chat_key=key))

    async def preview_push(self, key: str) -> shapes.PushPreview:
        """Say where a chat's branch would be pushed, and which programs would run."""
        return await self._ask(m.PreviewPush(chat_key=key))

    async def push(self, key: str, *, seen_programs: str | None = None) -> shapes.Pushed:
        """Push the branch of a chat's folder, never by force."""
        return await self._see_through(m.Push(seen_programs, chat_key=key))

    async def open_pull_request(
        self, key: str, title: str, body: str = "", *, draft: bool = False
    ) -> shapes.PullRequest:
        """Open a pull request for a branch that has been pushed, through `gh`."""
        return await self._see_through(m.OpenPullRequest(title, body, draft, chat_key=key))

    async def _see_through(self, request: Request[T]) -> T:
        while True:
            try:
                return await self._ask(request)
            except RefusedError as error:
                if error.reason != Reason.STILL_RUNNING:
                    raise
