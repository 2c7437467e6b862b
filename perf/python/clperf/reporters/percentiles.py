"""Every trial's time by the host clock: as percentiles, and as size,ns rows."""

from pathlib import Path

from clperf.model.results import Clock, ResultFile, marked
from clperf.model.units import duration
from clperf.reporters import terminal
from clperf.system import files

PERCENTS = {
    "min": 0,
    "p25": 25,
    "p50": 50,
    "p75": 75,
    "p90": 90,
    "p99": 99,
    "p99.9": 99.9,
    "max": 100,
}


def show(run: ResultFile) -> None:
    import numpy as np

    rows = [
        [
            result.case + marked(result.verified),
            *map(duration, np.percentile(samples, list(PERCENTS.values()))),
            str(len(samples)),
        ]
        for result in run.results
        if (samples := result.samples(Clock.HOST))
    ]
    if rows:
        terminal.table(["case", *(f">{name}" for name in PERCENTS), ">count"], rows)


def write_samples(run: ResultFile, path: Path) -> None:
    """Each variant, type and set of parameters gets a file of its own."""
    series: dict[str, list[tuple[int, float]]] = {}
    for result in run.results:
        if result.ok:
            name = files.slug(f"{result.variant} {result.title}").strip("-")
            series.setdefault(name, []).extend(result.sized_trials())
    for name, trials in series.items():
        rows = "".join(f"{size},{time:.0f}\n" for size, time in trials)
        own = files.named_for(path, name) if len(series) > 1 else path
        files.write_atomically(own, "size,ns\n" + rows)
