"""Commit, merge and push, on real repositories and a made-up agent."""

import asyncio
import os
import shutil
from pathlib import Path

import pytest

from pilothouse.protocol.methods import publishing as op
from pilothouse.protocol.methods.operations import Create, ForkChat
from pilothouse.runner import jobs
from tests.kit.repository import Repo
from tests.kit.steps import refused
from tests.runner.steps import POEM, changes, commit, restore, script, turn

pytestmark = pytest.mark.process


@pytest.fixture
def repo(project, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return Repo(project, {"a": "one\n", "b": "two\n", "poem": POEM, ".gitignore": ".env\n"})


async def questioned(action):
    with refused("CONFIRMATION_REQUIRED") as caught:
        await action
    programs = caught.value.details["programs"]
    return {each["name"] for each in programs["changed"]}, programs["digest"]


async def in_worktree(host):
    key = await host.branch(worktree=True, fresh=True)
    return key, Repo(Path(host.bindings.get(key).cwd))


async def test_a_commit_takes_what_was_chosen_and_loses_nothing_of_the_users(
    host, key, repo, monkeypatch
):
    repo.commit({"dir/f": "f\n", "c": "three\n"})
    script(repo, ".git/hooks/pre-commit", "if [ -p gate ]; then cat gate; exit 1; fi")
    repo.sh("echo staged | tee -a b c; git add b c; echo mine | tee -a a mine")
    edits = "echo 1 | tee -a a c; mv poem verse; rm -r dir; echo 1 | tee dir ':(top)*'"
    await turn(host, key, repo, edits)

    preview = await host.perform(op.PreviewCommit(chat_key=key))
    assert (preview.programs.hooks, preview.programs.changed) == (["pre-commit"], [])
    assert [f.path for f in preview.files if not f.by_chat] == ["b", "mine"]
    assert [f.path for f in preview.files if f.also_by_others] == ["a", "c"]
    with refused("CHANGES_IN_THE_WAY", "another version of c,"):
        await commit(host, key)
    with refused("NOT_FOUND"):
        await commit(host, key, "../a")

    chosen, index = ("a", "poem", "dir", ":(top)*"), repo.git("ls-files", "--stage")
    os.mkfifo(gate := repo.path / "gate")
    with monkeypatch.context() as patch, refused("STILL_RUNNING"):
        patch.setattr(jobs, "PATIENCE_SECONDS", 0.05)
        await commit(host, key, *chosen)
    with refused("RUN_IN_PROGRESS", "Git is at work"):
        await host.send(key, "Change the hook now")
    with refused("GIT_BUSY"):
        await commit(host, key, "a")
    host.tasks.spawn(asyncio.to_thread(gate.write_text, "Lint failed\nBadly"))
    with refused("GIT_FAILED") as caught:
        await commit(host, key, *chosen)
    assert caught.value.details["output"] == "Lint failed\nBadly"
    assert repo.git("ls-files", "--stage") == index

    gate.unlink()
    done = await commit(host, key, *chosen)
    assert (done.commit, done.notices[0][-5:]) == (repo.git("rev-parse", "main"), "in a.")
    assert repo.git("status", "--short").splitlines() == ["M  b", "MM c", "?? mine"]
    repo.sh("git commit -qam Mine; echo later >> a")
    with refused("NOTHING_TO_DO"):
        await commit(host, key)
    repo.sh("git revert -n HEAD")
    with refused("GIT_BUSY", "revert is in progress"):
        await commit(host, key, "a")


async def test_what_a_turn_could_have_changed_runs_only_once_it_was_seen(host, key, repo, tmp_path):
    script(repo, "tools/lint.sh", "true python -mpre_commit")
    script(repo, "hooks/pre-commit", '"$PWD"/tools/lint.sh')
    repo.git("config", "core.hooksPath", "hooks")
    nested = Repo(repo.path / "nested", {"n": "n"})
    repo.sh("git add . 2>&1; git commit -qm Hooks")
    await turn(host, key, repo, "echo 1 >> a")
    await commit(host, key)

    trap = f"touch {tmp_path}/sprung"
    await turn(host, key, repo, f"echo '{trap}' >> tools/lint.sh; touch package.json yaml.py")
    nested.git("config", "filter.x.clean", trap)
    repo.sh(f"git config -f more gpg.program '{trap}'; git config include.path ../more")
    (repo.path / "hooks/commit-msg").symlink_to(host.state.database)
    names, digest = await questioned(commit(host, key))
    assert names == {
        *("The file tools/lint.sh", "The file package.json", "The hook commit-msg"),
        *("The setting gpg.program", "The setting filter.x.clean in nested"),
        "The Python module yaml.py",
    }
    (repo.path / "hooks/commit-msg").unlink()
    _, digest = await questioned(commit(host, key, seen=digest))
    assert not (tmp_path / "sprung").exists()
    await commit(host, key, "tools", seen=digest)
    assert (tmp_path / "sprung").exists()
    await commit(host, key)

    await turn(host, key, repo, "mkdir inner")
    script(inner := Repo(repo.path / "inner"), ".git/hooks/pre-commit", "true")
    await turn(host, other := await host.perform(Create(str(inner.path))), inner, "echo 1 > first")
    names, digest = await questioned(commit(host, other))
    assert names == {"The hook pre-commit"}
    assert (await commit(host, other, seen=digest)).commit == inner.git("rev-parse", "HEAD")


async def test_a_merge_runs_nothing_and_is_whole_or_changes_nothing(host, repo, tmp_path):
    key, tree = await in_worktree(host)
    merge = op.Merge(chat_key=key)
    await turn(host, key, tree, "echo chat | tee -a a .env poem; : > .gitignore")
    with refused("WORKTREE_HAS_WORK"):
        await host.perform(merge)
    await commit(host, key)
    repo.commit({"a": "one\nuser\n", "poem": f"Title\n{POEM}", "theirs": "1\n"})

    trap = f"touch {tmp_path}/sprung"
    for hook in ("post-merge", "pre-merge-commit", "reference-transaction"):
        script(repo, f".git/hooks/{hook}", trap)
    settings = {"merge.default": "union", "merge.x.driver": trap, "merge.autoStash": "true"}
    for name in ("main", tree.git("branch", "--show-current")):
        settings[f"branch.{name}.mergeOptions"] = "--squash -s ours"
    for setting in settings.items():
        repo.git("config", *setting)
    before = repo.fingerprint(), tree.fingerprint()
    with refused("MERGE_CONFLICT") as caught:
        await host.perform(merge)
    assert caught.value.details["paths"] == ["a"]
    assert (repo.fingerprint(), tree.fingerprint()) == before

    asked = await host.perform(op.ResolveConflicts(chat_key=key))
    (run := await host.agent.turns.get()).end()
    await host.next(where=lambda ended: ended.run_id == run.id)
    assert (asked.paths, asked.run_id, (tmp_path / "sprung").exists()) == (["a"], run.id, False)
    for step in ("true", "git add a"):
        tree.sh(step)
        with refused("MERGE_CONFLICT", "markers in a"):
            await commit(host, key)
    await turn(host, key, tree, "echo both | tee a new")
    await commit(host, key, seen=(await questioned(commit(host, key)))[1])
    assert (tree.git("status", "-s"), tree.git("rev-parse", "@^2")) == (
        "",
        repo.git("rev-parse", "@"),
    )

    repo.commit({"later": "1\n"})
    repo.sh(f"echo mine | tee -a .env poem b; git add b; rm {tmp_path}/sprung")
    with refused("CHANGES_IN_THE_WAY", "to .env, poem in"):
        await host.perform(merge)
    repo.sh("rm .env; git show @:poem > poem; echo 'new filter=x' > .git/info/attributes")
    repo.git("config", "filter.x.smudge", trap)
    with refused("GIT_FAILED", "filters to write new"):
        await host.perform(merge)
    (repo.path / ".git/info/attributes").unlink()
    merged = await host.perform(merge)
    assert (merged.commit, repo.git("status", "-s")) == (repo.git("rev-parse", "main"), "M  b")
    assert (repo.path / "poem").read_text() == f"Title\n{POEM}chat\n"
    assert (await host.perform(merge)).commit == merged.commit
    assert not (tmp_path / "sprung").exists()


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="It needs Git LFS.")
@pytest.mark.exhaustive
async def test_a_merge_writes_lfs_files_but_runs_no_extension_and_fetches_nothing(
    host, repo, tmp_path
):
    repo.sh("git lfs install --local; git lfs track '*.bin'; git add .; git commit -qm LFS")
    key, tree = await in_worktree(host)
    absent = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'1' * 64}\nsize 5\n"
    tree.write({"absent.bin": absent, ".lfsconfig": "[lfs]\nurl = ssh://127.0.0.1/x\n"})
    # Git reads a file of this very second again, and without its filter would call it changed.
    await turn(host, key, tree, "echo content > big.bin; touch -t 202001010000 *.bin")
    await commit(host, key, ".")
    assert "oid sha256" in tree.git("show", "@:big.bin")

    trap = f"touch {tmp_path}/sprung"
    repo.git("config", "lfs.extension.x.smudge", trap)
    with refused("GIT_FAILED", "filters to write absent.bin, big.bin"):
        await host.perform(op.Merge(chat_key=key))
    repo.sh(f"git config --remove-section lfs.extension.x; git config core.sshCommand '{trap}'")
    repo.sh("echo '[lfs]\nurl = ssh://127.0.0.1/x' >> .git/config")
    await host.perform(op.Merge(chat_key=key))
    assert [(repo.path / f"{n}.bin").read_text() for n in ("big", "absent")] == [
        "content\n",
        absent,
    ]
    assert not (tmp_path / "sprung").exists()


