"""Lets the cases of one application, the whole and each kernel, share the program's runs."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from clperf.measure.runner import in_lockstep
from clperf.measure.sampler import Run, Sampler
from clperf.model import parts
from clperf.model.file_use import Tracing
from clperf.model.job import Job, Proof
from clperf.model.pace import Pace
from clperf.model.results import Result

# Every case gets this many pairs to be decided in, even if another is slower already. A part that
# looks slower too gets more, since it may be the cause.
FEWEST_PAIRS, FEWEST_FOR_SUSPECT = 4, 6


@dataclass(frozen=True)
class _Sample:
    results: list[Result]
    log: bytes
    """Of the files that a probe used."""


def _essence(job: Job) -> Job:
    """Without what makes no difference to a run's times."""
    return replace(
        job,
        case=parts.whole_of(job.case),
        proof=Proof.NONE,
        deadline=math.inf,
        tracing=Tracing(job.tracing.redirects if job.tracing else ()),
        leaves_outputs_in=None,
        expected_outputs=None,
    )


class SharedRuns(Sampler):
    """Each case is given the runs that were made for the others before any new one, and none of
    them twice."""

    def __init__(self, run: Run = in_lockstep) -> None:
        super().__init__(run)
        self._samples: defaultdict[tuple[tuple[Job, ...], bool], list[_Sample]] = defaultdict(list)
        self._used: Counter[object] = Counter()
        self.patience_ns = math.inf
        """After pairs of this length, a case gets more only while it is in doubt."""

    def __call__(self, jobs: Sequence[Job], pace: Pace) -> list[Result]:
        log, part = jobs[0].file_log, parts.part_of(jobs[0].case)
        key = tuple(map(_essence, jobs)), log is not None
        made, number = self._samples[key], self._used[key, part]
        if not part or number == len(made):
            results = self._run([replace(job, case=parts.whole_of(job.case)) for job in jobs], pace)
            made.append(_Sample(results, log.read_bytes() if log else b""))
            number = len(made) - 1
        elif log:
            log.write_bytes(made[number].log)
        self._used[key, part] = number + 1
        if not part:
            return made[number].results
        # The whole program's case answers for the outputs.
        pairs = zip(jobs, made[number].results, strict=True)
        return [replace(parts.seen_as(job.case, result), outputs=[]) for job, result in pairs]

    def should_stop(self, jobs: Sequence[Job], *, late: bool, in_doubt: bool) -> bool:
        """Runs that are at hand cost nothing, however late it is."""
        key, part = (tuple(map(_essence, jobs)), False), parts.part_of(jobs[0].case)
        made = self._samples[key]
        if self._used[key, part] < len(made):
            return False
        paired = (
            s
            for (ran, _), samples in self._samples.items()
            if len(ran) == len(jobs)
            for s in samples
        )
        spent_ns = sum(result.min_ns or 0 for sample in paired for result in sample.results)
        given_up = not in_doubt and spent_ns >= self.patience_ns
        fewest = FEWEST_FOR_SUSPECT if given_up or (part and in_doubt) else FEWEST_PAIRS
        return late or (len(made) >= fewest and (given_up or self.has_failed()))

    def pairs(self) -> list[list[Result]]:
        """Those of the first comparison in lockstep."""
        paired = (made for (jobs, _), made in self._samples.items() if len(jobs) == 2)
        return [s.results for s in next(paired, []) if all(result.ok for result in s.results)]
