"""Recall at 5 by words alone and by meaning, for queries that share no word with their session.

`python -m benchmarks.meaning` writes the sessions of meaning.txt into a scratch home, and asks a
real gateway. It downloads the default model, unless `--model` names a folder.
"""

import argparse
import asyncio
import os
import re
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from pilothouse import Client, Row
from pilothouse.demo.home import Exchange, ScratchHome
from pilothouse.demo.model import ScriptedModel
from pilothouse.demo.work import Command
from pilothouse.search.meaning.vectors import FILE_NAME
from tests.kit.codex import CODEX
from tests.kit.gateway import Gateway, eventually


def read_sections() -> dict[str, list[list[str]]]:
    sections, name = defaultdict(list), ""
    for line in Path(__file__).with_suffix(".txt").read_text().splitlines():
        if line.startswith("["):
            name = line.strip("[]")
        elif line and not line.startswith("#"):
            sections[name].append(line.split(" | "))
    return sections


def shared_words(query: str, texts: list[str]) -> set[str]:
    """The last word of a query also matches any that begins with it."""
    asked, said = (re.findall(r"[^\W_]+", each.casefold()) for each in (query, " ".join(texts)))
    return {word for word in said if word in asked or word.startswith(asked[-1])}


def store(home: ScratchHome, sections: dict[str, list[list[str]]], part: str) -> dict[str, str]:
    """Write every session, and give the thread that each query of one part should find."""
    targets, at = {}, time.time()
    for name in ("tuning", "reported", "distracting"):
        for prompt, command, reply, *queries in sections[name]:
            exchange = Exchange(prompt, reply, work=[Command(command)])
            thread = home.store([exchange], cwd=home.path.parent, at=(at := at - 3600))
            for query in queries:
                if shared := shared_words(query, [prompt, command, reply]):
                    raise SystemExit(f"{query!r} shares {shared} with its session.")
                if name == part:
                    targets[query] = thread.id
    return targets


async def search(client: Client, query: str) -> list[Row]:
    async def complete() -> list[list[Row]]:
        (host,) = await client.search_threads(query)
        assert not host.error, host.error
        return [] if host.indexing or host.notice else [host.sessions]

    return (await eventually(complete, 300))[0]


async def measure(client: Client, label: str, targets: dict[str, str], others: list[str]) -> None:
    await search(client, others[0])
    ranks, seconds = [], []
    for query, thread_id in targets.items():
        start = time.perf_counter()
        found = [row.thread_id for row in await search(client, query)]
        seconds.append(time.perf_counter() - start)
        ranks += [found.index(thread_id)] if thread_id in found else []
    first, five = (sum(rank < k for rank in ranks) for k in (1, 5))
    noise = sum([len(await search(client, query)) for query in others]) / len(others)
    print(
        f"| {label} | {five / len(targets):.2f} ({five} of {len(targets)}) "
        f"| {first / len(targets):.2f} | {noise:.1f} | {statistics.median(seconds) * 1000:.0f} ms |"
    )


async def main(folder: Path, model: str | None, part: str) -> None:
    sections = read_sections()
    others = [query for (query,) in sections[f"{part}, unanswerable"]]
    with ScriptedModel() as scripted:
        home = ScratchHome(folder / "codex-home", scripted.url)
        targets = store(home, sections, part)
        gateway = Gateway(folder / "state", home.path, CODEX)
        try:
            client = await gateway.start()
            print("| Search | Recall at 5 | At 1 | Results where none fits | Median time |")
            print("|---|---|---|---|---|")
            await measure(client, "Words alone", targets, others)
            choice = ("--model", model) if model else ("--yes",)
            turned_on = await gateway.cli("meaning", "on", *choice, **{**os.environ, **gateway.env})
            if turned_on.status:
                raise SystemExit(turned_on.err)
            await eventually(lambda: any(gateway.state.glob(f"search/*/{FILE_NAME}")), 60)
            await measure(client, "With meaning", targets, others)
        finally:
            await gateway.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", metavar="FOLDER", help="another model's files")
    parser.add_argument("--tuning", action="store_true", help="use the queries that are for tuning")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch), options.model, "tuning" if options.tuning else "reported"))