async def test_a_base_that_is_not_checked_out_and_a_push_with_its_pull_request(
    host, repo, tmp_path, monkeypatch
):
    remote, tools = Repo(tmp_path / "remote", None, "--bare"), Repo(tmp_path / "tools")
    repo.git("remote", "add", "origin", str(remote.path))
    script(tools, "gh", f'(echo "$@"; cat) > {tmp_path}/asked; echo https://x.invalid/1')
    monkeypatch.setenv("PATH", f"{tools.path}{os.pathsep}{os.environ['PATH']}")
    key, tree = await in_worktree(host)
    await turn(host, key, tree, "echo 1 >> a")
    done = await commit(host, key)

    repo.sh("GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD")
    with refused("GIT_BUSY", "rebase of main"):
        await host.perform(op.Merge(chat_key=key))
    repo.sh("git rebase --abort; git switch -qc other")
    await host.perform(op.Merge(chat_key=key))
    assert (repo.git("rev-parse", "main"), repo.git("status", "-s")) == (done.commit, "")

    request = op.OpenPullRequest("$(Title)", "Body", chat_key=key)
    with refused("NOTHING_TO_DO", "Push it first"):
        await host.perform(request)
    script(remote, "hooks/pre-receive", "true")
    repo.git("remote", "add", "other", "https://me:secret@x.invalid/")
    programs = (await host.perform(op.PreviewPush(chat_key=key))).programs
    assert programs.changed[0].text == "https://x.invalid/"
    names, digest = await questioned(host.perform(op.Push(chat_key=key)))
    assert names == {"The setting remote.other.url", f"The hook pre-receive in {remote.path}"}
    await host.perform(op.Push(digest, chat_key=key))
    assert remote.git("rev-parse", done.branch) == done.commit
    assert (await host.perform(request)).url == "https://x.invalid/1"
    assert (tmp_path / "asked").read_text() == (
        f"pr create --head={done.branch} --title=$(Title) --body-file=- --base=main\nBody"
    )


