"""What must hold of Git's work whatever the folder, the version of Git, or the other chats."""

import pytest

from pilothouse.protocol.methods import changes
from pilothouse.protocol.methods.operations import Create
from tests.kit.repository import Repo
from tests.kit.steps import refused
from tests.runner.test_changes import turn
from tests.runner.test_publishing import commit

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
