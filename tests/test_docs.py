import ast
import re
from pathlib import Path

import click

from docs import reference
from pilothouse import Reason
from pilothouse.cli.serve import pilothouse

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_reference_tables_are_current():
    stale = [page.name for page in reference.PAGES if page.read_text() != reference.current(page)]
    assert stale == [], "Run `make format`."


def test_every_reason_for_a_refusal_is_listed():
    listed = (ROOT / "docs/wire.md").read_text().partition("## Refusals")[2].partition("\n## ")[0]
    assert [reason for reason in Reason if f"`{reason}`" not in listed] == []


def test_every_command_and_key_is_described():
    page = (ROOT / "docs/commands.md").read_text()
    names = pilothouse.list_commands(click.Context(pilothouse))
    assert [name for name in names if f"### pilothouse {name}\n" not in page] == []
    assert not re.search(r"\| +\|$", (ROOT / "docs/configuration.md").read_text(), re.MULTILINE)


def test_every_message_that_troubleshooting_quotes_is_one_that_we_give():
    page = (ROOT / "docs/troubleshooting.md").read_text()
    quoted = re.findall(r'^\| "(.*?)" \|', page, re.MULTILINE)
    texts = "\n".join(
        node.value
        for source in ROOT.glob("src/**/*.py")
        for node in ast.walk(ast.parse(source.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    )
    assert quoted
    assert [words for words in quoted if words not in texts] == []
