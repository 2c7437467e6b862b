"""Keeps pairs of processes alive between cases, since loading a driver outlasts most trials.

A pair serves each case once at most, so the pairs of one verdict are still different processes. Its
two sides have served the same cases, so neither is the warmer.
"""

import random
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from clperf.measure import runner
from clperf.model.cases import Case
from clperf.model.job import Job
from clperf.model.pace import Pace
from clperf.model.results import Result
from clperf.programs.turns import Side


@dataclass
class _Pair:
    sides: list[Side] = field(default_factory=list)
    served: set[Case] = field(default_factory=set)
    resources: ExitStack = field(default_factory=ExitStack)

    def begin(self, jobs: Sequence[Job], order: random.Random) -> None:
        self.served.add(jobs[0].case)
        if not self.sides:
            self.sides = runner.launch(jobs, self.resources, order)
            return
        for side, job in order.sample(list(zip(self.sides, jobs, strict=True)), len(jobs)):
            side.take(job)


def _process_of(job: Job) -> object:
    """What is fixed when a process starts."""
    return job.executable, job.kernel_dir, job.device, job.threads, job.environment, job.tracing


class StandingPairs:
    def __init__(self) -> None:
        self._idle: defaultdict[object, list[_Pair]] = defaultdict(list)
        self._workload = ""

    def _trim(self, most: int) -> None:
        """A driver takes a while to let a process go, so all are told before any is waited for."""
        with ExitStack() as closing:
            for pairs in self._idle.values():
                while len(pairs) > most:
                    closing.push((pair := pairs.pop()).resources)
                    for side in pair.sides:
                        side.dismiss()

    def close(self) -> None:
        self._trim(0)

    def _pair_for(self, key: object, case: Case) -> _Pair:
        pair = next((each for each in self._idle[key] if case not in each.served), None)
        if pair:
            self._idle[key].remove(pair)
        return pair or _Pair()

    def in_lockstep(self, jobs: Sequence[Job], pace: Pace) -> list[Result]:
        """As `runner.in_lockstep`. Several jobs are taken as pairs, each of two neighbours."""
        most, case, order = min(job.idle_pairs for job in jobs), jobs[0].case, random.Random()
        self._trim(most if case.workload == self._workload else 0)
        self._workload = case.workload
        if len(jobs) % 2 or not most:
            return runner.in_lockstep(jobs, pace)
        with ExitStack() as resources:
            sides: list[Side] = []
            for both in zip(jobs[::2], jobs[1::2], strict=True):
                key = tuple(map(_process_of, both))
                # A log must hold the files of one case. Its process ends with it, which also shows
                # a crash on the way out.
                stays = not any(job.file_log for job in both)
                pair = self._pair_for(key, case) if stays else _Pair()
                resources.callback(self._put_back, key, pair, most)
                pair.begin([replace(job, stays=stays) for job in both], order)
                sides += pair.sides
            return runner.take_turns(jobs, sides, pace, order)

    def _put_back(self, key: object, pair: _Pair, most: int) -> None:
        if pair.sides and all(side.is_idle for side in pair.sides) and len(self._idle[key]) < most:
            self._idle[key].append(pair)
        else:
            pair.resources.close()
