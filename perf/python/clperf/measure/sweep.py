"""Measuring a list of cases, for `run` and the studies."""

import argparse
import time
from dataclasses import replace

from clperf.commands import options
from clperf.measure import copy_bandwidth, grouping, runner
from clperf.model.errors import Exit
from clperf.model.results import Case, Device, ResultFile, describe_setup, label_of, marked
from clperf.project import project_paths
from clperf.project.build import Build
from clperf.reporters import terminal
from clperf.reporters.results import brief
from clperf.store.known_failures import KnownFailures
from clperf.system import locks, machine


def run_cases(
    args: argparse.Namespace,
    build: Build,
    device: Device,
    devices: list[Device],
    cases: list[Case],
    runs: list[ResultFile],
    *,
    with_ceiling: bool = False,
) -> None:
    """Adds a run to `runs` and fills it case by case, so an interruption keeps what is done."""
    known = KnownFailures.load(project_paths.baselines_folder(args, build))
    with locks.using_devices([device], host=build.uses_host(*cases)):
        run = ResultFile(
            device,
            [],
            notes=machine.observe(device).warnings(),
            commit=project_paths.commit_measured(args, build),
            label=label_of(device, devices),
            setup=describe_setup(args.threads, args.cold, args.kernel_path),
            time=round(time.time(), 3),
            complete=False,
        )
        runs.append(run)
        with terminal.Progress(len(cases)) as progress:
            for group in grouping.side_by_side(cases):
                jobs = [options.job(args, build, device, case) for case in group]
                for together in grouping.in_groups(jobs, build, device):
                    progress.working_on(together[0].case.name)
                    for result in runner.until_settled(together, args.trials):
                        run.results.append(known.applied(result, device, run.setup))
                        progress.finished(
                            f"{result.case}{marked(result.verified)}: {brief(result)}"
                        )
        has_rates = with_ceiling and any(result.ok and result.bytes for result in run.results)
        copy = copy_bandwidth.copy_bandwidth(build, device) if has_rates else None
        runs[-1] = replace(run, copy_bytes_per_second=copy, complete=True)


def exit_code(runs: list[ResultFile]) -> Exit:
    return Exit.worst(result.exit_code for run in runs for result in run.results)
