"""The operations that commit, merge and push. Each leaves a notice in its chat."""

import os
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from pilothouse.errors import Reason, RefusedError
from pilothouse.git import repository, status
from pilothouse.git.command import shown
from pilothouse.git.diffs import Version
from pilothouse.git.paths import in_words, lying_in, refusal
from pilothouse.git.publishing import committing, merging, pushing
from pilothouse.git.repository import Repository
from pilothouse.git.status import Pending
from pilothouse.git.worktrees.made import base_of
from pilothouse.handlers import handler
from pilothouse.protocol import publishing as shapes
from pilothouse.protocol.changes import MOST_FILES_LISTED
from pilothouse.protocol.chat import Prompt
from pilothouse.protocol.journal import ChatUsed, notice
from pilothouse.protocol.methods import publishing as op
from pilothouse.protocol.methods.base import OnChat
from pilothouse.protocol.methods.changes import ListChanges
from pilothouse.protocol.methods.operations import Send
from pilothouse.runner.files.review import Reviewer
from pilothouse.runner.files.stores import edits_of
from pilothouse.runner.folders import overlap, require_chats_folder
from pilothouse.runner.jobs import Jobs
from pilothouse.runner.publishing import choice
from pilothouse.runner.publishing.trust import Trust
from pilothouse.runner.runs import Runs
from pilothouse.store.host.bindings import Bindings
from pilothouse.text import one_line, one_safe_line

T = TypeVar("T")

_MOST_CONFLICTS_NAMED = 200
_RESOLVE = """I have merged {base} into this worktree, and these files conflict:

{files}

Resolve each conflict in the file itself, so that both sides' intentions are kept, and remove the \
markers. Where one side deleted a file, keep it or delete it. Then check your work. Do not stage \
or commit: I will."""


class _Work(NamedTuple):
    """What is uncommitted in a chat's folder."""

    files: dict[bytes, Pending]
    candidates: list[choice.Candidate]
    notices: list[str]


