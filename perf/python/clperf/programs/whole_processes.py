"""A side that starts a process for each trial, and takes the time that the process reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from clperf.model.errors import ClperfError
from clperf.model.job import Job
from clperf.model.results import Outcome, Result
from clperf.programs import kernel_caches, placement
from clperf.programs.tracing import traced
from clperf.programs.turns import Progression, Side
from clperf.system import process
from clperf.system.background import pinned

# Each process reports the least or the mean of its own trials already.
SETTLED_PROCESSES = 3


class SkippedError(ClperfError):
    """The program says that the case is not for this machine."""


@dataclass(eq=False)
class WholeProcesses(Side):
    job: Job
    arguments: Sequence[str]
    read_time: Callable[[str], float]
    """Nanoseconds, from what the process printed. Raises ClperfError."""
    note: str
    settings: Sequence[str] = ()
    result: Result | None = None
    state: Progression | None = Progression.READY
    _samples: list[float] = field(default_factory=list)

    def _run_once(self) -> float:
        job = self.job
        settings = [*placement.on_device(job), *self.settings, *placement.shuffled_environment(job)]
        settings += map("=".join, kernel_caches.of_side(str(job.executable)).items())
        with pinned(placement.threads_of(job)):
            command = traced(job, [str(job.executable), *self.arguments])
            try:
                done = process.run(command, job.timeout, settings)
            except process.HungError:
                raise ClperfError(f"it hung: no answer within {job.timeout:.3g} s") from None
        if done.code != 0:
            said = (done.stderr or done.stdout).strip()[-2000:]
            ended = f"it {process.describe_exit(done.code)}"
            raise ClperfError(f"{ended}: {said}" if said else ended)
        return self.read_time(done.stdout)

    def request(self, request: str) -> None:
        if self.result is not None or request != "trial":
            return
        try:
            self._samples.append(self._run_once())
        except ClperfError as error:
            outcome = Outcome.SKIPPED if isinstance(error, SkippedError) else Outcome.BROKEN
            self.result = Result.failed(self.job.case, outcome, str(error))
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
            message=self.note,
            threads=placement.threads_of(self.job),
            verified=False,
            process_per_trial=True,
        )