async def test_an_undone_edit_is_not_the_chats_to_commit_unless_it_was_committed(host, key, repo):
    first = await turn(host, key, repo, "echo 1 | tee -a a b")
    await commit(host, key)
    repo.sh("echo mine | tee -a b poem")
    await restore(host, key, await turn(host, key, repo, "echo 2 | tee -a b poem"))
    await restore(host, key, first, "a")
    await commit(host, key)
    assert repo.git("status", "--short").splitlines() == [" M b", " M poem"]


async def test_a_branch_in_the_same_worktree_merges_its_parents_work(host, agent, repo):
    key, tree = await in_worktree(host)
    await turn(host, key, tree, "echo 1 > first")
    await restore(host, key, await turn(host, key, tree, "echo 2 > second"))
    agent.outlines[host.bindings.get(key).thread_id] = [("turn", True)]
    apart = (await host.perform(ForkChat(chat_key=key))).session_key
    branch = (await host.perform(ForkChat(cwd=str(tree.path), chat_key=key))).session_key

    assert host.bindings.get(branch).in_worktree
    assert (await changes(host, apart), list(await changes(host, branch))) == ({}, ["first"])
    await commit(host, branch)
    await host.perform(op.Merge(chat_key=branch))
    assert repo.git("show", "--format=", "--name-only") == "first"
