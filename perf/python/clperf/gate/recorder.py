"""Measures the cases of a baseline, each in several separate processes."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from clperf.gate import evidence, oracle
from clperf.measure.comparison import common_clock
from clperf.measure.probing import Probe, settled_probe
from clperf.measure.runner import in_lockstep
from clperf.measure.sampler import FRESH
from clperf.model.causes import Facts
from clperf.model.errors import ClperfError
from clperf.model.job import Job
from clperf.model.outputs import RecordedOutput
from clperf.model.results import Clock, Commit, Result
from clperf.stats import judge
from clperf.store import kept_files
from clperf.store.baselines import Baseline, Entry, Recording
from clperf.store.references import Code
from clperf.system.machine import Conditions

DEFAULT_PROCESSES = 10


@dataclass
class Take:
    """The runs of one case."""

    probe: Probe
    runs: list[Result] = field(default_factory=list)
    failure: Result | None = None
    outputs: list[RecordedOutput] = field(default_factory=list)

    def fail(self, run: Result) -> None:
        unsteady = oracle.is_mismatch(run)
        self.failure = (
            replace(run, message=oracle.UNSTEADY.format(run.message)) if unsteady else run
        )

    @property
    def job(self) -> Job:
        return self.probe.job

    def _facts(self) -> Facts | None:
        try:
            return evidence.of_one(self.probe).facts
        except ClperfError:
            return None

    def baseline(
        self,
        commit: Commit,
        site: str,
        conditions: Conditions,
        date: str,
        program: str | None = None,
        *,
        with_facts: bool = False,
    ) -> Baseline:
        """Also keeps the code, as a reference, and its outputs."""
        job, first = self.job, self.runs[0]
        for file in self.probe.output_files:
            kept_files.keep_output(file)
        recording = Recording(
            date,
            commit.commit,
            commit.dirty,
            first.compiler,
            site,
            conditions,
            Code(job.case.workload, job.executable, job.kernel_dir, self.probe.files).keep(),
            job.kernel_dir is not None,
            program,
        )
        clock = common_clock(self.runs)
        minima = [run.minimum(clock) for run in self.runs]
        entry = Entry(
            minima_ns=[run.minimum(Clock.HOST) for run in self.runs],
            device_minima_ns=minima if clock is Clock.DEVICE else [],
            spread=round(judge.spread(minima), 4),
            pace=self.probe.pace,
            threads=job.threads,
            cold=job.cold,
            seed=job.seed,
            kernel_path=first.kernel_path,
            tuning=first.tuning,
            recording=hashlib.sha256(repr(recording).encode()).hexdigest()[:8],
            verified=first.verified,
            written=None if first.verified else self.probe.result.written,
            outputs=self.outputs or None,
            facts=self._facts() if with_facts else None,
        )
        return Baseline(entry, recording)


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def take(jobs: Sequence[Job], processes: int, starting: Callable[[Job], None]) -> list[Take]:
    """Goes round the jobs, so that each one's spread covers the whole time of the recording."""
    takes = []
    for job in jobs:
        starting(job)
        probe = settled_probe(job)
        takes.append(fresh := Take(oracle.against_itself(probe)))
        found = oracle.steady_outputs(fresh.probe, FRESH) if probe.result.ok else probe.result
        if isinstance(found, Result):
            fresh.fail(found)
        else:
            fresh.outputs = found
    for _ in range(processes):
        for each in (each for each in takes if each.failure is None):
            starting(each.job)
            each.runs += in_lockstep([each.job], each.probe.pace)
            if not each.runs[-1].ok:
                each.fail(each.runs[-1])
    return takes
