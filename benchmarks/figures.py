"""Timing, and the table of results."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from statistics import median

HEADING = "| Measure | Measured | Goal | Result | Detail |\n| --- | --- | --- | --- | --- |"
LONGEST_AREA_SECONDS = 1800

Work = Callable[[], Awaitable[object]]


@dataclass(frozen=True)
class Figure:
    """`goal` is the most that `value` may be. A figure with none is only reported."""

    name: str
    value: float
    unit: str
    goal: float | None = None
    detail: str = ""

    def row(self) -> str:
        goal = verdict = ""
        if self.goal is not None:
            goal = f"{self.goal:g} {self.unit}"
            verdict = "met" if self.value <= self.goal else "**missed**"
        return (
            f"| {self.name} | {self.value:.2f} {self.unit} | {goal} | {verdict} | {self.detail} |"
        )


async def seconds(work: Work) -> float:
    began = time.perf_counter()
    await work()
    return time.perf_counter() - began


async def compare(
    name: str,
    ours: Work,
    baseline: Work,
    *,
    samples: int,
    goal: float | None = None,
    before_each: Work | None = None,
) -> Figure:
    """Give the ratio of two medians."""
    timings = await in_turns(ours, baseline, samples=samples, before_each=before_each)
    return ratio(name, *timings, goal=goal)


async def in_turns(
    *sides: Work, samples: int, before_each: Work | None = None
) -> list[list[float]]:
    """Give each side's seconds. They take turns, so that noise falls on all."""
    timings: dict[Work, list[float]] = {side: [] for side in sides}
    for _ in range(1 + samples):
        for work, taken in timings.items():
            if before_each:
                await before_each()
            taken.append(await seconds(work))
    # The first round pays for what a process does only once.
    return [taken[1:] for taken in timings.values()]


def ratio(
    name: str, ours: Sequence[float], baseline: Sequence[float], *, goal: float | None = None
) -> Figure:
    """Compare the medians of two series of seconds."""
    our_ms, baseline_ms = 1000 * median(ours), 1000 * median(baseline)
    detail = f"{our_ms:.1f} ms against {baseline_ms:.1f} ms, {len(ours)} samples"
    return Figure(name, our_ms / baseline_ms, "times", goal, detail)


def share(
    name: str, ours: float, baseline: float, unit: str, *, goal: float | None = None
) -> Figure:
    """Compare two single readings."""
    detail = f"{ours:.1f} {unit} against {baseline:.1f} {unit}"
    return Figure(name, ours / baseline, "times", goal, detail)


def begin_table(title: str) -> None:
    print(f"\n### {title}\n\n{HEADING}", flush=True)


async def report(figures: AsyncIterator[Figure]) -> list[Figure]:
    reported = []
    async with asyncio.timeout(LONGEST_AREA_SECONDS):
        async for figure in figures:
            print(figure.row(), flush=True)  # At once, so that a later failure loses nothing.
            reported.append(figure)
    return reported


def progress(text: str) -> None:
    print(f"{text} ...", file=sys.stderr)
