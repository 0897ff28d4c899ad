"""Snapshots, diffs and undo, on real repositories and a made-up agent."""

import os

import pytest

from pilothouse.git import snapshots
from pilothouse.protocol.changes import LARGEST_FILE
from pilothouse.protocol.methods import changes as op
from pilothouse.protocol.methods.operations import Create, Delete
from tests.kit.repository import Repo
from tests.kit.steps import refused
from tests.runner.steps import POEM, changes, restore, turn

pytestmark = pytest.mark.process


@pytest.fixture
def repo(project):
    return Repo(project, {"a.txt": "one\n", "b.txt": "two\n", ".gitignore": ".env\n*.log\n"})


async def lines(host, key, path, **more):
    diff = await host.perform(op.GetDiff(path, chat_key=key, **more))
    return [(line.kind, line.text) for line in diff.lines if line.kind != "hunk"]


async def test_every_kind_of_change_is_listed_undone_and_redone_exactly(host, key, repo):
    odd, pointer = ":(top)*\n é\udcff", "version https://git-lfs.github.com/spec/v1\n"
    repo.commit({"poem": POEM, "dos.txt": "a\nb\n", "pic": b"\0a", "dir/f": "f\n", "kept.log": ""})
    repo.commit({odd: "x\n", ".gitattributes": "dos.txt text eol=crlf\n", "big.bin": pointer})
    repo.write({"dos.txt": "a\r\nb\r\n", "big.bin": "Its real content\n", "mine": "new\n"})
    repo.sh("echo staged >> a.txt; git add a.txt; echo unstaged >> a.txt; chmod 600 b.txt")
    before, gits = repo.fingerprint(), repo.fingerprint(".git")

    run = await turn(
        host,
        key,
        repo,
        r"""sed -i.log 's/two/2/' b.txt; rm b.txt.log; echo more >> a.txt; mv poem verse; rm big.bin
        printf 'a\r\nc\r\n' > dos.txt; printf '\0b' > pic; chmod +x mine; echo y | tee -a :*
        rm -r dir; ln -s / dir; echo z > kept.log; echo '* -diff' >> .gitattributes""",
    )

    assert await changes(host, key) == {
        ".gitattributes": ("modified", 1, 0),
        ":(top)*\n é\\xff": ("modified", 1, 0),
        "a.txt": ("modified", 1, 0),
        "b.txt": ("modified", 1, 1),
        "big.bin": ("deleted", 0, 1),
        "dir": ("added", 1, 0),
        "dir/f": ("deleted", 0, 1),
        "dos.txt": ("modified", 1, 1),
        "kept.log": ("modified", 1, 0),
        "mine": ("modified", 0, 0),
        "pic": ("modified", 0, 0),
        "verse": ("renamed", 0, 0),
    }
    files = {f.path: f for f in (await host.perform(op.ListChanges(chat_key=key))).files}
    assert (files["dir"].mode, files["mine"].mode) == ("link", "executable")
    assert (files["pic"].binary, files["verse"].old_path) == (True, "poem")
    assert await lines(host, key, "dos.txt") == [
        ("context", "a\r"),
        ("removed", "b\r"),
        ("added", "c\r"),
    ]
    assert await lines(host, key, "dir") == [("added", "/"), ("note", "No newline at end of file")]
    assert await lines(host, key, ":(top)*\n é\\xff") == [("context", "x"), ("added", "y")]

    after = repo.fingerprint()
    restored = await restore(host, key, run)
    assert (repo.fingerprint(), await changes(host, key)) == (before, {})
    await restore(host, key, restored.undo_run_id)
    assert (repo.fingerprint(), repo.fingerprint(".git")) == (after, gits)
    assert (await restore(host, key, run, "verse")).paths == ["poem", "verse"]


async def test_what_anyone_else_changed_is_neither_shown_nor_undone(host, key, repo):
    first = await turn(host, key, repo, "echo 1 >> a.txt; echo new > c.txt; rm b.txt")
    repo.write({"theirs.txt": "mine\n", "c.txt": "edited\n"})
    second = await turn(host, key, repo, "echo 2 >> a.txt; echo 2 >> c.txt")
    repo.write({"b.txt/x.log": "Ignored, and in the way\n"})
    assert await changes(host, key, second) == dict.fromkeys(["a.txt", "c.txt"], ("modified", 1, 0))
    assert list(await changes(host, key)) == ["a.txt", "b.txt", "c.txt"]

    untouched = repo.fingerprint()
    with refused("CHANGED_SINCE", "changed b.txt, c.txt since"):
        await restore(host, key, first)
    with refused("NOT_FOUND", "not among those changes"):
        await restore(host, key, first, "../theirs.txt")
    assert repo.fingerprint() == untouched
    await restore(host, key, second)
    assert (repo.path / "c.txt").read_text() == "edited\n"
    await restore(host, key, first, "a.txt")
    assert (repo.path / "a.txt").read_text() == "one\n"

    other = await host.perform(Create(str(repo.path)))
    running = await host.turn(other, "Elsewhere")
    third = await turn(host, key, repo, "echo 3 >> a.txt")
    assert "another chat" in (await host.perform(op.ListChanges(third, chat_key=key))).notices[0]
    assert list(await changes(host, other, running.id)) == ["a.txt"]
    with refused("RUN_IN_PROGRESS"):
        await restore(host, other, running.id)


