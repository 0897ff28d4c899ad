"""How much of a folder is kept, shown, copied and committed."""

import os
from contextlib import asynccontextmanager
from pathlib import Path

import psutil
import pytest

from pilothouse.protocol.changes import LINES_A_PAGE
from pilothouse.protocol.methods.publishing import Commit
from pilothouse.protocol.shape import MIB
from tests.kit.gateway import all_ended
from tests.kit.repository import Repo
from tests.kit.steps import ending, hold, refused, said, say
from trials.limits.caps import capped
from trials.limits.stated import GIB, STATED
from trials.limits.test_timeouts import taking

pytestmark = pytest.mark.timeout(900)

_LINKS_TO_A_FILE = 1000


@pytest.fixture
def repo(project):
    return Repo(project, {"kept": "1\n"})


def fill(folder, count, size=0):
    """Holes and hard links make many large files out of little disk. Give their paths."""
    paths = []
    for number in range(count):
        paths.append(f"{folder}/package-{number // _LINKS_TO_A_FILE:03}/{number:06}.generated.js")
        if number % _LINKS_TO_A_FILE:
            os.link(paths[-2], paths[-1])
        else:
            (first := Path(paths[-1])).parent.mkdir(parents=True)
            first.touch()
            os.truncate(first, size)
    return paths


@asynccontextmanager
async def in_a_turn(client, key):
    """What the block writes counts as the chat's work. Give the run's id."""
    with client.updates(key) as updates:
        yield (await hold(client, key, updates)).run_id
        await client.abort(key)
        await ending(updates)


async def test_a_file_in_a_snapshot(repo, gateway, client, key, source):
    limit = STATED["A file in a snapshot"]
    async with capped(gateway):
        async with in_a_turn(client, key) as run_id:
            repo.write({"fits": os.urandom(limit), "over": b"", "far": b""})
            os.truncate(repo.path / "over", limit + 1)
            os.truncate(repo.path / "far", limit * 5000)
        for changes in (await client.list_changes(key), await client.list_uncommitted(source.id)):
            assert [file.path for file in changes.files] == ["fits"]
            assert changes.caveats == [
                f"Left out: {name}, which has over {limit // MIB} MiB." for name in ("far", "over")
            ]
        assert (await client.restore_files(key, run_id)).paths == ["fits"]
    assert {file.name for file in repo.path.iterdir() if file.is_file()} == {"kept", "over", "far"}


