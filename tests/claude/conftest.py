import json
import os
import time

import pytest

from pilothouse.demo.claude_session import ClaudeSession


@pytest.fixture
def folder(tmp_path):
    """It is where a gateway of the tests looks, whose HOME is the test's folder."""
    (tmp_path / ".claude/sessions").mkdir(parents=True)
    return tmp_path / ".claude"


@pytest.fixture
def new_session(folder, project):
    return lambda at=1_780_000_000: ClaudeSession(folder, project, at)


@pytest.fixture
def hold(folder):
    """Say, as Claude Code would, that this process has a session open."""

    def hold(session, status, started_at=None, **more):
        note = {"pid": os.getpid(), "sessionId": session.id, "status": status} | more
        note["startedAt"] = 1000 * (started_at or time.time())
        (path := folder / f"sessions/{os.getpid()}.json").write_text(json.dumps(note))
        return path

    return hold
