"""Runs jobs that are to be set side by side together, as far as memory lets them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.job import Job
from clperf.model.workloads import Workload
from clperf.project.build import Build
from clperf.system import machine

# What a process takes besides its buffers: the driver, its compiler and its context.
PROCESS_BYTES = 400 << 20
MOST_TOGETHER = 16
MOST_IDLE_PAIRS = 8


def is_on_card(workload: Workload, case: Case, device: Device) -> bool:
    return device.type == "gpu" and workload.has(case) and not workload.runs_on_host(case)


def _need(buffer_bytes: float) -> float:
    """Of one process. Verifying can double its buffers, and so can a parameter, as a sort's values
    do."""
    return 2 * buffer_bytes + PROCESS_BYTES


def fitting_on_host(buffer_bytes: int) -> int:
    """How many more processes with such buffers fit."""
    return int(machine.available_memory() // _need(buffer_bytes))


@dataclass(frozen=True)
class Room:
    """For the processes of one case. The default suits an application, which starts in its turn."""

    together: int = 1
    """How many can be alive at once."""
    idle_pairs: int = 0
    """So many of each kind fit beside those: pinned, and on all cores."""

    @classmethod
    def for_case(cls, workload: Workload, case: Case, device: Device) -> Self:
        on_host, each = machine.available_memory(), _need(workload.bytes_for(case))
        room = device.memory_bytes if is_on_card(workload, case, device) else on_host
        together = min(int(room / each), on_host // PROCESS_BYTES, MOST_TOGETHER)
        spare = min(room - MOST_TOGETHER * each, on_host / 2)
        idle_pairs = min(int(spare / (4 * PROCESS_BYTES)), MOST_IDLE_PAIRS)
        return cls(max(together, 1), max(idle_pairs, 0))


def starting_together(jobs: Sequence[Job]) -> Iterator[slice]:
    first = 0
    for last in range(1, len(jobs) + 1):
        if last == len(jobs) or last - first >= min(job.at_once for job in jobs[first : last + 1]):
            yield slice(first, last)
            first = last


def in_groups(jobs: Sequence[Job], build: Build, device: Device) -> Iterator[Sequence[Job]]:
    count = min(
        Room.for_case(build.workload(job.case.workload), job.case, device).together for job in jobs
    )
    for first in range(0, len(jobs), count):
        yield jobs[first : first + count]


def side_by_side(cases: Sequence[Case]) -> list[list[Case]]:
    """Groups the cases that differ only in their variant."""
    groups: dict[object, list[Case]] = {}
    for case in cases:
        groups.setdefault((case.workload, case.type, case.params, case.size), []).append(case)
    return list(groups.values())
