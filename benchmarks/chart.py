"""The main figures as a chart: one panel for each, over the size of the home."""

from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from benchmarks import branching, catalog, commands, footprint
from benchmarks.figures import Figure
from interop.installation import VERSION

Results = dict[int, list[Figure]]

PANELS = {
    footprint.START: "Start to first page (s)",
    catalog.LIST: "A list (times Codex's)",
    catalog.SEARCH: "A search (times Codex's list)",
    "A transcript page, paginated": "A transcript page (times Codex's)",
    branching.MESSAGES: "A messages branch (times the bare calls)",
    commands.LIST: "The CLI's list (times a bare Python)",
    footprint.MEMORY: "Own memory (MiB)",
    footprint.IDLE: "Idle processor (% of a core)",
}
_STYLE = {"font.size": 9, "axes.titlesize": 9, "svg.fonttype": "none", "svg.hashsalt": "pilothouse"}
_PLAIN = FuncFormatter(lambda value, _: f"{value:,g}")


def draw(path: Path, ours: Results, theirs: Results) -> None:
    with mpl.rc_context(_STYLE):
        canvas = Canvas(figsize=(11, 5), layout="constrained")
        for panel, (name, title) in zip(canvas.subplots(2, 4).flat, PANELS.items(), strict=True):
            panel.set(title=title, xscale="log", yscale="log")
            _line(panel, name, ours, label="Pilothouse", color="#0b62c4", marker="o")
            _line(panel, name, theirs, label=f"OpenClaw {VERSION}", color="#c2560c", marker="s")
            for goal in {f.goal for figures in ours.values() for f in figures if f.name == name}:
                if goal:
                    panel.axhline(goal, label="Goal at 10,000", color="grey", linestyle="--")
            _dress(panel, list(ours))
        canvas.legend(*panel.get_legend_handles_labels(), loc="outside upper center", ncols=3)
        canvas.supxlabel("Threads in the home. Both scales are logarithmic, and lower is better.")
        canvas.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def _line(panel, name: str, results: Results, **style) -> None:
    points = {size: f.value for size, figures in results.items() for f in figures if f.name == name}
    if points:
        panel.plot(list(points), list(points.values()), **style)


def _dress(panel, sizes: list[int]) -> None:
    panel.set_xticks(sizes)
    panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    for axis in (panel.xaxis, panel.yaxis):
        axis.set_major_formatter(_PLAIN)
        axis.set_minor_formatter(NullFormatter())
    panel.margins(0.12)
    panel.spines[["top", "right"]].set_visible(False)
