"""Fits time = latency + bytes / bandwidth to host-clock times, with 95% intervals. It measures a
workload with randomize-size=true, or reads size,ns rows (.csv) or result files (.json)."""

import argparse
from dataclasses import dataclass
from pathlib import Path

from clperf.commands import options, values
from clperf.model.errors import Exit
from clperf.model.results import ResultFile
from clperf.reporters import fit_table, percentiles
from clperf.reporters.results import show_remarks
from clperf.studies import fitting, sample_files, sized_trials
from clperf.studies.fitting import Fit
from clperf.system import documents, extras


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


def main(args: argparse.Namespace) -> Exit:
    extras.require("scipy", "studies")

    def with_suffix(*suffixes: str) -> list[str]:
        return [word for word in args.sources if Path(word).suffix.lower() in suffixes]

    stored = with_suffix(".csv", ".json")
    args.workloads = [word for word in args.sources or ["reduce"] if word not in stored]
    runs = [documents.load(ResultFile, Path(word)) for word in with_suffix(".json")]
    series = {w: (sample_files.load(Path(w)), args.element_bytes) for w in with_suffix(".csv")}
    for run in sized_trials.measure(options.request(args), args.trials) if args.workloads else []:
        percentiles.show(run)
        show_remarks(run)
        runs.append(run)
    series |= sized_trials.series_of(runs)
    fits = [fitting.fit(name, *data) for name, data in series.items()]
    if args.json:
        documents.save(FitFile(fits), args.json, keep_null=True)
    if fits:
        fit_table.show(fits)
    if args.plot and fits:
        from clperf.reporters import fit_plot

        fit_plot.write([(fit, series[fit.name][0]) for fit in fits], args.plot)
    return Exit.worst([r.exit_code for run in runs for r in run.results] if runs else [Exit.FINE])
