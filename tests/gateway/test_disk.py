"""A disk that is full, read-only or damaged gives a clear error, and loses nothing."""

import os
import re
import resource
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from pilothouse import Approval, RunUpdate, Settled
from pilothouse.store import files
from pilothouse.store.backlog import Backlog
from pilothouse.store.database import open_database
from tests.kit.gateway import no_room
from tests.kit.steps import ending, hold, next_of, on_both_hosts, refused, said, say

# No file may be written to. Python ignores the signal that comes with the error.
WITH_NO_ROOM = ("/bin/sh", "-c", 'ulimit -f 0 && exec "$@"', "sh")


def contents(folder):
    """SQLite's own two side files come and go."""
    files = (path for path in folder.iterdir() if path.suffix not in (".db-wal", ".db-shm"))
    return {path.name: path.read_bytes() for path in files if path.is_file()}


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="Only Linux limits a running process.")
@on_both_hosts
@pytest.mark.exhaustive("remote")
async def test_a_disk_that_fills_in_mid_turn(gateway, client, key, source, model):
    idle = await client.continue_thread(source.id, fresh=True)
    with client.updates(key) as updates:
        await hold(client, key, updates)
        with no_room(gateway):
            model.release.set()
            await gateway.printed("Make room")
            with refused("STORAGE_FAILED", "Make room"):
                await client.send(idle, "Refused", run_id="once")
            assert "So far" in await said(client, key)

        assert (await next_of(updates, RunUpdate)).delta_text == " Released."
        assert (await ending(updates)).state == "final"

    assert "So far Released." in await said(client, key)
    assert (await client.send(idle, "Accepted", run_id="once")).status == "started"
    assert (await said(client, idle, "user"))[1:] == ["Accepted"]


@pytest.mark.exhaustive
async def test_stop_and_deny_work_on_a_full_disk_and_health_says_that_it_is(
    gateway, source, project
):
    # The state folder is a small disk, which only the gateway and its children see.
    mount = 'mount -t tmpfs -o size=16m disk "$0" && exec "$@"'
    gateway.prefix = in_a_mount_namespace(mount, gateway.state)
    config = shutil.copy(gateway.config_file, gateway.state.with_name("config.json5"))
    gateway.url = (await gateway.launch("gateway", "--config", config, ready=r"on (http\S+)"))[1]
    pid = str(gateway.process.pid)
    gateway.prefix = "nsenter", "--target", pid, "--user", "--mount", "--preserve-credentials"
    gateway.state = Path(f"/proc/{pid}/root{gateway.state}")
    client, filler = await gateway.connect(), gateway.state / "filler"
    asking, held, idle = [await client.continue_thread(source.id, fresh=True) for _ in range(3)]

    async def fill():
        """The log has room of its own, until enough is written."""
        with suppress(OSError), filler.open("ab", buffering=0) as file:
            while True:
                file.write(bytes(4096))
        with refused("STORAGE_FAILED", "Make room"):
            for number in range(2000):
                await client.call("sessions.patch", {"key": idle, "label": str(number)})

    with client.updates() as updates:
        await hold(client, held, updates)
        await client.send(held, "Queued", queue=True)
        await client.send(asking, f"!approve touch {project}/proof")
        approval = await next_of(updates, Approval)
        await fill()
        await client.decide(approval.id, "deny")
        assert (await next_of(updates, Settled)).decision == "deny"
        assert (await ending(updates)).session_key == asking
        await fill()
        await client.abort(held)
        assert (await ending(updates)).state == "aborted"

    with refused("STORAGE_FAILED", "Make room"):
        await client.send(idle, "Refused")
    health = await client.call("health")
    assert (health["ok"], "disk of the state folder" in health["warnings"][0]) == (False, True)
    doctor = await gateway.cli("doctor", CODEX_HOME=gateway.env["PILOTHOUSE_HOME"])
    assert re.search(r"fail +disk .*state folder.*\nfail +disk .*Codex home", doctor.out)
    filler.unlink()
    assert (await client.call("health"))["warnings"] == []
    assert (await say(client, idle, "Accepted")).state == "final"
    assert (await client.get_chat(held)).queue_paused
    assert not (project / "proof").exists()


