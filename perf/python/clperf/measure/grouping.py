"""Runs jobs that are to be set side by side together, as far as memory lets them."""

from collections.abc import Iterator, Sequence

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


def _room_and_need(workload: Workload, case: Case, device: Device) -> tuple[int, float]:
    """The memory that there is for its processes, and what one takes."""
    on_card = is_on_card(workload, case, device)
    room = device.memory_bytes if on_card else machine.available_memory()
    return room, _need(workload.bytes_for(case))


def fitting_together(workload: Workload, case: Case, device: Device) -> int:
    """How many processes of this case can be alive at once. Never less than one."""
    room, each = _room_and_need(workload, case, device)
    return max(min(int(room / each), machine.available_memory() // PROCESS_BYTES, MOST_TOGETHER), 1)


def fitting_on_host(buffer_bytes: int) -> int:
    """How many more processes with such buffers fit."""
    return int(machine.available_memory() // _need(buffer_bytes))


def idle_pairs(workload: Workload, case: Case, device: Device) -> int:
    """So many of each kind fit beside this case's own: pinned, and on all cores."""
    if not workload.has(case) or workload.has_kernel_cases:
        return 0
    room, each = _room_and_need(workload, case, device)
    spare = min(room - MOST_TOGETHER * each, machine.available_memory() / 2)
    return max(min(int(spare / (4 * PROCESS_BYTES)), MOST_IDLE_PAIRS), 0)


def at_once(workload: Workload, case: Case, device: Device) -> int:
    """An application starts in its own turn."""
    if not workload.has(case) or workload.has_kernel_cases:
        return 1
    return min(fitting_together(workload, case, device), machine.usable_cores())


def pairs_at_once(workload: Workload, case: Case, device: Device) -> int:
    """Starting a driver takes longer than the trials, so pairs start side by side."""
    return max(at_once(workload, case, device) // 2, 1)


def starting_together(jobs: Sequence[Job]) -> Iterator[slice]:
    first = 0
    for last in range(1, len(jobs) + 1):
        if last == len(jobs) or last - first >= min(job.at_once for job in jobs[first : last + 1]):
            yield slice(first, last)
            first = last


def in_groups(jobs: Sequence[Job], build: Build, device: Device) -> Iterator[Sequence[Job]]:
    count = min(
        fitting_together(build.workload(job.case.workload), job.case, device) for job in jobs
    )
    for first in range(0, len(jobs), count):
        yield jobs[first : first + count]


def side_by_side(cases: Sequence[Case]) -> list[list[Case]]:
    """Groups the cases that differ only in their variant."""
    groups: dict[object, list[Case]] = {}
    for case in cases:
        groups.setdefault((case.workload, case.type, case.params, case.size), []).append(case)
    return list(groups.values())