async def test_ignored_and_huge_files_are_never_taken_for_the_turns_own(host, key, repo):
    repo.write({".env": "SECRET=1\n", "huge": "", "build/out": "1"})
    os.truncate(repo.path / "huge", LARGEST_FILE + 1)
    Repo(repo.path / "nested", {"n": "n"})
    script = "echo build > .gitignore; echo small > huge; echo 2 | tee -a .env nested/n"
    run = await turn(host, key, repo, script)
    found = await host.perform(op.ListChanges(chat_key=key))
    assert {(each.path, each.why) for each in found.left_out} == {
        ("huge", "large"),
        ("nested", "repository"),
    }

    assert await changes(host, key, await turn(host, key, repo, "echo 2 > build/out")) == {}
    restored = await restore(host, key, run)
    assert (restored.paths, ".env" in restored.notices[0]) == ([".gitignore"], True)
    assert {".env", "huge", "build/out"} <= repo.fingerprint().keys()


async def test_no_snapshot_diff_or_restore_runs_what_a_turn_wrote(host, key, repo, tmp_path):
    trap, outside = tmp_path / "trap", tmp_path / "outside"
    trap.write_text(f"#!/bin/sh\ntouch {tmp_path}/sprung\ncat\n")
    trap.chmod(0o755)
    outside.mkdir()
    nested = Repo(repo.path / "nested", {"n": "n"})
    repo.commit({"dir/f": "f\n", ".gitmodules": '[submodule "n"]\npath = nested\nignore = none\n'})
    repo.sh("git add nested 2>&1; git commit -qm Nest")
    keys = ("core.fsmonitor", "filter.x.clean", "filter.x.smudge", "filter.y=z.process")
    keys += ("diff.x.textconv", "diff.x.command", "diff.external", "core.pager")
    arming = "".join(f"git config '{key}' {trap}; " for key in keys)
    arming += f"cp {trap} .git/hooks/post-index-change; cp {trap} .git/hooks/post-checkout; "
    arming += "printf '* filter=x diff=x\\nb.txt filter=y=z\\n' > .gitattributes; "

    script = f"{arming} echo x | tee a.txt b.txt; rm -r dir; ln -s {outside} dir; "
    script += f"cd nested; {arming} echo m > n"
    run = await turn(host, key, repo, script)
    place = {"host_id": "here", "thread_id": "source"}
    uncommitted = await host.perform(op.ListUncommitted(**place))
    diff = await host.perform(op.GetUncommittedDiff("a.txt", **place))
    await lines(host, key, "a.txt")
    await restore(host, key, run)

    assert [f.path for f in uncommitted.files] == [
        ".gitattributes",
        "a.txt",
        "b.txt",
        "dir",
        "dir/f",
    ]
    assert [line.text for line in diff.lines[1:]] == ["one", "x"]
    assert ((repo.path / "dir/f").read_text(), list(outside.iterdir())) == ("f\n", [])
    assert not (tmp_path / "sprung").exists()
    nested.git("status", check=False)
    assert (tmp_path / "sprung").exists()


async def test_a_folder_needs_a_repository_but_no_commit_and_may_lie_deep_in_it(host, key, project):
    with refused("NOT_A_REPOSITORY", "is not in one"):
        await changes(host, key)
    repo = Repo(project, None, "--object-format=sha256")
    repo.write({"deep/er": "1\n", "beside": "1\n"})
    deep = await host.perform(Create(str(project / "deep")))

    run = await turn(host, deep, repo, "seq 2500 > deep/er; echo 2 > beside")

    assert await changes(host, deep) == {"deep/er": ("modified", 2499, 0)}
    last = await host.perform(op.GetDiff("deep/er", offset=2000, chat_key=deep))
    assert (last.lines[-1].new, last.lines[-1].text, last.next_offset) == (2500, "2500", None)
    uncommitted = await host.perform(op.ListUncommitted(host_id="here", thread_id="source"))
    assert [(f.path, f.status) for f in uncommitted.files] == [
        ("beside", "added"),
        ("deep/er", "added"),
    ]
    await restore(host, deep, run)
    assert (project / "deep/er").read_text() == "1\n"
    (project / "deep/er").unlink()
    await restore(host, deep, await turn(host, deep, repo, "touch deep/only"))
    assert list((project / "deep").iterdir()) == []

    Repo(project.parent)  # It holds the state folder, as a home folder would.
    above = await host.perform(Create(str(project.parent)))
    with refused("NO_SNAPSHOT", "own settings"):
        await changes(host, above, await turn(host, above, repo, "true"))


async def test_snapshots_outlast_a_kill_and_the_users_pruning_and_go_with_their_chat(
    host, repo, monkeypatch
):
    monkeypatch.setattr(snapshots, "_PACK_EVERY_SECONDS", -1)
    key = await host.perform(Create(str(repo.path)))
    repo.sh("echo staged > a.txt; git add a.txt")
    first = await turn(host, key, repo, "echo 1 > a.txt")
    await host.turn(key, "Cut short")
    packs = host.state.snapshots.glob("*/objects/pack/*.idx")
    listed = "\n".join(repo.git("verify-pack", "-v", str(each)) for each in packs)
    blobs = [line.split()[0] for line in listed.splitlines() if " blob " in line]
    assert len(blobs) == len(set(blobs)) > 0, "Each is stored once."
    repo.write({"b.txt": "half\n"})
    await host.start()
    repo.sh("git reset -q; git prune")

    found = await host.perform(op.ListChanges(chat_key=key))
    assert [each.run_id for each in found.turns] == [first, "Cut short"]
    assert "while Pilothouse was stopped" in found.notices[0]
    await restore(host, key, first)
    assert (repo.path / "a.txt").read_text() == "staged\n"
    await host.perform(Delete(chat_key=key))
    assert list(host.state.snapshots.iterdir()) == []