@pytest.mark.exhaustive
async def test_a_database_that_is_taken_away_loses_nothing_that_was_acknowledged(
    gateway, client, key
):
    database, kept = gateway.state / "pilothouse.db", ["Rename the parser"]

    def replace_it():
        (other := database.with_name("other")).touch()
        other.replace(database)

    def remove_the_folder():
        # In one step, or the gateway may save its database into a folder that is being emptied.
        shutil.rmtree(gateway.state.rename(gateway.state.with_name("removed")))

    faults = database.unlink, database.with_suffix(".db-wal").unlink, remove_the_folder, replace_it
    for fault in faults:
        kept.append(f"Before {len(kept)}")
        await say(client, key, kept[-1])
        fault()
        with refused("STORAGE_FAILED", "deleted or replaced.*is saved in") as refusal:
            await client.send(key, "Refused")
        assert str(refusal.value) in (await client.call("health"))["warnings"]
        await gateway.stop()
        gateway.configure()
        if fault is replace_it:
            assert database.read_bytes() == b""
            (saved,) = gateway.state.glob("replaced/*/pilothouse.db")
            saved.replace(database)
        client = await gateway.start()
        assert await said(client, key, "user") == kept


def fail_for_room(*_):
    error = sqlite3.OperationalError("database or disk is full")
    error.sqlite_errorcode = sqlite3.SQLITE_FULL
    raise error


async def test_a_full_disk_is_no_damage_and_only_puts_a_rescue_off(tmp_path, monkeypatch):
    async with open_database(path := tmp_path / "pilothouse.db") as database:
        secret = await database.secret("cursors")
        with monkeypatch.context() as patch:
            patch.setattr(files, "require_intact", fail_for_room)
            patch.setattr(files, "copy", fail_for_room)
            os.utime(path, (0, 0))
            assert await database.problem() is None
            path.unlink()
            assert "Make room on its disk first" in await database.problem()

    assert list(tmp_path.glob("replaced/*")) == []
    async with open_database(path) as database:
        assert await database.secret("cursors") == secret


async def test_a_write_that_can_never_work_holds_up_no_other(tmp_path, caplog):
    async with open_database(tmp_path / "pilothouse.db") as database:
        backlog = Backlog(database)
        await backlog.write(lambda sql: sql.execute("SELECT ?", ("\ud800",)))
        await backlog.write(lambda sql: sql.execute("INSERT INTO secrets SELECT * FROM secrets"))

        assert await backlog.write(lambda sql: sql.execute("UPDATE secrets SET value = x'07'"))
        assert (await database.secret("cursors"), caplog.text.count("Unexpected")) == (b"\7", 2)


async def test_a_database_that_is_emptied_in_place_is_written_again(gateway, client, key):
    (gateway.state / "pilothouse.db").write_bytes(b"")  # So far, all of it is in the log.

    await say(client, key, "Kept")

    assert (await said(await gateway.restart(kill=True), key, "user"))[-1] == "Kept"


async def test_damage_while_running_stops_all_writing(gateway, client, key):
    await say(client, key, "Hello")
    database = gateway.state / "pilothouse.db"
    with closing(sqlite3.connect(database)) as sql:
        sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    database.write_bytes(damaged := b"junk" * 2000)

    with refused("STORAGE_FAILED", "damaged.*Restore it"):
        await client.send(key, "Refused")

    await gateway.stop()
    assert database.read_bytes() == damaged


async def test_a_start_or_a_backup_with_nowhere_to_write(gateway, client, tmp_path):
    async def refusal(prefix, *arguments):
        gateway.prefix = prefix
        outcome = await gateway.cli(*arguments)
        assert (outcome.status, outcome.err.count("\n")) == (1, 1), outcome.err
        assert (contents(gateway.state), set(tmp_path.iterdir())) == before
        return outcome.err

    await gateway.stop()
    gateway.configure(sessionCatalog={"contentSearch": False})  # So that a node asks nothing.
    before = contents(gateway.state), set(tmp_path.iterdir())
    node = "node", "run", "--url", gateway.url, "--token", "unused"

    assert "Make room" in await refusal(WITH_NO_ROOM, "gateway")
    assert "Make room" in await refusal(WITH_NO_ROOM, *node)
    assert "has room" in await refusal(WITH_NO_ROOM, "backup", str(tmp_path / "copy"))
    with read_only(gateway.state) as prefix:
        assert str(gateway.state) in await refusal(prefix, "gateway")


@contextmanager
def read_only(folder):
    """Give the prefix of a command that cannot write there. Root ignores a folder's mode."""
    if os.geteuid():
        folder.chmod(0o500)
        try:
            yield ()
        finally:
            folder.chmod(0o700)
        return
    mount = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'
    yield in_a_mount_namespace(mount, folder)


def in_a_mount_namespace(script, *arguments):
    prefix = "unshare", "-rm", "sh", "-c", script, *map(str, arguments)
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"]).returncode:
        pytest.skip("This needs a mount namespace, and none can be made.")
    return prefix
