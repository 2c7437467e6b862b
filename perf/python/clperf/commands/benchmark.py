"""Sets the built-in kernels against their peers, taking turns in the same run. Speed is by device
time where there is one. Exits with 1 if a row falls short of its target."""

import argparse

from clperf.commands import options, values
from clperf.model.errors import Exit, UsageError
from clperf.model.results import Device, Outcome
from clperf.model.sizes import show_size
from clperf.project import project_paths
from clperf.project.build import Build
from clperf.reporters import terminal
from clperf.reporters.terminal import duration, say
from clperf.studies import speed_floors
from clperf.studies.peer_benchmark import Group, groups_for
from clperf.studies.speed_floors import StandingsFile
from clperf.system import documents, locks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="default: all")
    options.add_build(parser)
    options.add_plot(parser, "plot the headline rows")
    parser.add_argument(
        "--rounds",
        type=values.whole_number(1),
        default=3,
        metavar="N",
        help="sets of fresh processes, of which the median counts; default: %(default)s",
    )


def _measure(build: Build, device: Device, groups: list[Group], rounds: int) -> None:
    with terminal.Progress(rounds * len(groups)) as progress:
        for group in groups * rounds:
            progress.working_on(group.cases[0].name)
            group.measure_round(build, device, options.DEFAULT_TIMEOUT)
            progress.finished(group.cases[0].name)


def _show(report: StandingsFile) -> None:
    rows = [
        [
            row.work,
            show_size(row.size),
            duration(row.time_ns),
            row.peer,
            duration(row.peer_ns),
            f"{row.share:.3f}",
            f"{min(row.shares):.2f}-{max(row.shares):.2f}",
            f"{row.least:.2f}",
            "met" if row.share >= row.least else "short",
        ]
        for row in report.standings
    ]
    say(f"{report.device.name}, driver {report.device.driver}")
    headings = [
        "work",
        ">size",
        ">tuned",
        "peer",
        ">peer's time",
        ">speed",
        ">range",
        ">target",
        "",
    ]
    terminal.table(headings, rows)


def _benchmark(
    args: argparse.Namespace, build: Build, device: Device
) -> tuple[StandingsFile, Exit]:
    names = [workload.name for workload in build.workloads(args.workloads)]
    goals = speed_floors.gpu_targets() if device.type == "gpu" else speed_floors.cpu_targets()
    goals = [goal for goal in goals if goal.ours.workload in names]
    if not goals:
        raise UsageError("only the built-in workloads have targets")
    # This refuses a build that lacks a peer's workload.
    build.workloads([case.workload for goal in goals for case in goal.peers])
    groups = groups_for(goals)
    distinct = list(dict.fromkeys(groups))
    with locks.using_devices([device], host=device.type != "gpu"):
        _measure(build, device, distinct, args.rounds)

    found = [group.standing(goal) for group, goal in zip(groups, goals, strict=True)]
    report = StandingsFile(device, [standing for standing in found if standing])
    _show(report)
    results = [result for group in distinct for ran in group.rounds for result in ran.values()]
    failed = {result.case: result for result in results if not result.ok}
    for result in failed.values():
        say(f"{result.outcome}: {result.case}: {result.message}")
    codes = [Exit.FINE if row.share >= row.least else Exit.SLOWER for row in report.standings]
    codes += [r.outcome.exit_code for r in failed.values() if r.outcome is not Outcome.SKIPPED]
    return report, Exit.worst(codes or [Exit.SKIPPED])


def main(args: argparse.Namespace) -> Exit:
    build = project_paths.open_build(args)
    devices, codes = build.devices(args.device), []
    for device in devices:
        report, code = _benchmark(args, build, device)
        codes.append(code)
        if args.json:
            documents.save(report, project_paths.file_for_device(args.json, device, devices))
        if args.plot and report.standings:
            from clperf.reporters import peer_plot

            peer_plot.write(report, project_paths.file_for_device(args.plot, device, devices))
    return Exit.worst(codes)
