from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace

import psutil

from pilothouse.agents.codex.appserver.native import Turn
from pilothouse.agents.codex.home import activity, holders
from pilothouse.agents.index import Index
from pilothouse.tasks import Tasks


async def test_a_turn_is_seen_that_begins_in_the_second_in_which_its_thread_was_opened(tmp_path):
    summary = SimpleNamespace(id="t", status="notLoaded", recency_at=1, updated_at=1)
    turn, held = Turn("first", [], "completed", 1, 1), {}

    async def last_turn(thread_id, with_reply):
        return turn

    async def read_thread(thread_id):
        return SimpleNamespace(path=str(tmp_path / "rollout"))

    codex = SimpleNamespace(home=tmp_path, last_turn=last_turn, read_thread=read_thread)
    monitor = activity.ActivityMonitor([], Index(), Tasks())
    monitor._holders = SimpleNamespace(look=lambda home: (held, set()))
    await monitor.study(codex, summary)

    turn, held = Turn("second", [], "inProgress", 1), {"t": SimpleNamespace(group=2, started_at=0)}
    await monitor.study(codex, summary)

    assert monitor.of("t") == "running"


def test_two_looks_that_meet_one_ended_process_do_not_collide(tmp_path, monkeypatch):
    (tmp_path / holders._FOLDER).mkdir()
    (tmp_path / holders._FOLDER / "thread.lock").touch()
    looker, second = holders.Holders(), []
    looker._suspects[-1] = holders._Suspect(psutil.Process())

    def has_ended(suspect, folder, afresh):
        if not second:
            second.append(None)
            second[0] = pool.submit(looker.look, tmp_path)
            wait(second, timeout=0.2)  # It must wait for its turn.
        raise psutil.NoSuchProcess(0)

    monkeypatch.setattr(holders, "_inspect", has_ended)
    with ThreadPoolExecutor() as pool:
        assert looker.look(tmp_path) == second[0].result() == ({}, set())
