"""Does the untimed part of a recording for several cases at once. Most of it is compiling, which
takes one core for each."""

import itertools
from collections.abc import Callable, Iterator, Sequence

from clperf.model.job import Job
from clperf.programs.kinds import program_at
from clperf.recording import recorder
from clperf.recording.recorder import CaseRuns
from clperf.system import workers

# The outputs of prepared cases wait in the temporary folder, so workloads come in batches.
CASES_IN_BATCH = 32


def _batches(jobs: Sequence[Job]) -> Iterator[list[list[Job]]]:
    batch: list[list[Job]] = []
    for _, own in itertools.groupby(jobs, lambda job: job.case.workload):
        if sum(map(len, batch)) >= CASES_IN_BATCH:
            yield batch
            batch = []
        batch.append(list(own))
    yield batch


def _together(
    batch: list[list[Job]], starting: Callable[[Job], None]
) -> dict[Job, CaseRuns | BaseException]:
    """Neighbours often share a kernel, which both would compile, so the workloads take turns."""

    def with_facts(job: Job) -> CaseRuns:
        starting(job)
        if not (take := recorder.prepared(job)).failure:
            take.gather_facts()
        return take

    mixed = (job for row in itertools.zip_longest(*batch) for job in row if job)
    able = [job for job in mixed if job.at_once > 1 and program_at(job.executable).is_served]
    if len(able) < 2:
        return {}
    count = min(job.at_once for job in able)
    return dict(zip(able, workers.answers(with_facts, able, count), strict=True))


def by_workload(jobs: Sequence[Job], starting: Callable[[Job], None]) -> Iterator[list[CaseRuns]]:
    """An error waits for its workload's turn, so those before it are still recorded."""
    for batch in _batches(jobs):
        ready = _together(batch, starting)
        for own in batch:
            takes = []
            for job in own:
                starting(job)
                take = ready.pop(job, None) or recorder.prepared(job)
                if isinstance(take, BaseException):
                    raise take
                takes.append(take)
            yield takes
