import os

import pytest

from pilothouse.agents.codex.home.layout import Layout

EARLIER, LAST = "sessions/2026/01/30", "sessions/2026/02/01"


def settled(home):
    for path in home.rglob("*"):
        if (written := path.stat().st_mtime) > 1e9:
            os.utime(path, (written - 1e9,) * 2)
    return Layout.now(home)


def add(home, name):
    (home / name).parent.mkdir(parents=True, exist_ok=True)
    (home / name).touch()


@pytest.fixture
def before(tmp_path):
    assert Layout.now(tmp_path) is None
    for name in (f"{EARLIER}/a", f"{LAST}/b"):
        add(tmp_path, name)
    assert Layout.now(tmp_path) is None
    return settled(tmp_path)


@pytest.mark.parametrize(
    ("name", "only_grew"),
    [
        (f"{LAST}/c", True),
        ("sessions/2027/01/01/c", True),
        ("sessions/2026/01/31/copied", False),
        ("session_index.jsonl", False),
        ("archived_sessions/c", False),
    ],
)
def test_only_a_rollout_added_at_the_end_is_growth(tmp_path, before, name, only_grew):
    add(tmp_path, name)

    assert before.only_grew_to(settled(tmp_path)) == only_grew


@pytest.mark.parametrize("name", [f"{EARLIER}/a", f"{LAST}/b"])
def test_a_deleted_rollout_is_noticed(tmp_path, before, name):
    (tmp_path / name).unlink()

    assert not before.only_grew_to(settled(tmp_path))
