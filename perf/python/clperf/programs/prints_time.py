"""A program that takes N and prints `time: X ms`. Each trial is a process of its own."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from clperf.model.errors import ClperfError
from clperf.model.job import Job
from clperf.model.profiles import Profile, Scope
from clperf.model.results import LONGEST_NS, SHORTEST_NS, UNVERIFIED, Outcome, Result
from clperf.model.workloads import SizePlan, Variant, Workload
from clperf.programs import profiling
from clperf.programs.placement import shuffled_environment
from clperf.programs.program import Program, Progression, Side
from clperf.programs.tracing import traced
from clperf.system import process

TYPE = "any"
NOTE = f"{UNVERIFIED}: the program only prints a time, so whole processes take turns"
# Each process reports the least of its own trials already.
SETTLED_PROCESSES = 3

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


@contextmanager
def _pinned(threads: int) -> Iterator[None]:
    """A child starts on the processors that its parent is allowed."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-threads:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


class _WholeProcesses(Side):
    def __init__(self, job: Job) -> None:
        self.job = job
        self.result: Result | None = None
        self.state: Progression | None = Progression.READY
        self._samples: list[float] = []
        self._threads = job.threads if job.device.type == "cpu" else 0

    def _environment(self) -> list[str]:
        device = self.job.device
        settings = [
            f"CLPERF_DEVICE={device.index}",
            f"BOOST_COMPUTE_DEFAULT_DEVICE={device.name}",
            f"BOOST_COMPUTE_DEFAULT_PLATFORM={device.platform}",
            "LC_ALL=C",
        ]
        limits = ["POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"] if self._threads else []
        settings += [f"{name}={self._threads}" for name in limits]
        return [*settings, *shuffled_environment(self.job)]

    def _run_once(self) -> float:
        job = self.job
        with _pinned(self._threads):
            command = [str(job.executable), str(job.case.size)]
            try:
                done = process.run(traced(job, command), job.timeout, self._environment())
            except process.HungError:
                raise ClperfError(f"it hung: no answer within {job.timeout:.3g} s") from None
        if done.code != 0:
            said = (done.stderr or done.stdout).strip()[-2000:]
            raise ClperfError(f"it {process.describe_exit(done.code)}{': ' * bool(said)}{said}")
        return parse_time(done.stdout)

    def request(self, request: str) -> None:
        if self.result is not None or request != "trial":
            return
        try:
            self._samples.append(self._run_once())
        except ClperfError as error:
            self.result = Result.failed(self.job.case, Outcome.BROKEN, str(error))
        settled = len(self._samples) >= SETTLED_PROCESSES
        self.state = Progression.SETTLED if settled else Progression.DONE

    def send(self, request: str) -> None:
        """There is no process to tell."""

    def listen(self) -> None:
        """Nor one to wait for."""

    def finish(self) -> Result:
        if not self._samples:
            self.request("trial")
        return self.result or replace(
            Result.timed(self.job.case, self._samples),
            message=NOTE,
            threads=self._threads,
            verified=False,
            process_per_trial=True,
        )


@dataclass
class TimePrinter(Program):
    path: Path

    def describe(self, environment: Sequence[str], timeout: float) -> Workload:
        sizes = SizePlan([2**16, 2**20], 2**24), SizePlan([2**20, 2**24], 2**26)
        summary = "a program that prints its own time"
        return Workload(self.name(), summary, {TYPE: 4}, [Variant("tuned")], {}, [], 4, *sizes)

    def start(self, job: Job, resources: ExitStack) -> Side:
        return _WholeProcesses(job)

    def profile(self, job: Job, scope: Scope = Scope.BODY) -> Profile:
        return profiling.of_process(self.start, job)
