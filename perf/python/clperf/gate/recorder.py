"""Measures the cases of a baseline, each in several separate processes."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from clperf.measure.comparison import common_clock, find_pace
from clperf.measure.runner import in_lockstep
from clperf.model.job import Job
from clperf.model.pace import Pace
from clperf.model.results import Clock, Commit, Result
from clperf.stats import judge
from clperf.store import references
from clperf.store.baselines import Baseline, Entry, Recording
from clperf.system.machine import Conditions

DEFAULT_PROCESSES = 10


@dataclass
class Take:
    """The runs of one case."""

    job: Job
    pace: Pace
    runs: list[Result] = field(default_factory=list)
    failure: Result | None = None

    def baseline(self, commit: Commit, site: str, conditions: Conditions, date: str) -> Baseline:
        """Also keeps a copy of the executable."""
        job, first = self.job, self.runs[0]
        recording = Recording(
            date,
            commit.commit,
            commit.dirty,
            first.compiler,
            site,
            conditions,
            references.keep(job.case.workload, job.executable, job.kernel_dir),
            job.kernel_dir is not None,
        )
        clock = common_clock(self.runs)
        minima = [run.minimum(clock) for run in self.runs]
        entry = Entry(
            minima_ns=[run.minimum(Clock.HOST) for run in self.runs],
            device_minima_ns=minima if clock is Clock.DEVICE else [],
            spread=round(judge.spread(minima), 4),
            pace=self.pace,
            threads=job.threads,
            cold=job.cold,
            seed=job.seed,
            kernel_path=first.kernel_path,
            tuning=first.tuning,
            recording=hashlib.sha256(repr(recording).encode()).hexdigest()[:8],
            verified=first.verified,
        )
        return Baseline(entry, recording)


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def take(jobs: Sequence[Job], processes: int, starting: Callable[[Job], None]) -> list[Take]:
    """Goes round the jobs, so that each one's spread covers the whole time of the recording."""
    takes = []
    for job in jobs:
        starting(job)
        probe, pace = find_pace(job)
        takes.append(Take(job, pace, failure=None if probe.ok else probe))
    for _ in range(processes):
        for each in (each for each in takes if each.failure is None):
            starting(each.job)
            each.runs += in_lockstep([each.job], each.pace)
            if not each.runs[-1].ok:
                each.failure = each.runs[-1]
    return takes
