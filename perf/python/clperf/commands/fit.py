"""Fits time = latency + bytes / bandwidth to host-clock times, with 95% intervals. It measures a
workload with randomize-size=true, or reads size,ns rows (.csv) or result files (.json)."""

import argparse
from dataclasses import dataclass
from pathlib import Path

from clperf.commands import options, values
from clperf.measure import sweep
from clperf.measure.selection import require_some, select
from clperf.model.errors import Exit, UsageError
from clperf.model.results import ResultFile
from clperf.project import project_paths
from clperf.reporters import percentiles, terminal
from clperf.reporters.results import show_remarks
from clperf.reporters.terminal import duration, significant
from clperf.studies import fitting, sample_files
from clperf.studies.fitting import Fit
from clperf.system import documents

Trials = list[tuple[int, float]]


@dataclass(frozen=True)
class FitFile:
    fits: list[Fit]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="*", metavar="WORKLOAD|FILE", help="default: reduce")
    options.add_build(parser)
    options.add_selection(parser)
    options.add_measuring(parser, threads=0)
    options.add_trials(parser, 1000)
    options.add_plot(parser, "plot the trials and the lines")
    parser.add_argument(
        "--element-bytes",
        type=values.whole_number(1),
        default=4,
        metavar="N",
        help="what a run moves for each element, for .csv files; default: %(default)s",
    )


def _measure(args: argparse.Namespace, runs: list[ResultFile]) -> None:
    build = project_paths.open_build(args)
    workloads = build.workloads(args.workloads)
    for workload in (w for w in workloads if "randomize-size" not in w.parameters):
        raise UsageError(
            f"{workload.name} has no randomize-size; sweep it with `run --sizes --json FILE`, "
            "and fit that file"
        )
    args.set.append("randomize-size=true")
    wanted, devices = options.selection(args, workloads), build.devices(args.device)
    for device in devices:
        cases = require_some([case for w in workloads for case in select(w, device, wanted)])
        sweep.run_cases(args, build, device, devices, cases, runs)
        percentiles.show(runs[-1])
        show_remarks(runs[-1])


def _series(runs: list[ResultFile]) -> dict[str, tuple[Trials, float]]:
    series: dict[str, tuple[Trials, float]] = {}
    for run in runs:
        for result in (result for result in run.results if result.ok):
            name = f"{result.variant} {result.title}".replace(" randomize-size=true", "")
            name += f" on {run.label or run.device.key}" if len(runs) > 1 else ""
            trials = percentiles.trials_of(result)
            # A result's bytes are those of its fastest trial.
            size, _ = min(trials, key=lambda trial: trial[1])
            if not result.bytes:
                raise UsageError(f"{result.case} does not say how many bytes it moves")
            series.setdefault(name, ([], result.bytes / size))[0].extend(trials)
    return series


def _show(fits: list[Fit]) -> None:
    rows = [
        [
            fit.name,
            duration(fit.latency_ns),
            " - ".join(map(duration, fit.latency_interval)),
            significant(fit.gb_per_s) if fit.gb_per_s else "no growth",
            " - ".join(map(significant, fit.gb_per_s_interval or [])),
            str(fit.trials),
        ]
        for fit in fits
    ]
    interval = ">95% interval"
    terminal.table(["series", ">latency", interval, ">GB/s", interval, ">trials"], rows)


def main(args: argparse.Namespace) -> Exit:
    def with_suffix(*suffixes: str) -> list[str]:
        return [word for word in args.sources if Path(word).suffix.lower() in suffixes]

    stored = with_suffix(".csv", ".json")
    args.workloads = [word for word in args.sources or ["reduce"] if word not in stored]
    runs = [documents.load(ResultFile, Path(word)) for word in with_suffix(".json")]
    series = {w: (sample_files.load(Path(w)), args.element_bytes) for w in with_suffix(".csv")}
    if args.workloads:
        _measure(args, runs)
    series |= _series(runs)
    fits = [fitting.fit(name, *data) for name, data in series.items()]
    if fits:
        _show(fits)
    if args.json:
        documents.save(FitFile(fits), args.json, keep_null=True)
    if args.plot and fits:
        from clperf.reporters import fit_plot

        fit_plot.write([(fit, series[fit.name][0]) for fit in fits], args.plot)
    return sweep.exit_code(runs) if runs else Exit.FINE
