"""`pilothouse find`, opening what it finds, and `pilothouse usage --by`."""

import csv
import re
import shlex
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from rich.cells import cell_len

from pilothouse.cli.arguments.zone import local_zone
from pilothouse.cli.searching import results
from pilothouse.cli.searching.search import Result
from pilothouse.demo.home import Exchange, Tokens
from pilothouse.demo.work import Command
from pilothouse.protocol.catalog import Host, Row
from pilothouse.protocol.search import Folded, IndexProgress
from tests.kit.codex import QuickHome
from tests.kit.steps import say
from tests.kit.terminal import in_terminal


def ids(found):
    return re.findall(r"(?m)^(\w{8})  ", found.out)


def hinted(text, start):
    """Give the arguments of the command on the line that starts so."""
    line = next(line for line in text.splitlines() if line.startswith(start))
    return shlex.split(line.partition("pilothouse ")[2])


async def test_results_are_merged_and_paged_and_open_at_the_match(gateway, store, new_node):
    noise = "".join(f"step {number} of the migration\n" for number in range(3000))
    log = f"{noise}{'漢字 ' * 60}\x1b]0;x\x07 UndefinedColumn: berth\n{noise}It gave up.\n"
    failing = Command("alembic upgrade head", log, exit_code=3)
    turns = [Exchange("Migrate", "No luck", work=[failing]), "Other", "Explain undefinedcolumn"]
    thread, _ = store(*turns), store("Unrelated")
    client, node = await gateway.start(), new_node()
    remote = node.store("It's UndefinedColumn again", source="exec")
    await node.join(gateway, client)

    found = await gateway.cli("find", "undefinedcolumn", "in:output")
    assert (ids(found), "Server was not searched" in found.err) == ([thread.id[-8:]], True)
    assert re.search("output .* «UndefinedColumn»: berth", found.out)
    assert (max(map(cell_len, found.out.splitlines()[:-1])), "\x1b" in found.out) == (80, False)

    opened = await gateway.cli(
        "codex", "show", thread.id[-8:], "--match=UndefinedColumn", "--nth=1"
    )
    for words in ("Match 1 of 3", "Migrate", "\\x07 «UndefinedColumn»", "up.\n  (failed, exit"):
        assert words in opened.out
    assert "step 100 " not in opened.out
    assert "Explain «undefinedcolumn»" in (await gateway.cli(*hinted(opened.err, "Next:"))).out
    assert "It gave up." in (await gateway.cli("codex", "show", thread.id)).out

    await node.reconfigure(sessionCatalog={"contentSearch": True})
    hosts = (await gateway.cli("codex", "find", "UndefinedColumn", "--json")).json["hosts"]
    rows = sorted((row for host in hosts for row in host["sessions"]), key=lambda r: -r["score"])
    first = await gateway.cli("find", "--limit", "1", "UndefinedColumn")
    second = await gateway.cli(*hinted(first.err, "More:"))
    assert ids(first) + ids(second) == [row["threadId"][-8:] for row in rows]
    assert (len(rows), second.err) == (2, "")
    async with in_terminal(gateway, "codex", "show", remote.id[-8:], "--match", "it's") as terminal:
        await terminal.expect("\x1b[1mIt's\x1b[0m")

    refused = await gateway.cli("find", "x" * 2001)
    assert (refused.status, "may have 2,000" in refused.err) == (2, True)


@pytest.mark.exhaustive
async def test_whatever_is_found_opens_by_its_short_id(gateway, store, open_codex, project, model):
    QuickHome(gateway.agent_home, model.url)
    archived, titled = store("Stow the mizzen"), store("Hello", name="Mizzen notes")
    other = await open_codex()
    await other.call("thread/archive", threadId=archived.id)
    parent = await other.converse(project, "!spawn Mend the mizzen")
    await other.close()
    client = await gateway.start()
    key = await client.create_chat(cwd=project)
    await say(client, key, "Hoist the mizzen")

    found = await gateway.cli("find", "mizzen")

    opened = {}
    for result in found.out.split("\n\n"):
        outcome = await gateway.cli(*hinted(result.splitlines()[-1], "  "))
        opened[result.partition("\n")[0]] = outcome.out
    assert "the «mizzen»" in opened.pop(f"{archived.id[-8:]}  Stow the mizzen [archived]")
    assert "Hello" in opened.pop(f"{titled.id[-8:]}  «Mizzen» notes")
    assert ["the «mizzen»" in each for each in opened.values()] == [True, True]
    assert f"[chat {key[-8:]}]" in found.out
    (child,) = await client.list_sub_agents(parent)
    inside = await gateway.cli("codex", "show", child.thread_id[-8:], "--match", "mizzen")
    assert f"in the sub-agent {child.thread_id[-8:]}" in inside.out
    assert "Stow" in (await gateway.cli("codex", "export", archived.id[-8:], "--archived")).out
    assert (await gateway.cli("codex", "show", parent, "--match", "absent")).status == 3


def test_forks_an_older_node_and_an_unfinished_index_are_told_of():
    row = Row("a" * 12, "idle", False, True, True, snippet="Once more", folded=[Folded("b" * 12)])
    host = Host("node:1", "Server", "node", True, [row], indexing=True, notice="It is older.")
    host.progress = IndexProgress(5, 2000)

    *_, snippet, forks, opening = results.lines(Result(host, row), "Once")

    assert ("«Once» more" in snippet, "a fork: bbbbbbbb" in forks) == (True, True)
    assert "codex show aaaaaaaa --machine node:1 --match Once" in opening
    assert list(results.gaps(host)) == [
        "Server is still indexing (5 of 2,000 sessions), so results may be missing.",
        "Server: It is older.",
    ]


async def test_tokens_are_in_the_viewers_days_and_a_title_is_no_formula(gateway, home, project):
    for day, name, count in ((1, "=1+1", 8000), (3, "Plain", 2000)):
        turn = Exchange("Go", "Done", tokens=Tokens("scripted-1", count - 100, 500, 100))
        at = datetime(2026, 3, day, 23, tzinfo=UTC).timestamp()
        home.store([turn], cwd=project, at=at, name=name)
    await gateway.start()
    await gateway.cli("find", "Go")  # It waits for the index.

    days = await gateway.cli("usage", "--by", "day", TZ="Asia/Tokyo")
    sessions = await gateway.cli("usage", "--by", "session", "--csv")
    later = await gateway.cli("usage", "--since", "2026-03-02", "--json", TZ="UTC")

    assert [line.split() for line in days.out.splitlines()[1:]] == [
        ["2026-03-02", "Mon", "7.9k", "500", "100", "8.0k", "█" * 30],
        ["2026-03-04", "Wed", "1.9k", "500", "100", "2.0k", "█" * 7 + "▌"],
        ["Total", "9.8k", "1.0k", "200", "10.0k"],
    ]
    rows = csv.DictReader(sessions.out.splitlines())
    assert [(row["label"], row["total"]) for row in rows] == [("'=1+1", "8000"), ("Plain", "2000")]
    assert [group["key"] for group in later.json["groups"]] == ["2026-03-03"]


def test_a_time_zone_that_is_given_as_a_rule_gets_a_name(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "IST-5:30")
        time.tzset()
        name = local_zone()
    time.tzset()

    assert datetime.now(ZoneInfo(name)).strftime("%z") == "+0530"
