"""Measures workloads. Variants of a case take turns, trial by trial, so that they meet the same
noise. With --device all, JSON and plots go to one file for each device."""

import argparse
import time
from dataclasses import replace
from pathlib import Path

from clperf import ceiling, documents, fleet, locks, machine, process, runner, sweep
from clperf.build import Build
from clperf.commands import options, slurm_options
from clperf.errors import Exit, UsageError
from clperf.model import Case, Device, Result, ResultFile, describe_setup, label_of
from clperf.reporters import results as result_reports
from clperf.reporters import terminal
from clperf.selection import runs_on_host, select


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_cases(parser, threads=0)
    parser.add_argument("--csv", type=options.output_file, metavar="FILE", help="write a table")
    options.add_plot(parser, "plot time and rate")
    parser.add_argument(
        "--trials",
        type=options.whole_number(1),
        metavar="N",
        help="default: until the minimum has settled",
    )
    options.add_history(parser, optional=True)
    slurm_options.add(parser)


def _measure(
    args: argparse.Namespace, build: Build, device: Device, cases: list[Case], done: list[Result]
) -> None:
    with terminal.Progress(len(cases)) as progress:
        for group in sweep.side_by_side(cases):
            jobs = [options.job(args, build, device, case) for case in group]
            for together in sweep.in_groups(jobs, build, device):
                progress.working_on(together[0].case.name)
                for result in runner.until_settled(together, args.trials):
                    done.append(result)
                    progress.finished(f"{result.case}: {result_reports.brief(result)}")


def _measure_devices(args: argparse.Namespace, build: Build, runs: list[ResultFile]) -> None:
    workloads = build.workloads(args.workloads)
    wanted = options.selection(args, workloads)
    devices = build.devices(args.device)
    for device in devices:
        cases = [case for w in workloads for case in select(w, device, wanted)]
        if not cases:
            raise UsageError("no workload has this combination of variant, type and parameters")
        host = any(runs_on_host(build.workload(case.workload), case) for case in cases)
        with locks.using_devices([device], host=host):
            run = ResultFile(
                device,
                [],
                notes=machine.observe(device).warnings(),
                commit=options.commit_measured(args, build),
                label=label_of(device, devices),
                setup=describe_setup(args.threads, args.cold, args.kernel_path),
                time=round(time.time(), 3),
                complete=False,
            )
            runs.append(run)
            _measure(args, build, device, cases, run.results)
            has_rates = any(result.ok and result.bytes for result in run.results)
            copy = ceiling.copy_bandwidth(build, device) if has_rates else None
            runs[-1] = replace(run, copy_bytes_per_second=copy, complete=True)


def _measure_fleet(
    args: argparse.Namespace, build: Build, request: fleet.Request, runs: list[ResultFile]
) -> bool:
    """Returns whether every job came back."""
    options.selection(args, build.workloads(args.workloads))
    names = ["device", "variant", "type", "set", "timeout", "kernel-dir", "kernel-path", "threads"]
    names += ["cold", "seed", "trials"]
    flags = {name: getattr(args, name.replace("-", "_")) for name in names}
    words = [*process.own_command(), "run", *args.workloads, *options.as_words(flags)]
    words += ["--build-dir", str(build.folder)]
    words += [] if args.sizes is None else ["--sizes", *args.sizes]
    complete = True
    for job in fleet.run_everywhere(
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
        return options.file_for(path, name) if several else path

    for run in runs if args.json else []:
        documents.save(run, own_file(args.json, run))
    if args.csv:
        result_reports.write_csv(runs, args.csv)
    for run in runs:
        result_reports.show(run, with_site=args.slurm)
        if args.plot:
            from clperf.reporters import sweep_plot

            sweep_plot.write(run, own_file(args.plot, run))


def main(args: argparse.Namespace) -> Exit:
    build, request = options.open_build(args), slurm_options.request(args)
    runs: list[ResultFile] = []
    codes = []
    # A fleet's results are of little use unless they are brought together.
    args.save = args.save or args.slurm
    with options.history_if_asked(args) as store:
        try:
            if request is None:
                _measure_devices(args, build, runs)
            elif not _measure_fleet(args, build, request, runs):
                codes.append(Exit.BROKEN)
        finally:
            # After an interruption too, so that finished cases are kept.
            if finished := [run for run in runs if run.results]:
                _report(args, finished)
            for run in finished:
                if store:
                    store.add_results(run, run.time or time.time())
    return Exit.worst(codes + [result.outcome.exit_code for run in runs for result in run.results])
