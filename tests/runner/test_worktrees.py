"""Making, listing and removing worktrees, on real repositories and a made-up agent."""

import shlex
from pathlib import Path

import pytest

from pilothouse.git import repository
from pilothouse.git.worktrees import copying
from pilothouse.git.worktrees.made import base_of
from pilothouse.protocol.changes import LARGEST_FILE
from pilothouse.protocol.journal import MessagePut
from pilothouse.protocol.methods.operations import Delete, DiscardChat, ForkChat
from pilothouse.protocol.methods.worktrees import InspectWorktrees
from tests.kit.repository import Repo
from tests.kit.steps import refused
from tests.runner.steps import remove, start

pytestmark = pytest.mark.process

ADD_SUBMODULE = "git -c protocol.file.allow=always submodule add -q"
COMMIT = "git -c user.name=Test -c user.email=test@example.invalid commit -q -m Change"


@pytest.fixture
def repo(project):
    return Repo(project, {"a.txt": "one\n", "dir/b.txt": "two\n", ".gitignore": ".env*\n*.log\n"})


async def states(host):
    return {Path(each.path): each.state for each in await host.perform(InspectWorktrees())}


async def test_changes_listed_files_and_submodules_come_along(host, repo, tmp_path):
    Repo(tmp_path / "library", {"lib.txt": "lib\n"})
    repo.commit({"gone": "g\n", "swap": "s\n", ".worktreeinclude": ".env*\r\nplain\r\n"})
    repo.sh(f"{ADD_SUBMODULE} ../library lib; {ADD_SUBMODULE} ../library unused; {COMMIT}")
    repo.sh(
        """git submodule deinit -q unused; rm -rf ../library
        echo staged >> a.txt; git add a.txt; echo unstaged >> a.txt; git mv gone moved
        rm -r dir swap; ln -s a.txt dir; mkdir swap; echo new > swap/new; chmod +x swap/new
        echo KEY=1 > .env; chmod 600 .env; echo noise > build.log; echo edited >> lib/lib.txt"""
    )
    repo.write({":(top)*\n é\udcff": "odd\r\n", "plain": "Listed, but not ignored\n"})
    files, status = repo.fingerprint(), repo.git("status", "--porcelain=v2")

    key, tree, told = await start(host, repo, with_changes=True)
    assert (repo.fingerprint(), repo.git("status", "--porcelain=v2")) == (files, status)
    del files["build.log"]
    assert (tree.fingerprint(), tree.git("status", "--porcelain=v2")) == (files, status)
    for words in ("came along", "asks: .env.", "own copies: lib.", "--init` can): unused."):
        assert words in told

    _, bare, told = await start(host, repo)
    assert (bare.git("status", "--porcelain"), "stayed behind" in told) == ("", True)
    assert {".env", "lib/lib.txt", "plain"} & bare.fingerprint().keys() == {".env", "lib/lib.txt"}
    assert await states(host) == {tree.path: "clean", bare.path: "clean"}

    await host.perform(Delete(chat_key=key))
    assert (tree.path.exists(), repo.git("for-each-ref", "refs/pilothouse")) == (False, "")
    assert len(repo.git("branch").splitlines()) == 2
    bare.sh(f"cd lib; echo mine > lib.txt; {COMMIT} -a; cd ..; {COMMIT} -a")
    repo.git("branch", "has-it", bare.git("rev-parse", "HEAD"))
    with refused("WORKTREE_HAS_WORK", "not merged"):
        await remove(host, bare)
    assert "moved to" in (await remove(host, bare, force=True)).notices[1]
    (kept,) = host.state.worktrees.glob("*-kept-*/lib")
    assert (Repo.at(kept).git("show", "HEAD:lib.txt"), Repo.at(kept).git("status", "-s")) == (
        "mine",
        "",
    )


async def test_nothing_that_a_turn_writes_runs_or_reaches_outside(
    host, repo, tmp_path, monkeypatch
):
    outside, ran = Repo(tmp_path / "outside", {"private": "private\n"}), tmp_path / "ran"
    head = outside.git("rev-parse", "HEAD")
    repo.sh(
        f"""ln -s {outside.path} out; echo '* filter=own' > .gitattributes; git add .
        for name in linked pointing; do git update-index --add --cacheinfo 160000,{head},$name; done
        {COMMIT}; rm out; mkdir out pointing; echo planted > out/.env; ln -s {outside.path} linked
        echo 'gitdir: {outside.path}/.git' > pointing/.git; ln -s {outside.path}/private .env.link
        echo '.env*' > .worktreeinclude; echo secret > .env.ours; echo late > dir/.env
        git config -f .gitmodules submodule.pointing.update '!touch {ran}'
        git config filter.own.smudge 'touch {ran}'; git config core.fsmonitor 'touch {ran}'
        git config 'includeIf.onbranch:pilothouse-*.path' more
        git config -f .git/more filter.own.process 'touch {ran}'"""
    )
    repo.write({".env.huge": bytes(LARGEST_FILE + 1), ".git/hooks/post-checkout": f"touch {ran}"})
    (repo.path / ".git/hooks/post-checkout").chmod(0o755)
    host.configure(f"{{gateway: {{tls: {{keyPath: '{repo.path}/.env.ours', certPath: 'any'}}}}}}")
    monkeypatch.setattr(copying, "MOST_FILES", 1)
    before = outside.fingerprint()

    _, tree, told = await start(host, repo)
    assert (tree.path / ".env.link").is_symlink()
    assert not [*tree.path.glob("linked/*"), *tree.path.glob("pointing/*")]
    for words in ("Codex's: .env.ours", "20 MiB: .env.huge", "GiB: dir/.env", "filter was not run"):
        assert words in told
    monkeypatch.undo()
    assert "something else there: out/.env" in (await start(host, repo))[2]
    tree.write({"a.txt": "changed\n"})
    await remove(host, tree, force=True)
    assert (ran.exists(), outside.fingerprint()) == (False, before)


