"""The benchmark's headline rows as bars and its sweeps as lines, with the peer's speed at 1."""

from itertools import cycle
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from clperf.model.sizes import show_size
from clperf.model.units import duration
from clperf.reporters import figures
from clperf.studies.speed_floors import Standing, StandingsFile

SWEEPS_INCHES = 3.2


def _draw_bars(axes: Axes, rows: list[Standing]) -> None:
    labels = [f"{row.work} {show_size(row.size)}, against {row.peer}" for row in rows]
    bars = axes.barh(labels, [row.share for row in rows], height=0.6, color=figures.COLOURS[0])
    axes.bar_label(bars, [f"{row.share:.2f}x" for row in rows], padding=4)
    times = [duration(row.time_ns) for row in rows]
    axes.bar_label(bars, times, label_type="center", color="white")
    # In pieces, so that the line does not run through the labels beside the bars.
    for position in range(len(rows)):
        axes.vlines(1, position - 0.5, position - 0.3, color="black", linewidth=1)
        axes.vlines(1, position + 0.3, position + 0.5, color="black", linewidth=1)
    axes.invert_yaxis()
    axes.set_xlim(0, 1.15 * max(1, *(row.share for row in rows)))
    axes.set_xlabel("speed of clperf's OpenCL kernel over the peer's (higher is better)")


def _draw_sweeps(axes: Axes, sweeps: dict[str, list[Standing]]) -> None:
    for (work, rows), colour, marker in zip(
        sweeps.items(), cycle(figures.COLOURS), cycle(figures.MARKERS)
    ):
        sizes, shares = [row.size for row in rows], [row.share for row in rows]
        axes.plot(sizes, shares, label=work, color=colour, marker=marker, markersize=3.5)
    axes.axhline(1, color="black", linewidth=1)
    axes.set_xscale("log", base=2)
    axes.set_yscale("log")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.set_xlabel("elements")
    axes.set_ylabel("speed over the peer's")
    axes.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))


def write(report: StandingsFile, path: Path) -> None:
    rows = [row for row in report.at_fixed_sizes() if row.headline] or report.standings
    sweeps = {work: sizes for work, sizes in report.sweeps().items() if sizes[0].headline}
    inches = [1.2 + 0.38 * len(rows), *([SWEEPS_INCHES] if sweeps else [])]
    figure = Figure(figsize=(8, sum(inches)), layout="constrained")
    parts = figure.add_gridspec(len(inches), height_ratios=inches)
    panels = [figure.add_subfigure(parts[i]).subplots() for i in range(len(inches))]
    _draw_bars(panels[0], rows)
    panels[0].set_title(figures.plain(report.device.name), loc="left")
    if sweeps:
        _draw_sweeps(panels[1], sweeps)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    figures.save(figure, path)
