"""Measures workloads. Variants of a case take turns, trial by trial, so that they meet the same
noise. With --device all, JSON and plots go to one file for each device."""

import argparse
import time
from pathlib import Path

from clperf.commands import options, slurm_options, values
from clperf.gate import reproduce
from clperf.measure import sweep
from clperf.measure.selection import require_some, select
from clperf.model.errors import Exit
from clperf.model.results import ResultFile
from clperf.nightly import slurm
from clperf.project import project_paths
from clperf.project.build import Build
from clperf.reporters import percentiles, terminal
from clperf.reporters import results as result_reports
from clperf.system import documents, files, process


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_cases(parser, threads=0)
    parser.add_argument("--csv", type=values.output_file, metavar="FILE", help="write a table")
    options.add_plot(parser, "plot time and rate")
    options.add_trials(parser)
    add = parser.add_argument
    add("--percentiles", action="store_true", help="also print how the trials' times spread")
    add("--samples", type=values.output_file, metavar="FILE", help="write each trial as size,ns")
    options.add_history(parser, optional=True)
    slurm_options.add(parser)


def _measure_devices(args: argparse.Namespace, build: Build, runs: list[ResultFile]) -> bool:
    """Returns whether every workload started."""
    damaged: dict[str, str] = {}
    workloads = build.workloads(args.workloads, damaged)
    for name, why in damaged.items():
        terminal.say(f"broken: {name}: {why}")
    wanted = options.selection(args, workloads)
    devices = build.devices(args.device)
    for device in devices if workloads else []:
        cases = require_some([case for w in workloads for case in select(w, device, wanted)])
        sweep.run_cases(args, build, device, devices, cases, runs, with_ceiling=True)
    return not damaged


def _measure_fleet(
    args: argparse.Namespace, build: Build, request: slurm.Request, runs: list[ResultFile]
) -> bool:
    """Returns whether every job came back."""
    options.selection(args, build.workloads(args.workloads))
    names = ["device", "variant", "type", "set", "timeout", "kernel-dir", "kernel-path", "threads"]
    names += ["cold", "seed", "trials"]
    flags = {name: getattr(args, name.replace("-", "_")) for name in names}
    words = [*process.own_command(), "run", *args.workloads, *reproduce.as_words(flags)]
    words += ["--build-dir", str(build.folder)]
    words += [] if args.sizes is None else ["--sizes", *args.sizes]
    complete = True
    for job in slurm.run_everywhere(
        request, build.folder / "slurm", lambda _, to: [*words, "--json", str(to / "results.json")]
    ):
        found = [
            documents.load(ResultFile, path) for path in sorted(job.folder.glob("results*.json"))
        ]
        runs += found
        if not found or not all(run.complete for run in found):
            terminal.say(f"lost: {job.target}: {job.detail}")
            complete = False
    return complete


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


def main(args: argparse.Namespace) -> Exit:
    build, request = project_paths.open_build(args), slurm_options.request(args)
    runs: list[ResultFile] = []
    codes = []
    # A fleet's results are of little use unless they are brought together.
    args.save = args.save or args.slurm
    with project_paths.history_if_asked(args) as store:
        try:
            if not (
                _measure_fleet(args, build, request, runs)
                if request
                else _measure_devices(args, build, runs)
            ):
                codes.append(Exit.BROKEN)
        finally:
            # After an interruption too, so that finished cases are kept.
            if finished := [run for run in runs if run.results]:
                _report(args, finished)
            for run in finished:
                if store:
                    store.add_results(run, run.time or time.time())
    return Exit.worst(codes + [result.exit_code for run in runs for result in run.results])
