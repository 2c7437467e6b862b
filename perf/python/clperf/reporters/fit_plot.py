"""Trials of many sizes, with their fitted lines."""

import itertools
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from clperf.model.units import duration, significant
from clperf.reporters import figures
from clperf.studies.fitting import Fit


def write(series: list[tuple[Fit, list[tuple[int, float]]]], path: Path) -> None:
    figure = Figure(figsize=(9, 5.5), layout="constrained")
    axes, top = figure.subplots(), 0.0
    for (fit, trials), colour in zip(series, itertools.cycle(figures.COLOURS), strict=False):
        sizes, times = np.array(trials, dtype=float).T
        ends = np.array([0, sizes.max()])
        rate = f" + bytes / {significant(fit.gb_per_s)} GB/s" if fit.gb_per_s else ""
        label = figures.plain(f"{fit.name}: {duration(fit.latency_ns)}{rate}")
        axes.scatter(sizes, times / 1e3, s=6, color=colour, alpha=0.35, linewidths=0)
        axes.plot(ends, fit.time_ns(ends) / 1e3, color=colour, label=label)
        top = max(top, 1.5 * fit.time_ns(ends[1]) / 1e3)
    axes.set(xlabel="elements", ylabel="time by the host clock (us)", ylim=(0, top), xlim=0)
    axes.set_title("Each dot is a trial; the slowest may lie above the plot", loc="left")
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left")
    figures.save(figure, path)
