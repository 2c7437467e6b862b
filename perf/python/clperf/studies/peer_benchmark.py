"""Measures the built-in kernels beside the peers of their targets."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from clperf.measure import grouping, runner
from clperf.measure.comparison import common_clock
from clperf.measure.request import DEFAULT_TIMEOUT
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.errors import Exit, UsageError
from clperf.model.job import Job, Tools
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


class Entrant(NamedTuple):
    """What one process of a group runs."""

    case: Case
    kernel_path: str | None = None


def _entrants_of(goal: Target) -> list[Entrant]:
    """Ours comes first."""
    return [Entrant(goal.ours, goal.kernel_path), *map(Entrant, goal.peers)]


@dataclass(eq=False)
class Group:
    """Cases that take turns with each other, and each round's results."""

    in_lockstep: bool
    threads: int
    goals: list[Target] = field(default_factory=list)
    rounds: list[dict[Entrant, Result]] = field(default_factory=list)

    @property
    def entrants(self) -> list[Entrant]:
        return list(dict.fromkeys(each for goal in self.goals for each in _entrants_of(goal)))

    def measure_round(self, build: Build, device: Device) -> None:
        in_python = [each for each in self.entrants if each.case.variant in python_peers.VARIANTS]
        built = [each for each in self.entrants if each not in in_python]
        results = {each: python_peers.measure(each.case) for each in in_python}
        job = partial(
            Job,
            device=device,
            timeout=DEFAULT_TIMEOUT,
            threads=self.threads,
            hold=device.type == "gpu",
            # It keeps a GPU's driver open from one group to the next.
            tools=Tools(manifest_runner=build.tools.manifest_runner),
        )
        jobs = [job(build.executables[c.workload], c, kernel_path=path) for c, path in built]
        if self.in_lockstep:
            ran = runner.in_lockstep(jobs, LOCKSTEP)
        else:
            parts = grouping.in_groups(jobs, build, device)
            ran = [result for part in parts for result in runner.until_settled(part)]
        self.rounds.append(results | dict(zip(built, ran, strict=True)))

    def _share(self, ours: Result, peer: Result) -> float:
        if not self.in_lockstep:
            return ours.bytes_per_ns / peer.bytes_per_ns
        clock = common_clock([ours, peer])
        shift = judge.pair_shift(ours.samples(clock), peer.samples(clock), LOCKSTEP.stint(2))
        return math.exp(shift) * ours.bytes / peer.bytes

    def standing(self, goal: Target) -> Standing | None:
        """None if our case, or every peer, has no time."""

        def typical(entrant: Entrant, figure: Callable[[Result], float]) -> float:
            return statistics.median(figure(results[entrant]) for results in self.rounds)

        ran = [each for each in self.entrants if all(results[each].ok for results in self.rounds)]
        ours, *peers = _entrants_of(goal)
        peers = [peer for peer in peers if peer in ran]
        if not (self.rounds and ours in ran and peers):
            return None
        peer = max(peers, key=lambda each: typical(each, lambda result: result.bytes_per_ns))
        shares = [self._share(results[ours], results[peer]) for results in self.rounds]
        return Standing(
            goal.work,
            goal.ours.size,
            _name_of(peer.case, goal.ours),
            typical(ours, lambda result: result.best_ns),
            typical(peer, lambda result: result.best_ns),
            statistics.median(shares),
            shares,
            goal.least,
            goal.headline,
            goal.swept,
        )


def groups_for(goals: list[Target]) -> list[Group]:
    """Each target's group. Those of one workload that share a case have the same, but in lockstep
    there are only the two sides."""
    groups: list[Group] = []
    for goal in goals:
        own = {each for each in _entrants_of(goal) if each.case.workload == goal.ours.workload}
        shared = (
            group
            for group in dict.fromkeys(groups)
            if not (group.in_lockstep or goal.in_lockstep)
            and group.goals[0].ours.workload == goal.ours.workload
            and group.threads == goal.threads
            and own & set(group.entrants)
        )
        group = next(shared, Group(goal.in_lockstep, goal.threads))
        group.goals.append(goal)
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

    def _sweep_has_ended(self, goal: Target) -> bool:
        """Whether a smaller size gave no row, as when the peer is missing or memory is full."""
        return goal.swept and any(
            group.rounds and not group.standing(other)
            for group, other in zip(self._groups, self._goals, strict=True)
            if other.swept and other.work == goal.work and other.ours.size < goal.ours.size
        )

    def measure(self, rounds: int) -> None:
        distinct = list(dict.fromkeys(self._groups))
        with (
            locks.using_devices([self._device], host=self._device.type != "gpu"),
            Progress(rounds * len(distinct)) as progress,
        ):
            for group in distinct * rounds:
                name = group.goals[0].ours.name
                progress.working_on(name)
                if not all(map(self._sweep_has_ended, group.goals)):
                    group.measure_round(self._build, self._device)
                progress.finished(name)
        self._complete = True

    def report(self) -> StandingsFile:
        pairs = zip(self._groups, self._goals, strict=True)
        found = [group.standing(goal) for group, goal in pairs]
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
