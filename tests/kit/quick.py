"""The mark `quick`, which `make check` runs: every test that starts no process."""

import sys
from pathlib import Path

import pytest

_TESTS = Path(__file__).parents[1]
_STARTING_FIXTURES = {"browser", "gateway", "listen", "new_node", "open_codex"}
_STARTING_EVENTS = {"os.fork", "os.forkpty", "os.posix_spawn", "os.system", "subprocess.Popen"}

_watchers = []


def _note_start(event, _arguments):
    if event in _STARTING_EVENTS:
        for started in _watchers:
            started.append(event)


sys.addaudithook(_note_start)


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    for item in items:
        starts = item.get_closest_marker("process") or _STARTING_FIXTURES & set(item.fixturenames)
        if item.path.is_relative_to(_TESTS) and not starts:
            item.add_marker("quick")


@pytest.fixture(autouse=True)
def quick_tests_start_no_process(request):
    _watchers.append(started := [])
    yield
    _watchers.pop()
    if started and request.node.get_closest_marker("quick"):
        pytest.fail("This test starts a process. Mark it with `@pytest.mark.process`.")
