"""Keeps pairs of processes alive between cases, since loading a driver outlasts most trials.

A pair serves each case once at most, so the pairs of one verdict are still different processes. Its
two sides have served the same cases, so neither is the warmer.
"""

import random
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from clperf.measure import runner
from clperf.measure.sampler import Sampler
from clperf.model.cases import Case
from clperf.model.job import Job
from clperf.model.pace import Pace
from clperf.model.results import Result
from clperf.programs.turns import Side
from clperf.programs.untimed import Spare
from clperf.system.files import MemoryFile


@dataclass
class _Pair:
    logs: list[MemoryFile]
    """For a pair that is watched: the files that each side has used, in all of its cases."""
    sides: list[Side] = field(default_factory=list)
    served: set[Case] = field(default_factory=set)
    resources: ExitStack = field(default_factory=ExitStack)

    def begin(self, jobs: Sequence[Job], order: random.Random) -> None:
        self.served.add(jobs[0].case)
        if self.logs:
            jobs = [job.logging_in(log.path) for job, log in zip(jobs, self.logs, strict=True)]
        jobs = [replace(job, stays=True) for job in jobs]
        if not self.sides:
            self.sides = runner.launch(jobs, self.resources, order)
            return
        for side, job in order.sample(list(zip(self.sides, jobs, strict=True)), len(jobs)):
            side.take(job)

    def hand_over_logs(self, jobs: Sequence[Job]) -> None:
        for job, log in zip(jobs, self.logs, strict=False):
            if job.file_log:
                job.file_log.write_bytes(Path(log.path).read_bytes())


def _process_of(job: Job) -> object:
    """What is fixed when a process starts."""
    tracing = job.tracing and (job.tracing.redirects, bool(job.file_log), bool(job.tell_demands))
    return job.executable, job.kernel_dir, job.device, job.threads, job.environment, tracing


class StandingPairs(Sampler):
    def __init__(self) -> None:
        super().__init__(self._in_lockstep)
        self._idle: defaultdict[object, list[_Pair]] = defaultdict(list)
        self._crash = ""
        self.spare = self._spare = Spare()

    def _end(self, pairs: list[_Pair]) -> None:
        """A driver takes a while to let a process go, so all are told before any is waited for."""
        with ExitStack() as ending:
            for pair in pairs:
                ending.push(pair.resources)
                for side in pair.sides:
                    side.dismiss()
            for pair in (each for each in pairs if each.logs):
                self._crash = pair.sides[1].await_exit() or self._crash

    def _trim(self, most: int) -> None:
        extra = [pair for pairs in self._idle.values() for pair in pairs[most:]]
        for pairs in self._idle.values():
            del pairs[most:]
        self._end(extra)

    def close(self) -> str:
        """Says how new code has crashed on its way out since the last call, if it has."""
        with closing(self._spare):
            self._trim(0)
        crash, self._crash = self._crash, ""
        return crash

    def end_watched(self) -> None:
        watched = [key for key, pairs in self._idle.items() if any(pair.logs for pair in pairs)]
        self._end([pair for key in watched for pair in self._idle.pop(key)])

    def _pair_for(self, key: object, jobs: Sequence[Job]) -> _Pair:
        pair = next((each for each in self._idle[key] if jobs[0].case not in each.served), None)
        if pair:
            self._idle[key].remove(pair)
        return pair or _Pair([MemoryFile() for _ in jobs] if jobs[0].file_log else [])

    def _in_lockstep(self, jobs: Sequence[Job], pace: Pace) -> list[Result]:
        """As `runner.in_lockstep`. Several jobs are taken as pairs, each of two neighbours."""
        most, order = min(job.idle_pairs for job in jobs), random.Random()
        self._trim(most)
        if len(jobs) % 2 or not most:
            return runner.in_lockstep(jobs, pace)
        with ExitStack() as resources:
            sides: list[Side] = []
            for both in zip(jobs[::2], jobs[1::2], strict=True):
                pair = self._pair_for(key := tuple(map(_process_of, both)), both)
                resources.callback(pair.hand_over_logs, both)
                resources.callback(self._put_back, key, pair, most)
                pair.begin(both, order)
                sides += pair.sides
            return runner.take_turns(jobs, sides, pace, order)

    def _put_back(self, key: object, pair: _Pair, most: int) -> None:
        idle = [side.is_idle for side in pair.sides]
        if idle and all(idle) and len(self._idle[key]) < most:
            self._idle[key].append(pair)
        elif idle and idle[1]:
            self._end([pair])
        else:
            pair.resources.close()
