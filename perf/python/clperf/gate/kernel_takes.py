"""Gives each kernel of a recorded application a take of its own, from the same runs."""

from collections.abc import Iterator
from dataclasses import replace

from clperf.gate.recorder import Take
from clperf.model import parts


def _kernels_of(take: Take) -> Iterator[Take]:
    for name in parts.parts_in(take.runs[0]) if take.failure is None else []:
        case = parts.case_for(take.job.case, name)
        runs = [replace(parts.seen_as(case, run), outputs=[]) for run in take.runs]
        if all(run.ok for run in runs):
            job = replace(take.job, case=case)
            yield Take(replace(take.probe, job=job, result=runs[0]), runs)


def with_kernels(takes: list[Take]) -> list[Take]:
    return [each for take in takes for each in [take, *_kernels_of(take)]]
