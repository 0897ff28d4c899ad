"""Pushing a branch to the one of its name, and opening a pull request for it."""

import os
import re
import shutil
from dataclasses import dataclass
from typing import Self

from pilothouse.errors import Reason, RefusedError
from pilothouse.git.command import GitError
from pilothouse.git.publishing.programs import run_as_user, without_passwords
from pilothouse.git.repository import Repository
from pilothouse.git.worktrees.made import base_of


@dataclass(frozen=True)
class Destination:
    repository: Repository
    branch: str
    commit: str
    remote: str
    has_upstream: bool

    @classmethod
    async def of(cls, repository: Repository) -> Self:
        branch, commit = await repository.branch(), await repository.commit_of("HEAD")
        if not (branch and commit):
            words = "This folder is on no branch that has a commit, so there is nothing to push."
            raise RefusedError(Reason.NOTHING_TO_DO, words)
        settings = await repository.configuration()
        remotes = (await repository.ask("remote")).text.splitlines()
        keys = f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote"
        wanted = [*map(settings.get, keys), "origin", *remotes * (len(remotes) == 1)]
        if not (remote := next((name for name in wanted if name in remotes), None)):
            words = "Git knows no remote to push to. Add one with `git remote add origin URL`."
            raise RefusedError(Reason.NOT_FOUND, words)
        return cls(repository, branch, commit, remote, keys[-1] in settings)

    async def url(self) -> str:
        found = await self.repository.ask("remote", "get-url", "--push", "--all", "--", self.remote)
        return without_passwords(found.out.decode(errors="replace").strip().replace("\n", ", "))

    async def is_pushed(self) -> bool:
        tracking = f"refs/remotes/{self.remote}/{self.branch}"
        return await self.repository.commit_of(tracking) == self.commit

    async def push(self) -> None:
        ref = f"refs/heads/{self.branch}"
        options = ["--quiet", "--no-follow-tags", "--recurse-submodules=no"]
        options += [] if self.has_upstream else ["--set-upstream"]
        await run_as_user(self.repository, "push", *options, "--", self.remote, f"{ref}:{ref}")

    async def open_pull_request(self, title: str, body: str, *, draft: bool) -> str:
        if not has_gh():
            raise GitError("A pull request needs GitHub's `gh`, which is not on PATH. Install it.")
        if not await self.is_pushed():
            words = f"{self.remote} does not have all of {self.branch} yet. Push it first."
            raise RefusedError(Reason.NOTHING_TO_DO, words)
        base = await base_of(self.repository)
        options = [f"--head={self.branch}", f"--title={title}", "--body-file=-"]
        options += [f"--base={base}"] * bool(base) + ["--draft"] * draft
        # As an alias it gets our settings, so the Git that it runs in turn runs no program.
        # With no index, that cannot look into a submodule either.
        done = await self.repository.git(
            *("-c", "alias.pilothouse-gh=!gh", "pilothouse-gh", "pr", "create", *options),
            stdin=body.encode(),
            variables={"GIT_INDEX_FILE": os.devnull, "GH_PROMPT_DISABLED": "1"},
            check=False,
        )
        if done.status or not (urls := re.findall(r"https?://\S+", done.text)):
            raise GitError(f"`gh` opened no pull request: {done.cause}")
        return str(urls[-1])


def has_gh() -> bool:
    return shutil.which("gh") is not None