@dataclass(frozen=True)
class Publisher:
    bindings: Bindings
    runs: Runs
    reviewer: Reviewer
    trust: Trust
    jobs: Jobs

    @handler
    async def preview_commit(self, asked: op.PreviewCommit) -> shapes.CommitPreview:
        found = await self._repository(key := asked.chat_key)
        concludes_merge = await self._concludes_merge(found)
        work = await self._work(key, found)
        files = sorted((each.file for each in work.candidates), key=lambda file: not file.by_chat)
        return shapes.CommitPreview(
            files[:MOST_FILES_LISTED],
            await self.trust.review(found, "commit", is_in_use=self._is_in_use(key, found)),
            await found.branch(),
            concludes_merge,
            work.notices,
        )

    @handler
    async def commit(self, asked: op.Commit) -> shapes.Committed:
        async def commit(found: Repository) -> shapes.Committed:
            concludes_merge = await self._concludes_merge(found)
            work = await self._work(key, found)
            taken = choice.chosen(work.candidates, asked.paths)
            paths = {path: work.files[path] for each in taken for path in each.paths}
            if concludes_merge:  # What Git merged by itself is staged already.
                paths |= {path: file for path, file in work.files.items() if file.is_unmerged}
                paths = {p: file for p, file in paths.items() if not file.is_staged or file.exists}
            elif not paths:
                words = "This chat has no uncommitted changes. To commit other files, name them."
                raise RefusedError(Reason.NOTHING_TO_DO, words)
            await committing.require_safe(found, work.files, paths, concludes_merge=concludes_merge)
            is_in_use = self._is_in_use(key, found)
            await self.trust.require(found, "commit", asked.seen_programs, is_in_use=is_in_use)
            made = await committing.commit(found, paths, message, concludes_merge=concludes_merge)
            await self._tell(
                key, f"Committed {made[:8]}: {one_line(message.splitlines()[0])[:200]}"
            )
            mixed = [each.paths[-1] for each in taken if each.file.also_by_others]
            words = f"It may also have edits that are not this chat's, in {in_words(mixed)}."
            notices = work.notices + [words] * bool(mixed and not concludes_merge)
            return shapes.Committed(made, await found.branch(), notices)

        key, message = asked.chat_key, _plain(asked.message)
        return await self._moving_branch(asked, Repository.branch, commit)

    @handler
    async def preview_merge(self, asked: op.PreviewMerge) -> shapes.MergePreview:
        branches = await merging.Branches.of(await self._repository(asked.chat_key))
        return shapes.MergePreview(branches.name, branches.base, await branches.ahead())

    @handler
    async def merge(self, asked: op.Merge) -> shapes.Merged:
        async def merge(found: Repository) -> shapes.Merged:
            branches = await merging.Branches.of(found)
            base, left = branches.base, await self._require_committed(key, found)
            notices = [f"The worktree still has uncommitted changes to {in_words(left)}."]
            notices *= bool(left)
            if not await branches.ahead():
                notices.append(f"{base} had all of this chat's commits already.")
                return shapes.Merged(branches.base_tip, base, notices)
            checkout = await branches.checkout()
            if checkout and any(map(self.runs.is_at_work, self._others_in(checkout, key))):
                words = f"Another chat is at work in {checkout.root}. Wait for it, or stop it."
                raise RefusedError(Reason.RUN_IN_PROGRESS, words)
            made = await branches.merge()
            await self._tell(key, f"Merged {branches.name} into {base}, as {made[:8]}.")
            return shapes.Merged(made, base, notices)

        key = asked.chat_key
        return await self._moving_branch(asked, base_of, merge)

    @handler
    async def resolve(self, asked: op.ResolveConflicts) -> shapes.Resolving:
        async def resolve() -> shapes.Resolving:
            async with self.runs.held_back(key):
                branches = await merging.Branches.of(found := await self._repository(key))
                if not await merging.is_ours_under_way(found):
                    await self._require_committed(key, found)
                    await branches.bring_base_in()
                files = await status.pending(found)
            if not (paths := [shown(path) for path, file in files.items() if file.is_unmerged]):
                return shapes.Resolving([])
            named = [
                f"- {one_safe_line(os.path.relpath(path, found.prefix or '.'))}"
                for path in paths[:_MOST_CONFLICTS_NAMED]
            ]
            named += ["- more, which `git status` lists"] * (len(paths) > len(named))
            prompt = Prompt(_RESOLVE.format(base=branches.base, files="\n".join(named)))
            sent = await self.runs.send(Send(uuid.uuid4().hex, prompt, chat_key=key, queue=True))
            return shapes.Resolving(paths[:MOST_FILES_LISTED], sent.run_id)

        key = asked.chat_key
        return await self.jobs.run(asked.chat_key, asked, resolve)

    @handler
    async def preview_push(self, asked: op.PreviewPush) -> shapes.PushPreview:
        to = await pushing.Destination.of(found := await self._repository(key := asked.chat_key))
        subject = await found.ask("log", "-1", "--no-merges", "--format=%s", "HEAD", "--")
        return shapes.PushPreview(
            to.branch,
            to.remote,
            await to.url(),
            await self.trust.review(found, "push", is_in_use=self._is_in_use(key, found)),
            await to.is_pushed(),
            pushing.has_gh(),
            one_line(shown(subject.out))[:256],
        )

    @handler
    async def push(self, asked: op.Push) -> shapes.Pushed:
        async def push(found: Repository) -> shapes.Pushed:
            to, is_in_use = await pushing.Destination.of(found), self._is_in_use(key, found)
            await self.trust.require(found, "push", asked.seen_programs, is_in_use=is_in_use)
            await to.push()
            await self._tell(key, f"Pushed {to.branch} to {to.remote}.")
            return shapes.Pushed(to.commit, to.branch, to.remote)

        key = asked.chat_key
        return await self._between_turns(asked, push)

    @handler
    async def open_pull_request(self, asked: op.OpenPullRequest) -> shapes.PullRequest:
        async def open_one(found: Repository) -> shapes.PullRequest:
            to, title = await pushing.Destination.of(found), one_line(asked.title)
            url = await to.open_pull_request(title, _plain(asked.body), draft=asked.draft)
            await self._tell(asked.chat_key, f"Opened a pull request: {url}")
            return shapes.PullRequest(url)

        return await self._between_turns(asked, open_one)

    async def _moving_branch(
        self,
        asked: OnChat[T],
        branch_of: Callable[[Repository], Awaitable[str | None]],
        work: Callable[[Repository], Awaitable[T]],
    ) -> T:
        """Of two merges at once, Git would let the loser write its files and then fail."""

        async def in_turn(found: Repository) -> T:
            async with self.bindings.lock(f"{found.common_dir}:{await branch_of(found)}"):
                return await work(found)

        return await self._between_turns(asked, in_turn)

    async def _between_turns(
        self, asked: OnChat[T], work: Callable[[Repository], Awaitable[T]]
    ) -> T:
        async def job() -> T:
            async with self.runs.held_back(asked.chat_key):
                return await work(await self._repository(asked.chat_key))

        return await self.jobs.run(asked.chat_key, asked, job)

    async def _repository(self, key: str) -> Repository:
        return await repository.require(require_chats_folder(self.bindings.get(key)))

    async def _concludes_merge(self, found: Repository) -> bool:
        if not (is_ours := await merging.is_ours_under_way(found)):
            status.require_nothing_under_way(found)
        return is_ours

    async def _require_committed(self, key: str, found: Repository) -> list[bytes]:
        """Give what others have left uncommitted, such as changes that came with the worktree."""
        if await self._concludes_merge(found):
            words = "This worktree is in the middle of a merge. Commit to conclude it first."
            raise RefusedError(Reason.WORKTREE_HAS_WORK, words)
        work = await self._work(key, found)
        if own := [each.paths[-1] for each in work.candidates if each.file.by_chat]:
            words = (
                "This chat's changes to {files} are not committed. Commit or restore them first."
            )
            raise refusal(Reason.WORKTREE_HAS_WORK, words, own)
        return list(work.files)

    async def _work(self, key: str, found: Repository) -> _Work:
        chat, recorder = self.bindings.get(key), self.reviewer.recorder
        is_secret = lying_in(recorder.secrets, found.root)
        listed = await status.pending(found, "" if chat.in_worktree else found.prefix)
        files = {path: file for path, file in listed.items() if not is_secret(path)}
        series = [edits_of(each) for each in await recorder.records(key) if each.folder == chat.cwd]
        renames, notices, now = dict[str, str](), list[str](), dict[bytes, Version]()
        with suppress(RefusedError):  # With no snapshots, files can still be chosen by name.
            changes = await self.reviewer.changes(ListChanges(chat_key=key))
            renames = {each.path: each.old_path for each in changes.files if each.old_path}
            notices = changes.caveats
            if any(series):  # Else the folder may be one that must have no snapshot.
                async with recorder.locked(chat.cwd) as store:
                    now = await store.versions(await store.take(recorder.secrets, afresh=False))
        return _Work(files, list(choice.candidates(files, series, now, renames)), notices)

    def _others_in(self, found: Repository, key: str) -> list[str]:
        """Give the other chats in a worktree that have a turn or background work."""
        return [
            chat.chat_key
            for chat in self.bindings.all()
            if chat.chat_key != key
            and (self.runs.is_running(chat.chat_key) or self.runs.held.of(chat.chat_key))
            and overlap(Path(chat.cwd).resolve(), found.root)
        ]

    def _is_in_use(self, key: str, found: Repository) -> bool:
        own = self.runs.held.of(key)
        return bool((own and own.background) or self._others_in(found, key))

    async def _tell(self, key: str, words: str) -> None:
        with suppress(RefusedError):  # It is done, even if the disk is now full.
            await self.bindings.update(key, ChatUsed(), notice(words))


def _plain(text: str) -> str:
    if "\0" in text:
        raise RefusedError(Reason.BAD_PARAMS, "Git takes no text with a NUL in it. Remove that.")
    return text.replace("\r\n", "\n").strip()
