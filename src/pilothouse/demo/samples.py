"""The demo's projects and threads."""

import time
from pathlib import Path

from pilothouse.demo.home import Exchange, ScratchHome

_HOUR = 3600

_THREADS = (
    (
        "tide-tables",
        "fix/dst-gap",
        "Fix the missing hour in March",
        0.2,
        (
            "The forecast for 8 March skips 02:00. Why?",
            "That is the day that clocks go forward, and `hourly()` steps through local time. "
            "It should step through UTC and convert each point for display.",
            "Do that, and add a test.",
            "Done. `hourly()` now steps in UTC, and `test_spring_forward` covers the gap.",
        ),
    ),
    (
        "harbour-api",
        "main",
        None,
        3,
        (
            "Add cursor paging to GET /berths without breaking old clients",
            "I added `cursor` and `limit`. A request with neither still gets the whole list.",
        ),
    ),
    (
        "harbour-api",
        "perf/bookings",
        "Why is the bookings query slow?",
        27,
        (
            "GET /bookings takes four seconds in production. Find out why.",
            "It loads each booking's vessel in a query of its own, 1,200 in all. "
            "One join and an index on `bookings(berth_id, arrives_at)` should fix it.",
        ),
    ),
    (
        "logbook-web",
        "main",
        None,
        120,
        (
            "Make the entry form usable with a keyboard alone",
            "The date picker trapped focus. It now closes on Escape and gives focus back.",
        ),
    ),
)


def populate(home: ScratchHome, projects: Path) -> None:
    for project, branch, name, hours_ago, said in _THREADS:
        folder = projects / project
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "README.md").write_text(f"# {project}\n\nA sample project.\n", encoding="utf-8")
        exchanges = [Exchange(*pair) for pair in zip(said[::2], said[1::2], strict=True)]
        home.store(
            exchanges, cwd=folder, at=time.time() - hours_ago * _HOUR, name=name, branch=branch
        )


def reply_to(prompt: str) -> str:
    return (
        "This is the demo's scripted model, so I cannot act on that. The rest is real Codex: "
        "send `!approve touch hello.txt` to see an approval, or `!ask` for a question."
    )
