"""Measures workloads. Variants of a case take turns, trial by trial, so that they meet the same
noise. With --device all, JSON and plots go to one file for each device."""

import argparse
from dataclasses import replace

from clperf import ceiling, documents, locks, machine, runner, sweep
from clperf.build import Build
from clperf.commands import options
from clperf.errors import Exit, UsageError
from clperf.model import Case, Device, Result, ResultFile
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


def _report(args: argparse.Namespace, runs: list[ResultFile], devices: list[Device]) -> None:
    for run in runs:
        if args.json:
            documents.save(run, options.file_for_device(args.json, run.device, devices))
    if args.csv:
        result_reports.write_csv(runs, args.csv)
    for run in runs:
        result_reports.show(run)
        if args.plot:
            from clperf.reporters import sweep_plot

            sweep_plot.write(run, options.file_for_device(args.plot, run.device, devices))


def main(args: argparse.Namespace) -> Exit:
    build = options.open_build(args)
    workloads = build.workloads(args.workloads)
    wanted = options.selection(args, workloads)
    devices = build.devices(args.device)
    runs: list[ResultFile] = []
    try:
        for device in devices:
            cases = [case for w in workloads for case in select(w, device, wanted)]
            if not cases:
                raise UsageError("no workload has this combination of variant, type and parameters")
            host = any(runs_on_host(build.workload(case.workload), case) for case in cases)
            with locks.using_devices([device], host=host):
                runs.append(ResultFile(device, [], notes=machine.observe(device).warnings()))
                _measure(args, build, device, cases, runs[-1].results)
                if any(result.ok and result.bytes for result in runs[-1].results):
                    rate = ceiling.copy_bandwidth(build, device, options.DEFAULT_TIMEOUT)
                    runs[-1] = replace(runs[-1], copy_bytes_per_second=rate)
    finally:
        # After an interruption too, so that finished cases are kept.
        if finished := [run for run in runs if run.results]:
            _report(args, finished, devices)
    return Exit.worst(result.outcome.exit_code for run in runs for result in run.results)
