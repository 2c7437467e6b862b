"""The benchmark's headline rows as bars, with the peer's speed at 1."""

from pathlib import Path

from matplotlib.figure import Figure

from clperf.model.sizes import show_size
from clperf.model.units import duration
from clperf.reporters import figures
from clperf.studies.speed_floors import StandingsFile


def write(report: StandingsFile, path: Path) -> None:
    rows = [row for row in report.standings if row.headline] or report.standings
    figure = Figure(figsize=(8, 1.2 + 0.38 * len(rows)), layout="constrained")
    axes = figure.subplots()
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
    axes.set_title(figures.plain(report.device.name), loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    figures.save(figure, path)
