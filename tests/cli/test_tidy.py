import time
from functools import partial

from tests.kit.terminal import in_terminal


async def test_tidy_shows_asks_archives_and_takes_back(gateway, store, home):
    old, small = store("x" * 3000, name="Old \x1b[31mnews"), store(name="Small")
    store("x" * 4000, name="Fresh", at=int(time.time()))
    await gateway.start()
    tidy = partial(gateway.cli, "tidy")
    rule = "--older-than", " 30D ", "--larger-than", "2 KB", "--project", "project"

    def archived():
        return sorted(file.name for file in home.path.glob("archived_sessions/*"))

    shown = await tidy("--yes")
    assert [line.split()[-1] for line in shown.out.splitlines()[-3:]] == [
        "Fresh",
        "[31mnews",
        "Small",
    ]
    assert "frees no space" in shown.err
    assert "would archive 1 session (" in (await tidy(*rule, "--dry-run", "--yes")).out
    unasked = await tidy(*rule, "--json")
    assert (unasked.status, unasked.json["error"]["reason"]) == (4, "CONFIRMATION_REQUIRED")
    for wrong in (["--older-than", "6m"], ["--larger-than", "5"], ["--dry-run", "undo"]):
        assert (await tidy(*wrong)).status == 2
    assert archived() == []

    async with in_terminal(gateway, "tidy", *rule) as terminal:
        await terminal.expect("[y/N]:")
        terminal.type("y\r")
        await terminal.expect("tidy undo")
    assert archived() == [old.rollout.name]
    by_hand = await tidy("--session", small.id[-8:], "--session", old.id, "--yes")
    assert (by_hand.status, "Skipped 1: This session is archived" in by_hand.out) == (4, True)
    assert 'Restored "Small".' in (await tidy("undo")).out
    assert 'Archived "Small" [1 skipped] [undone]' in (await tidy("history")).out
    restored = await tidy("restore", "--session", old.id[-8:], "--yes", "--json")
    assert (restored.json["done"]["sessions"], archived()) == (1, [])
