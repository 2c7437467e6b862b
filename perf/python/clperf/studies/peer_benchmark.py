"""Measures the built-in kernels beside the peers of their targets."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from clperf.measure import grouping, runner
from clperf.measure.comparison import common_clock
from clperf.measure.request import DEFAULT_TIMEOUT
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.errors import Exit, UsageError
from clperf.model.job import Job
from clperf.model.pace import Pace
from clperf.model.results import Outcome, Result
from clperf.project.build import Build
from clperf.stats import judge
from clperf.studies import python_peers, speed_floors
from clperf.studies.speed_floors import Standing, StandingsFile, Target
from clperf.system import locks
from clperf.system.console import Progress

LOCKSTEP = Pace(trials=60, exchanges_memory=True)


def _name_of(peer: Case, ours: Case) -> str:
    if peer.workload != ours.workload and peer.variant != "driver":
        return dict(peer.params).get("access", "copy")
    return "uniform" if peer.variant == ours.variant else peer.variant


@dataclass(eq=False)
class Group:
    """Cases that take turns with each other, and each round's results."""

    in_lockstep: bool
    threads: int
    cases: list[Case] = field(default_factory=list)
    rounds: list[dict[Case, Result]] = field(default_factory=list)

    def measure_round(self, build: Build, device: Device) -> None:
        in_python = python_peers.VARIANTS
        results = {c: python_peers.measure(c) for c in self.cases if c.variant in in_python}
        job = partial(
            Job,
            device=device,
            timeout=DEFAULT_TIMEOUT,
            threads=self.threads,
            hold=device.type == "gpu",
        )
        jobs = [job(build.executables[c.workload], c) for c in self.cases if c not in results]
        if self.in_lockstep:
            ran = runner.in_lockstep(jobs, LOCKSTEP)
        else:
            parts = grouping.in_groups(jobs, build, device)
            ran = [result for part in parts for result in runner.until_settled(part)]
        results |= zip((job.case for job in jobs), ran, strict=True)
        self.rounds.append(results)

    def _share(self, ours: Result, peer: Result) -> float:
        if not self.in_lockstep:
            return ours.bytes_per_ns / peer.bytes_per_ns
        clock = common_clock([ours, peer])
        shift = judge.pair_shift(ours.samples(clock), peer.samples(clock), LOCKSTEP.stint(2))
        return math.exp(shift) * ours.bytes / peer.bytes

    def standing(self, goal: Target) -> Standing | None:
        """None if our case, or every peer, has no time."""

        def typical(case: Case, figure: Callable[[Result], float]) -> float:
            return statistics.median(figure(results[case]) for results in self.rounds)

        ran = [case for case in self.cases if all(results[case].ok for results in self.rounds)]
        peers = [peer for peer in goal.peers if peer in ran]
        if goal.ours not in ran or not peers:
            return None
        peer = max(peers, key=lambda case: typical(case, lambda result: result.bytes_per_ns))
        shares = [self._share(results[goal.ours], results[peer]) for results in self.rounds]
        return Standing(
            goal.work,
            goal.ours.size,
            _name_of(peer, goal.ours),
            typical(goal.ours, lambda result: result.best_ns),
            typical(peer, lambda result: result.best_ns),
            statistics.median(shares),
            shares,
            goal.least,
            goal.headline,
        )


def groups_for(goals: list[Target]) -> list[Group]:
    """Each target's group. Those of one workload that share a case have the same, but in lockstep
    there are only the two sides."""
    groups: list[Group] = []
    for goal in goals:
        cases = [goal.ours, *goal.peers]
        own = {case for case in cases if case.workload == goal.ours.workload}
        shared = (
            group
            for group in groups
            if not (group.in_lockstep or goal.in_lockstep)
            and group.cases[0].workload == goal.ours.workload
            and group.threads == goal.threads
            and own & set(group.cases)
        )
        group = next(shared, Group(goal.in_lockstep, goal.threads))
        group.cases += [case for case in cases if case not in group.cases]
        groups.append(group)
    return groups


class Benchmark:
    """One device's targets. Filled group by group, so an interruption keeps what is done."""

    def __init__(self, build: Build, device: Device, workloads: list[str]) -> None:
        names = [workload.name for workload in build.workloads(workloads)]
        goals = speed_floors.gpu_targets() if device.type == "gpu" else speed_floors.cpu_targets()
        self._goals = [goal for goal in goals if goal.ours.workload in names]
        if not self._goals:
            raise UsageError("only the built-in workloads have targets")
        # This refuses a build that lacks a peer's workload.
        build.workloads([case.workload for goal in self._goals for case in goal.peers])
        self._build, self._device = build, device
        self._groups = groups_for(self._goals)
        self._complete = False

    def measure(self, rounds: int) -> None:
        distinct = list(dict.fromkeys(self._groups))
        with (
            locks.using_devices([self._device], host=self._device.type != "gpu"),
            Progress(rounds * len(distinct)) as progress,
        ):
            for group in distinct * rounds:
                progress.working_on(group.cases[0].name)
                group.measure_round(self._build, self._device)
                progress.finished(group.cases[0].name)
        self._complete = True

    def report(self) -> StandingsFile:
        pairs = zip(self._groups, self._goals, strict=True)
        found = [group.standing(goal) for group, goal in pairs if group.rounds]
        return StandingsFile(self._device, list(filter(None, found)), self._complete)

    def failures(self) -> list[Result]:
        """A result for each case that failed."""
        results = [r for group in self._groups for ran in group.rounds for r in ran.values()]
        return list({result.case: result for result in results if not result.ok}.values())

    def exit_code(self) -> Exit:
        rows = self.report().standings
        codes = [Exit.FINE if row.share >= row.least else Exit.SLOWER for row in rows]
        codes += [r.outcome.exit_code for r in self.failures() if r.outcome is not Outcome.SKIPPED]
        return Exit.worst(codes or [Exit.SKIPPED])