@pytest.mark.parametrize("of", ["files", "bytes"])
async def test_new_files_in_one_snapshot(of, repo, gateway, client, key):
    limit, size = STATED["New and changed files in one snapshot"], 16 * MIB
    count, size = (limit, 0) if of == "files" else (4 * GIB // size, size)
    *_, last = fill(repo.path / "built", count + 1, size)
    (repo.path / "kept").unlink()  # The first snapshot would read it too.
    async with capped(gateway, seconds=90):
        ended = await say(client, key, "!write first")
        assert (repo.path / "first").exists()
        (notice,) = (await client.list_changes(key)).notices
        assert all(words in notice for words in (f"{limit:,} files or 4 GiB", ".gitignore"))
        with refused("NO_SNAPSHOT", ".gitignore"):
            await client.restore_files(key, ended.run_id)

    for path in (Path(last), repo.path / "first"):
        path.unlink()
    async with capped(gateway, seconds=240):
        ended = await say(client, key, "!write second")
        changes = await client.list_changes(key, run_id=ended.run_id)
        assert ([file.path for file in changes.files], changes.notices) == (["second"], [])
        assert (await client.restore_files(key, ended.run_id)).paths == ["second"]


@pytest.mark.parametrize("times", [1, 20])
async def test_files_in_a_list_of_changes(times, repo, gateway, client, key, source):
    limit = STATED["Files in a list of changes"]
    count, before = limit * times, repo.fingerprint()
    async with in_a_turn(client, key) as run_id:
        last = os.path.relpath(fill(repo.path / "built", count)[-1], repo.path)
    async with capped(gateway):
        for changes in (await client.list_changes(key), await client.list_uncommitted(source.id)):
            assert (len(changes.files), changes.more) == (limit, count - limit)
        assert (await client.get_diff(key, last)).file.status == "added"
    async with capped(gateway):
        assert len((await client.restore_files(key, run_id, ["built"])).paths) == count
    assert repo.fingerprint() == before


async def test_a_commit_of_many_files(repo, gateway, client, key):
    """Their names alone are more than the system lets a command have."""
    limit = STATED["Files in a list of changes"]
    async with in_a_turn(client, key):
        fill(repo.path / ("built" * 50), limit * 2)
    async with capped(gateway, seconds=120):
        assert len((await client.preview_commit(key)).files) == limit
        await client.commit(key, "Add all")
    assert len(repo.git("show", "--name-only", "--format=").splitlines()) == limit * 2
    assert repo.git("status", "--short") == ""


async def test_a_line_in_a_diff(repo, gateway, client, key, source):
    limit = STATED["A line in a diff"]
    sizes = {"fits": limit, "over": limit + 1, "far": STATED["A file in a snapshot"] // 2}
    async with in_a_turn(client, key):
        repo.write({name: "é" * size for name, size in sizes.items()})
    async with capped(gateway):
        for name, size in sizes.items():
            for diff in (client.get_diff(key, name), client.get_uncommitted_diff(source.id, name)):
                _, line, *notes, _ = (await diff).lines
                assert line.text == "é" * limit
                cut = [f"That line has {size - limit:,} more characters."] * (size > limit)
                assert [note.text for note in notes] == cut


async def test_the_longest_and_the_widest_diff(repo, gateway, client, key):
    """A page costs the same wherever it lies."""
    rows, wide = STATED["A file in a snapshot"] // 16, "語" * STATED["A line in a diff"]
    async with in_a_turn(client, key):
        repo.write({"long": "".join(f"{number:15}\n" for number in range(1, rows + 1))})
        repo.write({"wide": f"{wide}\n" * LINES_A_PAGE})

    async def added(path):
        offset = 0
        while offset is not None:
            page = await client.get_diff(key, path, offset=offset)
            offset = page.next_offset
            yield [line for line in page.lines if line.kind == "added"]

    async with capped(gateway, seconds=60):
        numbers = [a.new async for lines in added("long") for a in lines if a.new == int(a.text)]
        assert numbers == list(range(1, rows + 1))
        assert [a.text async for lines in added("wide") for a in lines] == [wide] * LINES_A_PAGE


@pytest.mark.parametrize("of", ["files", "bytes"])
async def test_files_copied_to_a_new_worktree(of, repo, gateway, client, source):
    limit, size = STATED["Files copied to a new worktree"], 16 * MIB
    count, size = (limit, 0) if of == "files" else (GIB // size, size)
    fill(repo.path / "built", count * 3, size)
    async with capped(gateway, seconds=120):
        key = await (await gateway.connect(timeout=120)).continue_thread(
            source.id, worktree=True, with_changes=True
        )
    made = Path((await client.get_chat(key)).cwd)
    assert [file.stat().st_size for file in made.glob("built/*/*")] == [size] * count
    notices = " ".join(await said(client, key, "system"))
    assert f"past the limit of {limit:,} files and 1 GiB: built/" in notices
    assert f"and {count * 2 - 5:,} more" in notices
    async with capped(gateway, seconds=60):
        (listed,) = (await client.list_worktrees()).worktrees
        assert listed.is_larger or listed.bytes >= count * size
        await (await gateway.connect(timeout=60)).remove_worktree(made, force=True)
    assert not made.exists()


def hook(repo, script, name="pre-commit"):
    repo.write({f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (repo.path / ".git/hooks" / name).chmod(0o755)


async def test_a_commits_message(repo, gateway, client, key):
    limit = STATED["A commit's message, or a pull request's description"]
    await say(client, key, "!write new")
    async with capped(gateway):
        for size in (limit + 1, limit * 200):
            with refused("BAD_PARAMS", f"<= {limit}\\b"):
                await client.commit(key, "𝄞" * size)
            with refused("BAD_PARAMS", f"<= {limit}\\b"):
                await client.open_pull_request(key, "Title", "𝄞" * size)
        await client.commit(key, "𝄞" * limit)
    assert repo.git("log", "-1", "--format=%B") == "𝄞" * limit


@pytest.mark.parametrize("beyond", [0, 1, 20_000])
async def test_files_that_hooks_use(beyond, repo, gateway, client, key):
    limit = STATED["Files that hooks use"]
    hook(repo, "true")
    fill(repo.path / ".git/hooks", limit - 1 + beyond)
    async with capped(gateway):
        for name in ("first", "second"):
            await say(client, key, f"!write {name}")
            programs = (await client.preview_commit(key)).programs
            assert ("Too many files" in [each.name for each in programs.changed]) == bool(beyond)
            if beyond:
                with refused("CONFIRMATION_REQUIRED"):
                    await client.commit(key, name)
            await client.commit(key, name, seen_programs=programs.digest)


async def test_what_is_shown_of_a_hook(repo, gateway, client, key):
    limit = STATED["What is shown of a changed hook, or of a hook's output"]
    await say(client, key, "!write new")
    async with capped(gateway, seconds=60):
        for size in (limit, limit + 1, GIB):
            script = f"head -c {size - 3} /dev/zero | tr -c x x; printf End; exit 1 #"
            hook(repo, script.ljust(min(size, 10 * MIB) - len("#!/bin/sh\n\n"), "#"))
            programs = (await client.preview_commit(key)).programs
            (shown,) = programs.changed
            assert shown.text[:limit] == (repo.path / ".git/hooks/pre-commit").read_text()[:limit]
            assert ("It goes on" in shown.text[limit:]) == (size > limit)
            with refused("GIT_FAILED", "xEnd$") as refusal:
                await client.commit(key, "Refused", seen_programs=programs.digest)
            assert refusal.value.details["output"] == "End".rjust(limit, "x")
    assert repo.git("status", "--short") == "?? new"


async def test_a_hook_that_never_ends(repo, gateway, client, key, tmp_path):
    patience = STATED["A call that commits, merges or pushes"]
    limit = STATED["One command of Git's, with its hooks"]
    hook(repo, f"echo $$ >{tmp_path}/pid; exec sleep {limit * 2}")
    await say(client, key, "!write new")
    async with capped(gateway, seconds=limit + 30):
        with taking(limit):
            with taking(patience), refused("STILL_RUNNING"):
                await client.call(Commit.method.name, {"sessionKey": key, "message": "Slow"})
            sleeping = psutil.Process(int((tmp_path / "pid").read_text()))
            with refused("GIT_FAILED", f"{limit} seconds"):
                await client.commit(key, "Slow")
        await all_ended([sleeping])
        assert repo.git("status", "--short") == "?? new"
        (repo.path / ".git/hooks/pre-commit").unlink()
        await client.commit(key, "Quick")
