"""The commands in the README and the guides work as they are written.

A block of `sh` is run on the demo. So is one of `console`, which must print the lines shown. A
block that cannot run there is marked `sh parse-only`, which readers do not see.
"""

import re
import shlex
from pathlib import Path

import click
import pytest

from pilothouse import Client
from pilothouse.cli.serve import pilothouse

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
_TABLE = README.read_text().partition("| Guide |")[2].partition("\n\n")[0]
GUIDES = [*(ROOT / path for path in re.findall(r"\((docs/.+?)\)", _TABLE)), README]

# The demo's ids are new at each start, so each example stands for the session with this name.
SESSIONS = {
    "6ab96959": "Why is the bookings query slow?",
    "83f16982": "Release notes for 2.4",
    "97db2a05": "Stop double bookings",
    "be34b343": "Fix the missing hour in March",
    "d45302e6": "Load-test the berth search",
    "5e1f09ac": "Plan offline entries",
    "c1a0de55": "Heights in feet",
}
# Its model changes a file only when it is ordered to.
ORDERS = {
    "Describe the fix in a file": "!write FIX.md",
    "Add a checklist too": "!write CHECKLIST.md",
    "Make the forecast faster": "!write faster.py",
}
NEWEST = {"4c1d77e0": Client.list_approvals, "3fa81c07": Client.list_tries}


def examples(page):
    """Give each command's kind of block, its line, and the output that is shown for it."""
    for kind, text in re.findall(r"```(.+)\n((?s:.*?))```", page.read_text()):
        if kind == "console":
            line, _, shown = text.removeprefix("$ ").partition("\n")
            yield kind, line, shown
        elif kind.startswith("sh"):
            yield from ((kind, line, "") for line in text.strip().splitlines())


def parse(arguments):
    command, context = pilothouse, None
    while isinstance(command, click.Group) and arguments and not arguments[0].startswith("-"):
        context = click.Context(command, context)
        _, command, arguments = command.resolve_command(context, arguments)
    command.make_context(command.name, arguments, context)


def gist(output):
    """Give the start of each line, without the ids, ages and marks that differ between runs."""
    lines = re.sub(r"\b([0-9a-f]{8}|now|\d+[mh] ago)\b|[«»]|\S+/bin/", "", output).splitlines()
    return {" ".join(line.split())[:50] for line in lines}


@pytest.mark.parametrize("page", [*GUIDES, ROOT / "docs/openclaw.md"], ids=lambda page: page.name)
def test_every_command_parses(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file in ("desk.crt", "desk.key"):
        Path(file).touch()
    commands = [shlex.split(line, comments=True) for _, line, _ in examples(page)]
    assert commands
    for words in commands:
        if "pilothouse" in words:
            *_, last = (place for place, word in enumerate(words) if word == "pilothouse")
            parse(words[last + 1 :])


def test_every_command_that_a_message_names_exists():
    files = [*ROOT.glob("src/**/*.py"), *ROOT.glob("web/src/**/*.ts*")]
    naming = re.compile(r"(?:`pilothouse|\{program\(\)\})((?: [a-z][a-z-]*)+)")
    for file in files:
        for words in naming.findall(file.read_text()):
            command = pilothouse
            for word in words.split():
                if isinstance(command, click.Group):
                    command = command.get_command(click.Context(command), word)
                    assert command, f"{file} names: pilothouse{words}"


async def test_the_guides_can_be_followed_on_the_demo(gateway, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".gitconfig").write_text("[user]\nname = Reader\nemail = reader@example.invalid\n")
    link = await gateway.launch("demo", "--port", "0", ready=r"http(://\S+)#token=(\S+)")
    gateway.url = f"ws{link[1]}"
    client = await gateway.connect(link[2])
    rows = {row.name: row for row in (await client.overview()).sessions if not row.session_key}
    real = ORDERS | {example: rows[name].thread_id for example, name in SESSIONS.items()}
    real["~/src/tide-tables"] = rows[SESSIONS["be34b343"]].cwd

    async def follow(line, shown):
        program, *words = shlex.split(line, comments=True)
        assert program == "pilothouse", line
        for example in NEWEST.keys() & words:
            real[example] = (await NEWEST[example](client))[0].id
        agreement = ["--yes"] if "asks you" in line else []

        outcome = await gateway.cli(*(real.get(word, word) for word in words), *agreement)

        assert outcome.status == 0, f"{line}\n{outcome.err}"
        assert gist(shown) <= gist(outcome.out)
        if printed := re.search(r"# prints a key that ends in (\w+)", line):
            real[printed[1]] = outcome.out.strip()

    for page in GUIDES:
        for kind, line, shown in examples(page):
            if kind != "sh parse-only":
                await follow(line, shown)
