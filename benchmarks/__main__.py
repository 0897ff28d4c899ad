"""Measure speed and memory on a scratch Codex home, and print the figures as Markdown."""

import argparse
import asyncio
import compileall
import sys
import tempfile
from pathlib import Path

import pilothouse
from benchmarks import (
    branching,
    catalog,
    chats,
    commands,
    control,
    fleet,
    footprint,
    home,
    hook,
    live,
    page,
    tools,
    transcripts,
)
from benchmarks.figures import HEADING
from benchmarks.rig import open_rig
from pilothouse.demo.model import ScriptedModel

# An area is an async generator that takes a `Rig` and yields each `Figure`.
AREAS = {
    "catalog": catalog.measure,
    "transcripts": transcripts.measure,
    "commands": commands.measure,
    "tools": tools.measure,
    "footprint": footprint.measure,
    "page": page.measure,
    "fleet": fleet.measure,
    "chats": chats.measure,
    "live": live.measure,
    "hook": hook.measure,
    # These come last, since they add many threads to the home.
    "control": control.measure,
    "branching": branching.measure,
}
LONGEST_AREA_SECONDS = 600


def main() -> None:
    options = parse_options()
    # An install compiles the package. A checkout may never have been.
    compileall.compile_dir(Path(pilothouse.__file__).parent, quiet=1)
    print(HEADING, flush=True)
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch, ScriptedModel() as model:
        progress(f"Writing {options.threads:,} threads, and waiting for Codex to index them")
        corpus = home.build(Path(scratch), model.url, options.threads)
        for area in (name for name in AREAS if name in (options.area or AREAS)):
            progress(f"Measuring {area}")
            asyncio.run(run_area(area, corpus, Path(scratch) / area))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--threads", type=int, default=10_000, help="10,000 by default")
    parser.add_argument("--area", action="append", choices=AREAS, help="only this; may be repeated")
    options = parser.parse_args()
    if options.threads < home.FEWEST_THREADS:
        parser.error(f"--threads must be at least {home.FEWEST_THREADS}")
    return options


async def run_area(area: str, corpus: home.Corpus, state: Path) -> None:
    async with asyncio.timeout(LONGEST_AREA_SECONDS), open_rig(corpus, state) as rig:
        async for figure in AREAS[area](rig):
            print(figure.row(), flush=True)  # At once, so that a later failure loses nothing.


def progress(text: str) -> None:
    print(f"{text} ...", file=sys.stderr)


if __name__ == "__main__":
    main()
