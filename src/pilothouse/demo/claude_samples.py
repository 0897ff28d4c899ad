"""The demo's sessions of Claude Code. All of it is made up."""

import time
from pathlib import Path

from pilothouse.demo.claude_session import ClaudeSession

_HOUR = 3600
_PLAN = """1. Compare each draught with the berth's depth at **low** water
2. Refuse the booking with a 409 that names both numbers
3. Test a spring tide"""
_OLD = "    if vessel.draught_m > berth.depth_m:"
_NEW = "    if vessel.draught_m > berth.depth_m + lowest_tide(stay):"


def store(home: Path, projects: Path) -> None:
    (home / "sessions").mkdir(parents=True)  # It tells that none of them is open.
    for write, project, hours_ago in (
        (_draught, "harbour-api", 0.9),
        (_contrast, "logbook-web", 7),
        (_units, "tide-tables", 52),
    ):
        write(ClaudeSession(home, projects / project, time.time() - hours_ago * _HOUR))


def _draught(session: ClaudeSession) -> None:
    session.name("Refuse vessels that would run aground")
    session.say("A 6.4 m vessel got a berth that has 5.9 m at low water. Stop that.")
    session.reply({"type": "thinking", "thinking": "The check may ignore the tide."})
    session.sub_agent("Find where a draught is checked", "Only in `bookings/rules.py`, line 31.")
    session.call("ExitPlanMode", {"plan": _PLAN}, "The plan is approved.")
    edit = {"file_path": "bookings/rules.py", "old_string": _OLD, "new_string": _NEW}
    patch = {"oldStart": 31, "oldLines": 1, "newStart": 31, "newLines": 1}
    details = {"structuredPatch": [patch | {"lines": [f"-{_OLD}", f"+{_NEW}"]}]}
    session.call("Edit", edit, "The file is updated.", toolUseResult=details)
    session.call("Bash", {"command": "pytest -q tests/test_rules.py"}, "11 passed in 0.32s")
    session.reply("A booking is now refused unless the vessel floats at **every** low water.")


def _contrast(session: ClaudeSession) -> None:
    session.say("Can the night theme be read on a bridge in the dark?")
    report = "Exit code 1\n.entry time: 2.9 to 1, and 4.5 is needed"
    session.call("Bash", {"command": "npm run contrast"}, report, failed=True)
    session.reply("All but the entries' times. `#9a4a4a` is too dim there, and `#d06a6a` would do.")


def _units(session: ClaudeSession) -> None:
    session.name("Heights in feet")
    session.say("Where should heights be converted to feet?")
    session.reply("Only where they are printed. Keep metres everywhere else, and round just once.")
