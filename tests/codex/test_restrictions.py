import msgspec
import pytest

from pilothouse.agents.codex.appserver.native import Page, Settings, Turn
from pilothouse.agents.codex.driver import reconcile
from pilothouse.agents.codex.driver.restrictions import set_by
from pilothouse.agents.driver import Policy

USUAL = Policy("workspace-write", "on-request", False, (), True)


def restrictions(**settings):
    return set_by(msgspec.convert(settings, Settings), "/nowhere")


def profile(filesystem):
    mine = {"extends": ":workspace", "filesystem": filesystem}
    return restrictions(default_permissions="mine", permissions={"mine": mine})


def test_the_users_older_and_finer_settings_hold():
    granular = {"granular": {"sandbox_approval": False}}
    users = restrictions(
        approval_policy=granular, sandbox_workspace_write={"exclude_slash_tmp": True}
    )

    assert users.applied_to(USUAL).approval == granular
    assert users.applied_to(USUAL).profile.filesystem[":slash_tmp"] == "read"
    assert users.applied_to(USUAL._replace(is_approval_explicit=True)).approval == "on-request"


def test_a_profile_in_the_agents_home_only_adds_denials_to_the_users():
    users = profile({":workspace_roots": {"vendor": "read"}, "/keys": "deny"})
    agents = profile({":workspace_roots": {"*.env": "deny"}, "/keys": {"old": "deny"}})

    rules = (agents & users).profile.filesystem

    assert rules[":workspace_roots"] == {".": "write", "vendor": "read", "*.env": "deny"}
    assert rules["/keys"] == "deny"


OURS = [{"type": "userMessage", "clientId": "pilothouse:key"}, {"type": "agentMessage"}]


@pytest.mark.parametrize(
    ("turns", "is_kept"),
    [
        ([OURS, [{"type": "contextCompaction"}]], False),
        ([OURS, [{"type": "userMessage"}]], True),
        ([OURS, [{"type": "agentMessage"}]], True),
        ([], True),
    ],
    ids=["ours", "typed elsewhere", "a goal's", "not indexed"],
)
async def test_retention_deletes_only_a_thread_that_is_known_to_be_all_ours(turns, is_kept):
    class Codex:
        async def list_turns(self, thread_id, **options):
            return Page([Turn("id", items) for items in turns])

    assert await reconcile.has_outside_work(Codex(), "thread") == is_kept
