"""Lets the cases of one application, the whole and each kernel, share the program's runs."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from clperf.measure.runner import in_lockstep
from clperf.measure.sampler import Run, Sampler
from clperf.model import parts
from clperf.model.file_use import Tracing
from clperf.model.job import Job, Proof
from clperf.model.pace import Pace
from clperf.model.results import Result

# Even if another case is slower already, each gets the first of these numbers of pairs, and the
# second if it is in doubt. Then a kernel gets the third, since it may be the cause, and so does any
# part while none is known to be.
FEWEST_PAIRS, FEWEST_IN_DOUBT, FEWEST_FOR_SUSPECT = 3, 4, 6
FEWEST_BEFORE_PATIENCE_ENDS = 6


@dataclass(frozen=True)
class _Sample:
    results: list[Result]
    logs: list[bytes]
    """Of the files that probes used."""
    took_ns: int


def _essence(job: Job) -> Job:
    """Without what makes no difference to a run's times."""
    return replace(
        job.unchecked(),
        case=parts.whole_of(job.case),
        proof=Proof.NONE,
        deadline=math.inf,
        tracing=Tracing(job.tracing.redirects if job.tracing else ()),
    )


def _spent_ns(samples: list[_Sample]) -> float:
    """The first may have included a warm-up. The times in the results leave out the tracer's."""
    usual = min((sample.took_ns for sample in samples), default=0)
    return sum(max(usual, sum(each.min_ns or 0 for each in s.results)) for s in samples)


class SharedRuns(Sampler):
    """Each case is given the runs that were made for the others before any new one, and none of
    them twice."""

    def __init__(self, run: Run = in_lockstep) -> None:
        super().__init__(run)
        self._samples: defaultdict[tuple[tuple[Job, ...], bool], list[_Sample]] = defaultdict(list)
        self._used: Counter[object] = Counter()
        self.has_culprit: Callable[[], bool] = lambda: False
        """Whether the runs so far show a part to be slower."""
        self.patience_ns = math.inf
        """After pairs of this length, a case gets more only while it is in doubt."""

    def __call__(self, jobs: Sequence[Job], pace: Pace) -> list[Result]:
        logs = [job.file_log for job in jobs if job.file_log]
        part, key = parts.part_of(jobs[0].case), (tuple(map(_essence, jobs)), bool(logs))
        made, number = self._samples[key], self._used[key, part]
        if not part or number == len(made):
            began = time.monotonic_ns()
            results = self._run([replace(job, case=parts.whole_of(job.case)) for job in jobs], pace)
            took_ns, number = time.monotonic_ns() - began, len(made)
            made.append(_Sample(results, [log.read_bytes() for log in logs], took_ns))
        else:
            for log, contents in zip(logs, made[number].logs, strict=True):
                log.write_bytes(contents)
        self._used[key, part] = number + 1
        if not part:
            return made[number].results
        # The whole program's case answers for the outputs.
        pairs = zip(jobs, made[number].results, strict=True)
        return [replace(parts.seen_as(job.case, result), outputs=[]) for job, result in pairs]

    def _like(self, jobs: Sequence[Job]) -> list[_Sample]:
        """With the probes, where those ran side by side."""
        threads = [job.threads for job in jobs]
        return [
            sample
            for (ran, is_probe), made in self._samples.items()
            if [job.threads for job in ran] == threads and not (is_probe and len(ran) == 1)
            for sample in made
        ]

    def should_stop(self, jobs: Sequence[Job], *, late: bool, in_doubt: bool) -> bool:
        """Runs that are at hand cost nothing, however late it is."""
        key, part = (tuple(map(_essence, jobs)), False), parts.part_of(jobs[0].case)
        if self._used[key, part] < len(self._samples[key]):
            return False
        made = self._like(jobs)
        spent_ns = sum(
            _spent_ns(samples)
            for (ran, is_probe), samples in self._samples.items()
            if len(ran) == len(jobs) and not is_probe
        )
        if not in_doubt and spent_ns >= self.patience_ns and not self.has_failed():
            return late or len(made) >= FEWEST_BEFORE_PATIENCE_ENDS
        fewest = FEWEST_IN_DOUBT if in_doubt else FEWEST_PAIRS
        if in_doubt and part and (parts.kernel_in(part) or not self.has_culprit()):
            fewest = FEWEST_FOR_SUSPECT
        return late or (len(made) >= fewest and self.has_failed())

    def pairs(self) -> list[list[Result]]:
        """Those of the first comparison in lockstep."""
        first = next((jobs for jobs, _ in self._samples if len(jobs) == 2), ())
        return [s.results for s in self._like(first) if all(result.ok for result in s.results)]
