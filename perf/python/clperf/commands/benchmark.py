"""Sets the built-in kernels against their peers, taking turns in the same run. Speed is by device
time where there is one. Exits with 1 if a row falls short of its target."""

import argparse
import statistics
from dataclasses import dataclass

from clperf import documents, locks, runner, sweep, targets
from clperf.build import Build
from clperf.commands import options, places, values
from clperf.errors import Exit, UsageError
from clperf.job import Job
from clperf.model import Case, Device, Outcome, Result
from clperf.reporters import terminal
from clperf.reporters.terminal import duration, say
from clperf.sizes import show_size
from clperf.studies import python_peers
from clperf.targets import Standing, StandingsFile, Target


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


def _groups(goals: list[Target]) -> list[list[Case]]:
    """Targets of one workload that share a case run together."""
    groups: list[list[Case]] = []
    for goal in goals:
        cases = [goal.ours, *goal.peers]
        own = {case for case in cases if case.workload == goal.ours.workload}
        group = next(
            (g for g in groups if g[0].workload == goal.ours.workload and own & set(g)), []
        )
        if not group:
            groups.append(group)
        group += [case for case in cases if case not in group]
    return groups


def _name_of(peer: Case, ours: Case) -> str:
    if peer.workload != ours.workload and peer.variant != "driver":
        return dict(peer.params).get("access", "copy")
    return "uniform" if peer.variant == ours.variant else peer.variant


@dataclass
class _Rounds:
    cases: list[Case]
    results: list[dict[Case, Result]]

    def standing(self, goal: Target) -> Standing | None:
        """None if our case, or every peer, has no time."""

        def rates(case: Case) -> list[float]:
            return [turn[case].bytes / turn[case].best_ns for turn in self.results]

        def typical(case: Case) -> float:
            return statistics.median(turn[case].best_ns for turn in self.results)

        ran = [case for case in self.cases if all(turn[case].ok for turn in self.results)]
        peers = [peer for peer in goal.peers if peer in ran]
        if goal.ours not in ran or not peers:
            return None
        peer = max(peers, key=lambda case: statistics.median(rates(case)))
        shares = [a / b for a, b in zip(rates(goal.ours), rates(peer), strict=True)]
        return Standing(
            goal.work,
            goal.ours.size,
            _name_of(peer, goal.ours),
            typical(goal.ours),
            typical(peer),
            statistics.median(shares),
            shares,
            goal.least,
            goal.headline,
        )


def _measure(build: Build, device: Device, groups: list[list[Case]], rounds: int) -> list[_Rounds]:
    in_python = python_peers.VARIANTS
    measured = [_Rounds(cases, []) for cases in groups]
    with terminal.Progress(rounds * len(groups)) as progress:
        for group in measured * rounds:
            progress.working_on(group.cases[0].name)
            results = {c: python_peers.measure(c) for c in group.cases if c.variant in in_python}
            jobs = [
                Job(build.executables[case.workload], case, device, options.DEFAULT_TIMEOUT)
                for case in group.cases
                if case not in results
            ]
            for part in sweep.in_groups(jobs, build, device):
                results |= zip((job.case for job in part), runner.until_settled(part), strict=True)
            group.results.append(results)
            progress.finished(group.cases[0].name)
    return measured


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
    goals = targets.gpu_targets() if device.type == "gpu" else targets.cpu_targets()
    goals = [goal for goal in goals if goal.ours.workload in names]
    if not goals:
        raise UsageError("only the built-in workloads have targets")
    # This refuses a build that lacks a peer's workload.
    build.workloads([case.workload for goal in goals for case in goal.peers])
    with locks.using_devices([device], host=device.type != "gpu"):
        measured = _measure(build, device, _groups(goals), args.rounds)

    found = [
        next(m for m in measured if {goal.ours, *goal.peers} <= {*m.cases}).standing(goal)
        for goal in goals
    ]
    report = StandingsFile(device, [standing for standing in found if standing])
    _show(report)
    results = [result for m in measured for turn in m.results for result in turn.values()]
    failed = {result.case: result for result in results if not result.ok}
    for result in failed.values():
        say(f"{result.outcome}: {result.case}: {result.message}")
    codes = [Exit.FINE if row.share >= row.least else Exit.SLOWER for row in report.standings]
    codes += [r.outcome.exit_code for r in failed.values() if r.outcome is not Outcome.SKIPPED]
    return report, Exit.worst(codes or [Exit.SKIPPED])


def main(args: argparse.Namespace) -> Exit:
    build = places.open_build(args)
    devices, codes = build.devices(args.device), []
    for device in devices:
        report, code = _benchmark(args, build, device)
        codes.append(code)
        if args.json:
            documents.save(report, places.file_for_device(args.json, device, devices))
        if args.plot and report.standings:
            from clperf.reporters import standings_plot

            standings_plot.write(report, places.file_for_device(args.plot, device, devices))
    return Exit.worst(codes)
