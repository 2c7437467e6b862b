"""Where the runs of a verdict come from."""

from collections.abc import Callable, Sequence

from clperf.measure.runner import in_lockstep
from clperf.model.job import Job
from clperf.model.pace import Pace
from clperf.model.results import Result
from clperf.programs.untimed import Spare

Run = Callable[[Sequence[Job], Pace], list[Result]]


class Sampler:
    """Makes new runs for every request. A test's `run` replays samples."""

    def __init__(self, run: Run = in_lockstep) -> None:
        self._run = run
        self.has_failed: Callable[[], bool] = lambda: False
        """Whether the runs so far fail the gate already, so that more would change nothing."""
        self.spare: Spare | None = None

    def __call__(self, jobs: Sequence[Job], pace: Pace) -> list[Result]:
        return self._run(jobs, pace)

    def end_watched(self) -> None:
        """The next probes get new processes, whose logs hold no files of an earlier case."""

    def should_stop(self, jobs: Sequence[Job], *, late: bool, in_doubt: bool) -> bool:
        """Whether a comparison of these jobs is to end undecided. `in_doubt` says that it looks
        slower, or has not ruled out a large slowdown."""
        return late


FRESH = Sampler()
