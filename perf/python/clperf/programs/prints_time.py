"""A program that takes N and prints `time: X ms`. Each trial is a process of its own."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from clperf.model.errors import ClperfError
from clperf.model.job import Job
from clperf.model.profiles import Profile, Scope
from clperf.model.results import LONGEST_NS, SHORTEST_NS, UNVERIFIED
from clperf.model.workloads import SizePlan, Variant, Workload
from clperf.programs import profiling
from clperf.programs.program import Program
from clperf.programs.turns import Side
from clperf.programs.whole_processes import WholeProcesses

TYPE = "any"
NOTE = f"{UNVERIFIED}: the program only prints a time, so whole processes take turns"

_TIME = re.compile(r"^[ \t]*time:[ \t]*(\S+?)[ \t]*ms[ \t\r]*$", re.MULTILINE | re.IGNORECASE)


def parse_time(output: str) -> float:
    """In nanoseconds."""
    found = _TIME.findall(output)
    if len(found) != 1:
        raise ClperfError(f'it printed {len(found)} "time: X ms" lines, where one is due')
    if "," in found[0]:
        raise ClperfError(f'its time "{found[0]}" is ambiguous; print it in the C locale')
    if not re.fullmatch(r"[\d.]+(e[-+]?\d+)?", found[0], re.IGNORECASE) or found[0].count(".") > 1:
        raise ClperfError(f'its time is "{found[0]}", which is not a number')
    nanoseconds = 1e6 * float("0" + found[0])
    if not SHORTEST_NS <= nanoseconds <= LONGEST_NS:
        raise ClperfError(f"its time is {found[0]} ms, which no work takes")
    return nanoseconds


@dataclass
class TimePrinter(Program):
    path: Path

    def describe(self, environment: Sequence[str], timeout: float) -> Workload:
        sizes = SizePlan([2**16, 2**20], 2**24), SizePlan([2**20, 2**24], 2**26)
        summary = "a program that prints its own time"
        return Workload(self.name(), summary, {TYPE: 4}, [Variant("tuned")], {}, [], 4, *sizes)

    def start(self, job: Job, resources: ExitStack) -> Side:
        arguments = [str(job.case.size)]
        return WholeProcesses(job, arguments, parse_time, NOTE, ["LC_ALL=C"])

    def profile(self, job: Job, scope: Scope = Scope.BODY) -> Profile:
        return profiling.of_process(self.start, job)
