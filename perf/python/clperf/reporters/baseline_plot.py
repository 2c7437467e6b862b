"""One test's cases against their baselines, for the dashboard."""

from pathlib import Path

from matplotlib.figure import Figure

from clperf.model.cases import Case
from clperf.model.verdicts import Finding, Verdict
from clperf.reporters import figures


def write(verdicts: list[Verdict], path: Path) -> None:
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    axes = figure.subplots()
    sweeps: dict[str, list[tuple[int, Verdict]]] = {}
    for verdict in verdicts:
        case = Case.parse(verdict.case)
        sweeps.setdefault(" ".join([case.type, *case.settings]), []).append((case.size, verdict))
    for number, (name, points) in enumerate(sweeps.items()):
        colour = figures.COLOURS[number % len(figures.COLOURS)]
        points.sort(key=lambda point: point[0])
        now = [(size, v.time_ns / 1e6) for size, v in points if v.time_ns]
        before = [(size, v.baseline_ns / 1e6) for size, v in points if v.baseline_ns]
        for line, style, label in ((now, "o-", name), (before, "x--", f"{name}, baseline")):
            if line:
                axes.plot(*zip(*line, strict=True), style, color=colour, label=figures.plain(label))
        for size, v in points:
            if v.time_ns and v.ratio and v.verdict is not Finding.PASS:
                place, text = (size, v.time_ns / 1e6), f"{v.verdict} {v.ratio:.2f}x"
                axes.annotate(text, place, (0, 7), textcoords="offset points", ha="center")
    if axes.lines:
        axes.set_xscale("log", base=2)
        axes.set(yscale="log", xlabel="elements", ylabel="time (ms)")
        axes.margins(0.15)
        axes.grid(alpha=0.3)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    else:
        axes.set_axis_off()
    untimed = "\n".join(
        f"{v.verdict}, so no time: {v.case}" for v in verdicts if not (v.time_ns or v.values)
    )
    axes.text(0.02, 0.97, figures.plain(untimed), transform=axes.transAxes, va="top", color="#B00")
    axes.set_title(figures.plain("/".join(verdicts[0].case.split("/")[:2])), loc="left")
    figures.save(figure, path)
