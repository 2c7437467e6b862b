"""Gathers trials of many sizes, to fit a line to."""

from clperf.measure.request import Request
from clperf.measure.sweep import Sweep
from clperf.model.errors import UsageError
from clperf.model.results import ResultFile

Trials = list[tuple[int, float]]


def measure(request: Request, trials: int) -> list[ResultFile]:
    build = request.paths.open_build()
    for workload in build.workloads(request.paths.workloads):
        if "randomize-size" not in workload.parameters:
            raise UsageError(
                f"{workload.name} has no randomize-size; sweep it with `run --sizes --json FILE`, "
                "and fit that file"
            )
    sweep = Sweep(request.narrowed({"randomize-size": ["true"]}), build, trials)
    sweep.measure_request()
    return sweep.runs


def series_of(runs: list[ResultFile]) -> dict[str, tuple[Trials, float]]:
    series: dict[str, tuple[Trials, float]] = {}
    for run in runs:
        for result in (result for result in run.results if result.ok):
            name = f"{result.variant} {result.title}".replace(" randomize-size=true", "")
            name += f" on {run.label or run.device.key}" if len(runs) > 1 else ""
            trials = result.sized_trials()
            # A result's bytes are those of its fastest trial.
            size, _ = min(trials, key=lambda trial: trial[1])
            if not result.bytes:
                raise UsageError(f"{result.case} does not say how many bytes it moves")
            series.setdefault(name, ([], result.bytes / size))[0].extend(trials)
    return series
