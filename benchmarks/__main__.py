"""Measure speed and memory on scratch Codex homes, and print the figures as Markdown."""

import argparse
import asyncio
import compileall
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path

import pilothouse
from benchmarks import (
    branching,
    catalog,
    chats,
    commands,
    control,
    diffs,
    fleet,
    footprint,
    full_branches,
    growth,
    home,
    hook,
    live,
    moves,
    openclaw,
    overview,
    page,
    release,
    scale,
    snapshots,
    soak,
    tools,
    transcripts,
)
from benchmarks.figures import begin_table, progress, report
from benchmarks.rig import open_rig
from benchmarks.search import areas as search
from benchmarks.search.corpus import THREADS
from pilothouse.demo.model import ScriptedModel

SIZES = (1_000, 10_000, 100_000)
USUAL_SIZE = 10_000

# An area is an async generator that takes a `Rig` and yields each `Figure`.
AREAS = {
    "catalog": catalog.measure,
    "transcripts": transcripts.measure,
    "commands": commands.measure,
    "footprint": footprint.measure,
    "release": release.measure,
    "tools": tools.measure,
    "page": page.measure,
    "fleet": fleet.measure,
    "live": live.measure,
    "hook": hook.measure,
    "full-branches": full_branches.measure,
    "overview": overview.measure,
    "snapshots": snapshots.measure,
    "diffs": diffs.measure,
    "scale": scale.measure,
    "soak": soak.measure,
    "moves": moves.measure,
    # These come last, since they add many threads to the home.
    "branching": branching.measure,
    "chats": chats.measure,
    "control": control.measure,
}
AT_EVERY_SIZE = ("catalog", "transcripts", "commands", "footprint", "branching")
ONLY_WHEN_NAMED = {"soak", "moves"}


def main() -> None:
    options = parse_options()
    # An install compiles the package. A checkout may never have been.
    compileall.compile_dir(Path(pilothouse.__file__).parent, quiet=1)
    if options.searches:
        search.run(options.area, options.threads, options.format or search.FORMATS, options.keep)
        return
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        scratch = Path(folder)
        rival = openclaw.install(scratch) if options.openclaw else None
        with ScriptedModel() as model:
            ours, theirs = asyncio.run(run(options, scratch, model.url, rival))
    if options.chart:
        from benchmarks import chart

        chart.draw(options.chart, ours, theirs)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--threads", type=int, action="append", help="only this size of home; may be repeated")
    names = [*AREAS, "growth", *search.NAMES]
    add("--area", action="append", choices=names, help="only this; may be repeated")
    add("--format", action="append", choices=search.FORMATS, help="in a search area, only these")
    add("--openclaw", action="store_true", help="measure the real OpenClaw too (Linux only)")
    add("--chart", type=Path, metavar="FILE", help="draw the main figures, as SVG or PNG")
    add("--keep", type=Path, metavar="FOLDER", help="keep the homes there, for the next run")
    options = parser.parse_args()
    named = set(options.area or ())
    options.searches = not named.isdisjoint(search.NAMES)
    if options.searches and (named - set(search.NAMES) or options.openclaw or options.chart):
        parser.error("a search area cannot be run with other areas, --openclaw or --chart")
    if options.format and not options.searches:
        parser.error(f"--format needs --area {search.SEARCH} or --area {search.TENFOLD}")
    options.threads = sorted(set(options.threads or ([THREADS] if options.searches else SIZES)))
    if options.threads[0] < home.FEWEST_THREADS:
        parser.error(f"--threads must be at least {home.FEWEST_THREADS}")
    return options


async def run(options: argparse.Namespace, scratch: Path, model_url: str, rival):
    """Give our figures and OpenClaw's, each by the size of the home."""
    corpora, ours, theirs = {}, {}, {}
    for size in options.threads:
        progress(f"Writing {size:,} threads, and waiting for Codex to index them")
        folder = (options.keep or scratch).resolve() / str(size)
        corpora[size] = home.obtain(folder, model_url, size)
    if len(corpora) > 1 and "growth" in (options.area or ["growth"]):
        await measure_growth({size: corpora[size] for size in options.threads[-2:]}, scratch)
    for size, corpus in corpora.items():
        ours[size] = []
        if areas := areas_at(size, options):
            begin_table(f"{size:,} threads")
        for area in areas:
            progress(f"Measuring {area}")
            async with open_rig(corpus, scratch / f"{area}-{size}") as rig:
                ours[size] += await report(AREAS[area](rig))
        if rival and size <= openclaw.MOST_THREADS:
            begin_table(f"OpenClaw, {size:,} threads")
            folder = scratch / f"openclaw-{size}"
            theirs[size] = await report(openclaw.measure(rival, corpus, folder, model_url))
    return ours, theirs


def areas_at(size: int, options: argparse.Namespace) -> list[str]:
    takes_all = size == USUAL_SIZE or len(options.threads) == 1
    wanted = options.area or (AREAS.keys() - ONLY_WHEN_NAMED if takes_all else AT_EVERY_SIZE)
    return [name for name in AREAS if name in wanted]


async def measure_growth(corpora: dict[int, home.Corpus], scratch: Path) -> None:
    small, large = corpora
    begin_table(f"From {small:,} to {large:,} threads")
    async with AsyncExitStack() as stack:
        rigs = [
            await stack.enter_async_context(open_rig(corpus, scratch / f"growth-{size}"))
            for size, corpus in corpora.items()
        ]
        await report(growth.measure(*rigs, factor=large / small))


if __name__ == "__main__":
    main()
