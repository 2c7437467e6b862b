"""Measures workloads. Variants of a case take turns, trial by trial, so that they meet the same
noise. With --device all, JSON and plots go to one file for each device.

`run -- COMMAND [ARG...]` runs any OpenCL program once, and prints where its time went."""

import argparse
import time
from pathlib import Path

from clperf.commands import foreign_command, options, slurm_options, values
from clperf.gpu_model.sweep import EstimatedSweep
from clperf.measure import command_profile
from clperf.measure.request import Request
from clperf.measure.sweep import Sweep
from clperf.model.errors import Exit, UsageError
from clperf.model.results import ResultFile
from clperf.nightly import slurm, slurm_sweep
from clperf.reporters import percentiles, profiles
from clperf.reporters import results as result_reports
from clperf.store import cards
from clperf.system import documents, files
from clperf.system.console import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_cases(parser, threads=0)
    parser.add_argument("--csv", type=values.output_file, metavar="FILE", help="write a table")
    options.add_plot(parser, "plot time and rate")
    options.add_trials(parser)
    options.add_target(parser)
    add = parser.add_argument
    add("--percentiles", action="store_true", help="also print how the trials' times spread")
    add("--samples", type=values.output_file, metavar="FILE", help="write each trial as size,ns")
    options.add_history(parser, optional=True)
    slurm_options.add(parser)
    meaning = "for a COMMAND: write a timeline that ui.perfetto.dev opens"
    add("--trace", type=values.output_file, metavar="FILE", help=meaning)
    foreign_command.add(parser)


def _report(args: argparse.Namespace, runs: list[ResultFile]) -> None:
    def own_file(path: Path, run: ResultFile) -> Path:
        name = f"{run.device.site}-{run.label}" if args.slurm else run.label
        several = args.slurm or len(runs) > 1
        return files.named_for(path, name) if several else path

    for run in runs if args.json else []:
        documents.save(run, own_file(args.json, run))
    if args.csv:
        result_reports.write_csv(runs, args.csv)
    for run in runs:
        result_reports.show(run, with_site=args.slurm)
        if args.percentiles or any(result.sample_sizes for result in run.results):
            percentiles.show(run)
        if args.samples:
            percentiles.write_samples(run, own_file(args.samples, run))
        if args.plot:
            from clperf.reporters import sweep_plot

            sweep_plot.write(run, own_file(args.plot, run))


def _measure(sweep: Sweep, where: slurm.Placement | None) -> list[str]:
    """Returns a line for each workload or job that gave no results."""
    if where:
        lost = slurm_sweep.measure_everywhere(sweep, where)
        return [f"lost: {job.target}: {job.detail}" for job in lost]
    damaged = sweep.measure_request(with_copy=True)
    return [f"broken: {name}: {why}" for name, why in damaged.items()]


def _sweep(request: Request, trials: int | None) -> Sweep:
    sweep = Sweep(request, request.paths.open_build(), trials)
    target = cards.target_if_any(request.target or cards.NO_TARGET)
    if target is None or any(device.name == target.card.name for device in sweep.devices()):
        return sweep
    return EstimatedSweep(request, sweep.build, target=target)


def _profile(args: argparse.Namespace) -> Exit:
    foreign_command.refuse_other_options(args, "json", "trace")
    run = command_profile.profile_command(args.foreign_command, traced=bool(args.trace))
    if run.ledger.was_opened:
        if args.json:
            documents.save(run.profile, args.json)
        if args.trace:
            profiles.write_trace(run.ledger.spans(), args.trace)
        profiles.show(run.profile)
        if run.ledger.lost_spans:
            say(f"note: the trace ends after {command_profile.MOST_SPANS} calls and commands")
    run.require_success(args.foreign_command[0])
    return Exit.FINE


def main(args: argparse.Namespace) -> Exit:
    if args.foreign_command:
        return _profile(args)
    if args.trace:
        raise UsageError("--trace is for a program: run --trace FILE -- COMMAND [ARG...]")
    request, where = options.request(args), slurm_options.placement(args)
    sweep = _sweep(request, args.trials)
    # A cluster's results are of little use unless they are brought together.
    with request.paths.history_if(args.save or args.slurm) as store:
        try:
            problems = _measure(sweep, where)
        finally:
            # After an interruption too, so that finished cases are kept.
            try:
                for run in sweep.finished_runs:
                    if store:
                        store.add_results(run, run.time or time.time())
            finally:
                if sweep.finished_runs:
                    _report(args, sweep.finished_runs)
    for line in problems:
        say(line)
    return Exit.worst([Exit.BROKEN] * len(problems) + sweep.exit_codes)
