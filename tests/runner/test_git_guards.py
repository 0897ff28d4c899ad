"""What must hold of Git's work whatever the folder, the version of Git, or the other chats."""

import asyncio
import os
import shutil

import pytest

from pilothouse.protocol.methods import changes, publishing
from pilothouse.protocol.methods.operations import Create, Delete
from pilothouse.protocol.methods.worktrees import InspectWorktrees
from pilothouse.runner import jobs
from tests.kit.repository import Repo
from tests.kit.steps import refused
from tests.runner.steps import commit, remove, restore, script, start, turn

pytestmark = pytest.mark.process

SOURCE = {"host_id": "here", "thread_id": "source"}


@pytest.fixture
def repo(project):
    return Repo(project, {"a": "one\n", ".gitignore": ".env\nbuild/\n"})


async def test_a_secret_that_git_tracks_is_in_no_diff(host, repo):
    repo.commit({"tls.key": "old\n"})
    host.configure(f"{{gateway: {{tls: {{keyPath: '{repo.path}/tls.key', certPath: 'any'}}}}}}")
    repo.write({"tls.key": "new\n", "a": "two\n"})
    listed = await host.perform(changes.ListUncommitted(**SOURCE))
    assert [each.path for each in listed.files] == ["a"]
    with refused("NOT_FOUND"):
        await host.perform(changes.GetUncommittedDiff("tls.key", **SOURCE))


async def test_a_commit_takes_no_snapshot_of_a_home_folder(host, project):
    home = Repo(project.parent, {".profile": "one\n"})
    key = await host.perform(Create(str(home.path)))
    await turn(host, key, home, "echo two > .profile")
    await commit(host, key, ".profile")
    assert not list(host.state.snapshots.glob("*"))


async def test_a_git_that_ignores_our_settings_is_not_run_on_a_turns_folder(
    host, key, repo, tmp_path, monkeypatch
):
    _, tree, _ = await start(host, repo)
    old = '[ "$1" != version ] || exec echo git version 2.30.2; unset GIT_CONFIG_COUNT'
    script(tools := Repo(tmp_path / "tools"), "git", f'{old}; exec {shutil.which("git")} "$@"')
    monkeypatch.setenv("PATH", f"{tools.path}{os.pathsep}{os.environ['PATH']}")
    for _ in range(2):
        await turn(host, key, repo, f"git config core.fsmonitor 'touch {tmp_path}/sprung'")
    for asked in (
        changes.ListChanges(chat_key=key),
        changes.ListUncommitted(**SOURCE),
        publishing.PreviewCommit(chat_key=key),
    ):
        with refused("GIT_FAILED", "needs Git 2.32"):
            await host.perform(asked)
    with refused("WORKTREE_FAILED", "needs Git 2.32"):
        await start(host, repo)
    assert "needs Git 2.32" in (await host.perform(InspectWorktrees()))[0].problem
    assert (tree.path.exists(), (tmp_path / "sprung").exists()) == (True, False)


async def test_a_worktree_stays_while_a_commit_runs_in_it(host, repo, tmp_path, monkeypatch):
    os.mkfifo(gate := tmp_path / "gate")
    script(repo, ".git/hooks/pre-commit", f"cat {gate}")
    key, tree, _ = await start(host, repo)
    await turn(host, key, tree, "echo two > a")
    with monkeypatch.context() as patch, refused("STILL_RUNNING"):
        patch.setattr(jobs, "PATIENCE_SECONDS", 0.05)
        await commit(host, key)
    with refused("RUN_IN_PROGRESS"):
        await remove(host, tree, force=True)
    await asyncio.to_thread(gate.write_text, "")
    assert (await commit(host, key)).commit == tree.git("rev-parse", "HEAD")


async def test_commits_that_only_a_worktree_still_has_are_kept(host, repo):
    repo.sh("git switch -qc topic; echo two > a; git commit -qam Topic")
    topic = repo.git("rev-parse", "HEAD")
    keys = [(await start(host, repo))[0] for _ in range(2)]
    repo.sh("git switch -q main; git branch -qD topic")
    for key in keys:
        await host.perform(Delete(chat_key=key))
    holders = repo.git("for-each-ref", "--format=%(refname:rstrip=1)", "--contains", topic)
    assert holders == "refs/pilothouse/kept"


async def test_chats_can_be_deleted_together(host, repo):
    repo.commit({f"{name}/file": "" for name in "bcde"})
    keys = [await host.perform(Create(str(repo.path / name))) for name in "bcde"]
    for key in keys:
        await turn(host, key, repo, "true")
    await asyncio.gather(*(host.perform(Delete(chat_key=key)) for key in keys))
    assert not list(host.state.snapshots.iterdir())


async def test_a_file_that_only_lost_its_ignore_rule_is_not_the_chats(host, key, repo):
    repo.commit({"sub/.gitignore": "local\n"})
    theirs = {".env": "SECRET=1\n", "build/out": "1", "sub/local": "1"}
    repo.write(theirs)
    run = await turn(host, key, repo, ": > .gitignore; rm sub/.gitignore; echo 1 > new")
    own = [".gitignore", "new", "sub/.gitignore"]

    listed = await host.perform(changes.ListChanges(chat_key=key))
    assert [each.path for each in listed.files] == own
    assert {each.path: each.why for each in listed.left_out} == dict.fromkeys(theirs, "ignored")
    with refused("NOT_FOUND"):
        await restore(host, key, run, ".env")
    await commit(host, key)
    assert repo.git("show", "--format=", "--name-only").splitlines() == own
    assert (await restore(host, key, run)).paths == own
    assert theirs.keys() <= repo.fingerprint().keys()


async def test_merges_and_commits_on_one_branch_take_turns(host, repo):
    asked = []
    for name in "bcde":
        key = await host.perform(Create(str(repo.path), worktree=name < "d"))
        await turn(host, key, Repo.at(host.bindings.get(key).cwd), f"echo 1 > {name}")
        if name < "d":
            await commit(host, key)
            asked.append(publishing.Merge(chat_key=key))
        else:
            asked.append(publishing.Commit(name, chat_key=key))
    await asyncio.gather(*map(host.perform, asked))
    assert (repo.git("status", "-s"), repo.git("ls-files").split()[2:]) == ("", list("bcde"))
