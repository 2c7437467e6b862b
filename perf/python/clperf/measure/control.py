"""Times a small fixed workload, which shows whether the machine itself has slowed down."""

import contextlib
from collections.abc import Callable
from dataclasses import replace

from clperf.measure import runner
from clperf.model.cases import Case
from clperf.model.errors import ClperfError
from clperf.model.job import Job, Proof
from clperf.model.pace import Pace

PARTS = ("arithmetic", "memory", "launches")
PACE = Pace(trials=8)

Control = Callable[[Job], dict[str, float]]


def times_beside(job: Job) -> dict[str, float]:
    """Each part's least time, on the job's device and with its threads. Empty where it cannot run,
    and on a simulator, which would take minutes."""
    program = job.tools.manifest_runner
    if program is None or job.device.platform == "Oclgrind":
        return {}
    plain = Job(
        program,
        job.case,
        job.device,
        job.timeout,
        threads=job.threads,
        environment=job.environment,
        tools=job.tools,
        proof=Proof.NONE,
    )
    cases = [Case("control", "tuned", "uint", 1, (("part", part),)) for part in PARTS]
    with contextlib.suppress(ClperfError):
        # In turns, a GPU's switch of context would outlast a part in most runs, but not in all.
        results = runner.one_by_one([replace(plain, case=c) for c in cases], [PACE] * len(cases))
        return {part: run.best_ns for part, run in zip(PARTS, results, strict=True) if run.ok}
    return {}