async def test_work_is_never_lost_with_a_worktree(host, repo, tmp_path):
    repo.commit({".worktreeinclude": ".env\n"})
    repo.write({"a.txt": "carried\n", ".env": "KEY=1\n"})
    key, tree, _ = await start(host, repo, with_changes=True)
    assert await base_of(await repository.require(tree.path)) == "main"
    run = await host.turn(key, "Work")
    with refused("RUN_IN_PROGRESS"):
        await remove(host, tree, force=True)
    run.end()
    await host.next()

    for script, state in {
        "mv .env old.log; echo KEY=2 > .env": "uncommitted",
        "mv old.log .env": "clean",
        "echo edited > a.txt": "uncommitted",
        f"{COMMIT} -a": "unmerged",
        f"git -C {repo.path} merge -q -s ours -m Merge $(git branch --show-current)": "merged",
        f"git switch -q -c topic; {COMMIT} --allow-empty": "unmerged",
        "git switch -q --detach; git branch -q -D topic": "unmerged",
    }.items():
        tree.sh(script)
        assert await states(host) == {tree.path: state}, script
    tree.sh("echo staged > a.txt; git add .; echo last > a.txt; rm -r dir; git init -q nested")
    tree.write(
        {".env": "", "new": "new\n", "huge": bytes(LARGEST_FILE + 1), "nested/file": "nested\n"}
    )
    detached = tree.git("rev-parse", "HEAD")
    await host.perform(Delete(chat_key=key))
    (listed,) = await host.perform(InspectWorktrees())
    assert (listed.session_key, listed.bytes > LARGEST_FILE) == (None, True)
    with refused("WORKTREE_HAS_WORK", "uncommitted"):
        await remove(host, tree)

    removed = await remove(host, tree, force=True)
    assert (await states(host), repo.git("branch")) == ({}, "* main")
    back = shlex.split(removed.notices[0].split("`")[1])
    Repo.at(tmp_path).git(*back[1:])
    assert repo.git("diff", "--name-status", detached, back[-2]) == "M\ta.txt\nD\tdir/b.txt\nA\tnew"
    assert (
        repo.git("show", f"{removed.kept_as}:a.txt", f"{removed.kept_as}^3:a.txt") == "last\nstaged"
    )
    (beside,) = host.state.worktrees.iterdir()
    assert Repo.at(beside).fingerprint().keys() == {".env", "huge", "nested/file"}

    repo.write({"only": "copy\n"})
    _, tree, _ = await start(host, repo, with_changes=True)
    (repo.path / "only").unlink()
    assert repo.git("show", f"{(await remove(host, tree)).kept_as}:only") == "copy"
    assert "worktree was deleted" in (await host.next(MessagePut)).message.text
    with refused("CWD_MISSING", "worktree is gone"):
        await host.send(host.bindings.all()[0].chat_key, "More")


async def test_only_our_own_worktrees_are_listed_and_a_failure_leaves_none(
    host, repo, tmp_path, monkeypatch
):
    old, theirs = host.state.worktrees / "project-0123abcd", Repo.at(tmp_path / "theirs")
    repo.git("worktree", "add", "-b", "pilothouse-0123abcd", str(old))
    repo.git("worktree", "add", str(theirs.path))
    assert await base_of(await repository.require(old)) == "main"
    key = await host.branch(worktree=True, cwd=str(placed := tmp_path / "placed"))
    other = await host.perform(ForkChat(cwd=str(placed / "dir"), chat_key=key))
    await host.perform(DiscardChat(key))
    assert await states(host) == {old: "clean", placed: "clean"}
    await host.perform(DiscardChat(other.session_key))
    assert await states(host) == {old: "clean"}
    for tree in (theirs, repo):
        with refused("NOT_FOUND"):
            await remove(host, tree, force=True)
    with refused("BAD_PARAMS", "worktree"):
        await host.branch(with_changes=True)

    def fail(*_):
        raise OSError(28, "No space left on device")

    before = repo.git("branch"), repo.git("worktree", "list")
    monkeypatch.setattr(copying.Copier, "copy", fail)
    with refused("WORKTREE_FAILED", "No space"):
        await start(host, repo, with_changes=True)
    assert (repo.git("branch"), repo.git("worktree", "list")) == before
    assert list(host.state.worktrees.iterdir()) == [old]

    repo.path.rename(tmp_path / "renamed")
    assert "worktree repair" in (await host.perform(InspectWorktrees()))[0].problem
    with refused("GIT_FAILED", "worktree repair"):
        await remove(host, Repo.at(old), force=True)
