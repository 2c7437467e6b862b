"""Bandwidth by memory layout: a panel for each access, with bars, or lines over several sizes."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from clperf.model.results import Result, ResultFile
from clperf.reporters import figures
from clperf.reporters.layouts import access_of, layout_of, relative_error
from clperf.system.console import say

MOST_LAYOUTS = 200


def _errors(results: list[Result], wanted: bool) -> list[float] | None:
    return [r.bytes_per_ns * relative_error(r) for r in results] if wanted else None


def _bars(
    axes: Axes, results: list[Result], rows: list[str], types: list[str], errors: bool
) -> None:
    height = 0.8 / len(types)
    for number, name in enumerate(types):
        own = [r for r in results if r.type == name and layout_of(r) in rows]
        places = [rows.index(layout_of(r)) - 0.4 + (number + 0.5) * height for r in own]
        axes.barh(
            places,
            [r.bytes_per_ns for r in own],
            height,
            xerr=_errors(own, errors),
            error_kw={"linewidth": 0.8},
            color=figures.COLOURS[number],
            label=name,
        )
    axes.set_yticks(range(len(rows)), rows)
    axes.set(xlabel="GB/s", ylim=(len(rows) - 0.5, -0.5), xlim=0)
    axes.grid(axis="x", alpha=0.3)


def _lines(axes: Axes, results: list[Result], names: list[str], errors: bool) -> None:
    for number, name in enumerate(names):
        own = sorted(
            (r for r in results if f"{r.type} {layout_of(r)}" == name), key=lambda r: r.size
        )
        colours = figures.COLOURS
        axes.errorbar(
            [r.size * (8 if r.type == "double" else 4) for r in own],
            [r.bytes_per_ns for r in own],
            _errors(own, errors),
            color=colours[number % len(colours)],
            marker=figures.MARKERS[number // len(colours) % len(figures.MARKERS)],
            markersize=4,
            label=name,
        )
    axes.set_xscale("log", base=2)
    axes.set(xlabel="bytes in a buffer", ylabel="GB/s")
    axes.grid(alpha=0.3)


def write(run: ResultFile, path: Path, markers: list[float], *, with_errors: bool) -> None:
    results = [result for result in run.results if result.ok]
    if not results:
        say(f"note: {path} was not written, since no case has a time")
        return
    accesses, types = ([*dict.fromkeys(map(key, results))] for key in (access_of, lambda r: r.type))
    swept = len({(r.type, r.size) for r in results}) > len(types)
    every = dict.fromkeys(f"{r.type} {layout_of(r)}" if swept else layout_of(r) for r in results)
    names = list(every)[:MOST_LAYOUTS]
    if len(every) > len(names):
        say(f"note: {path} shows the first {len(names)} of {len(every)} layouts")
    size = 4 + 3.5 * len(accesses), max(4, 1.4 + 0.24 * len(names))
    figure = Figure(figsize=size, layout="constrained")
    figure.suptitle(figures.plain(run.device.name))
    panels = figure.subplots(1, len(accesses), sharex=True, sharey=True, squeeze=False)[0]
    for access, axes in zip(accesses, panels, strict=True):
        own = [result for result in results if access_of(result) == access]
        for marker in markers:
            line = axes.axhline if swept else axes.axvline
            line(marker, color="black", linestyle="--", linewidth=1, label=f"{marker:g} GB/s")
        if swept:
            _lines(axes, own, names, with_errors)
        else:
            _bars(axes, own, names, types, with_errors)
        axes.set_title(access, loc="left")
    for axes in panels[:1] if not swept else []:
        axes.set_xlim(0, 1.1 * max([*markers, *(r.bytes_per_ns for r in results)]))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    figures.save(figure, path)
