"""Time and rate against size, log-log, or as bars for one size.

There is a row for each workload, type and set of parameters.
"""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from clperf.model.results import Result, ResultFile
from clperf.model.sizes import show_size
from clperf.model.units import significant
from clperf.reporters import figures
from clperf.system.console import say

# More rows than this make an image too tall to open.
MOST_ROWS = 40


def _draw(
    time: Axes, rate: Axes, results: list[Result], variants: list[str], copy: float | None
) -> None:
    in_bytes = all(result.bytes for result in results)
    for number, variant in enumerate(variants):
        own = sorted((r for r in results if r.variant == variant), key=lambda r: r.size)
        lines = {
            time: [r.best_ns / 1e6 for r in own],
            rate: [(r.bytes if in_bytes else r.items) / r.best_ns for r in own],
        }
        for axes, values in lines.items() if own else []:
            axes.plot(
                [r.size for r in own],
                values,
                color=figures.COLOURS[number % len(figures.COLOURS)],
                marker=figures.MARKERS[number % len(figures.MARKERS)],
                markersize=4,
                label=figures.plain(variant),
            )
    if copy and in_bytes:
        rate.axhline(copy / 1e9, color="grey", linestyle="--", label="copy bandwidth")
    for axes, label in ((time, "time (ms)"), (rate, "GB/s" if in_bytes else "G items/s")):
        axes.set_xscale("log", base=2)
        axes.set_yscale("log")
        axes.set(xlabel="elements", ylabel=label)
        axes.grid(alpha=0.3)
    rate.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _draw_bars(time: Axes, rate: Axes, results: list[Result], variants: list[str]) -> None:
    """For a single size."""
    in_bytes = all(result.bytes for result in results)
    names = [figures.plain(result.variant) for result in results]
    colours = [figures.COLOURS[variants.index(r.variant) % len(figures.COLOURS)] for r in results]
    for axes, label, values in (
        (time, "time (ms)", [r.best_ns / 1e6 for r in results]),
        (
            rate,
            "GB/s" if in_bytes else "G items/s",
            [(r.bytes if in_bytes else r.items) / r.best_ns for r in results],
        ),
    ):
        axes.bar_label(axes.barh(names, values, color=colours), fmt=significant, padding=3)
        axes.set_xlabel(f"{label}, {show_size(results[0].size)} elements")
        axes.margins(x=0.15)
        axes.invert_yaxis()


def write(run: ResultFile, path: Path) -> None:
    rows: dict[str, list[Result]] = {}
    for result in run.results:
        if result.ok:
            rows.setdefault(result.title, []).append(result)
    if not rows:
        say(f"note: {path} was not written, since no case has a time")
        return
    if len(rows) > MOST_ROWS:
        say(f"note: {path} shows the first {MOST_ROWS} of {len(rows)} sweeps")
    shown = list(rows.items())[:MOST_ROWS]
    figure = Figure(figsize=(11, 0.4 + 3.6 * len(shown)), layout="constrained")
    on_device = any(result.device_samples_ns for result in run.results)
    clock = "device time where there is one" if on_device else "the host's clock"
    figure.suptitle(figures.plain(f"{run.device.name}, by {clock}"))
    variants = list(dict.fromkeys(result.variant for result in run.results))
    grid = figure.subplots(len(shown), 2, squeeze=False)
    for (title, results), (time, rate) in zip(shown, grid, strict=True):
        time.set_title(figures.plain(title), loc="left")
        if len({result.size for result in results}) == 1:
            _draw_bars(time, rate, results, variants)
        else:
            _draw(time, rate, results, variants, run.copy_bytes_per_second)
    figures.save(figure, path)
