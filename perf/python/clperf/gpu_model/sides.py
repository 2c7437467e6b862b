"""Estimates a job: runs it for its launches and their data, and has each counted."""

import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from clperf.gpu_model import counter, timing
from clperf.model.cards import Card, Target, Work
from clperf.model.cases import Case
from clperf.model.estimates import Estimate, Launches
from clperf.model.job import Job
from clperf.model.profiles import CallKind
from clperf.model.workloads import Workload
from clperf.programs import layer, working_places
from clperf.programs.kinds import program_at
from clperf.programs.surveys import Survey
from clperf.system import machine

_DISGUISE = "CLPERF_DISGUISE="
_OVER_THE_BUS = (CallKind.WRITE, CallKind.READ, CallKind.MAP)


def _whole(survey: Survey, counted: list[Launches], card: Card) -> Estimate:
    calls = survey.profile.calls
    crossing = sum(calls[kind].bytes for kind in _OVER_THE_BUS)
    within = 2 * calls[CallKind.COPY].bytes + calls[CallKind.FILL].bytes
    byte_ns = card.work_ns[Work.BURST] / card.shape.burst_bytes
    return Estimate(
        card.name,
        [timing.estimate(launches, card) for launches in counted],
        survey.profile.transferred_bytes,
        crossing / card.shape.bus_bytes_per_ns + within * byte_ns,
        survey.profile.use,
    )


def estimates(jobs: Sequence[Job], card: Card, read: Sequence[str] = ()) -> list[Estimate]:
    """Counts repeat exactly, so the launches are simulated on all cores at once. `read` are files
    that the sources may have come from. Raises ClperfError."""
    counter.executable()
    with ExitStack() as resources:
        folders = [
            resources.enter_context(tempfile.TemporaryDirectory(prefix=working_places.RUN_PREFIX))
            for _ in jobs
        ]
        pool = ThreadPoolExecutor(machine.usable_cores())
        resources.callback(pool.shutdown, cancel_futures=True)
        begun = []
        for job, folder in zip(jobs, folders, strict=True):
            survey = program_at(job.executable).survey(job, Path(folder).resolve())
            survey.sources.extend(read)
            counting = [pool.submit(counter.count, s, survey, job, card) for s in survey.launches]
            begun.append((survey, counting))
        return [_whole(survey, [each.result() for each in own], card) for survey, own in begun]


def disguised(job: Job, target: Target) -> Job:
    """Its program is shown the card in the place of the device that runs it."""
    if any(setting.startswith(_DISGUISE) for setting in job.environment):
        return job
    shape = target.card.shape
    limits = (shape.largest_group, shape.group_local_bytes, shape.constant_bytes)
    shown = " ".join(map(str, (shape.units, shape.warp, *limits, target.card.name)))
    settings = layer.loading(job.tools, [*job.environment, _DISGUISE + shown])
    return replace(job, device=target.standing_in(job.device), environment=tuple(settings))


def for_answers(workload: Workload, case: Case) -> Case:
    """A CPU can take minutes over a GPU's size. An application has to run at that anyway."""
    if workload.has_kernel_cases or case.size not in workload.gpu_sizes.gate:
        return case
    return replace(case, size=min(max(workload.cpu_sizes.gate), case.size))
