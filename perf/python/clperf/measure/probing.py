"""A first run of a job, which proves its work and shows which of the user's files it uses."""

import functools
import os
import shutil
import tempfile
import time
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from clperf.measure import file_sorting
from clperf.measure.sampler import FRESH, Sampler
from clperf.model.file_use import FileUse, Redirection, Tracing
from clperf.model.job import Demands, Job, Proof
from clperf.model.outputs import Checked
from clperf.model.pace import PROCESS_NS, Pace
from clperf.model.results import Clock, Outcome, Result
from clperf.programs import placement, working_places
from clperf.programs.kinds import program_at
from clperf.store.references import Code
from clperf.system import machine
from clperf.system.files import MemoryFile

BRIEF = Pace(trials=3)


class OutputFolder:
    """Where a run leaves the outputs that are to match a reference's. It goes with this object."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix=working_places.OUTPUTS_PREFIX))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)

    def file(self, number: int) -> Path:
        return self.path / str(number)


@dataclass(frozen=True)
class Probe:
    job: Job
    """For the runs that follow, which need neither a proof nor, mostly, the tracer."""
    result: Result
    files: FileUse
    folder: OutputFolder = field(default_factory=OutputFolder)
    in_turns: Sequence[Result] = ()
    """Its runs in the first pairs of a comparison, if it was made as one of them."""
    on_all_cores: "Probe | None" = None
    """Only a recording makes one, of a pinned job."""
    may_be_shared: bool = False
    """Whether its process may have served other cases, whose files it then shows too."""
    _demands: list[Demands] = field(default_factory=list)
    """A list, so that its copies share what one of them has found."""

    def demands(self) -> Demands:
        """Raises ClperfError."""
        if not self._demands:
            self._demands.append(program_at(self.job.executable).demands(self.job))
        return self._demands[0]

    @property
    def is_self_contained(self) -> bool:
        """Whether it has used no file of the user's but its program and libraries."""
        used = self.files
        others = used.sources - {os.path.realpath(self.job.executable), *used.libraries}
        others -= set(used.outputs)
        return not (others or used.listed or used.gaps)

    @property
    def lone_run(self) -> Result | None:
        """Only a run that took no turns can be set against stored times."""
        return None if self.in_turns else self.result

    @functools.cached_property
    def code_name(self) -> str:
        job = self.job
        return Code(job.case.workload, job.executable, job.kernel_dir, self.files).name

    @property
    def output_files(self) -> list[Path]:
        return [self.folder.file(number) for number in range(len(self.result.outputs))]

    def expecting(self, files: Sequence[Path | None]) -> Self:
        """Every later run of its job compares each output with one of these."""
        if not any(files):
            return self
        folder = Path(tempfile.mkdtemp(dir=self.folder.path))
        for number, file in enumerate(files):
            if file:
                (folder / str(number)).symlink_to(file)
        return replace(self, job=replace(self.job, expected_outputs=folder))

    @property
    def pace(self) -> Pace:
        return Pace.suiting(self.result) if self.result.ok else BRIEF


class _Watch:
    """Follows one run of a job."""

    def __init__(self, job: Job, known_outputs: Path | None = None, *, asks: bool = False) -> None:
        """It `asks` the run for its demands."""
        self._log, self._folder = MemoryFile(), OutputFolder()
        self._job = replace(job, known_outputs=known_outputs or self._folder.path / "known")
        self._began_ns = time.time_ns()
        self._demands: list[Demands] = []
        self.watched = replace(
            self._job.logging_in(self._log.path),
            leaves_outputs_in=self._folder.path,
            tell_demands=self._demands.append if asks else None,
        )

    def _seen(self, result: Result, in_turns: Sequence[Result]) -> Probe:
        job, files = self._job, file_sorting.sorted_out(self._job, self._log.path)
        # A reference has rules only where they matter, if only for a run on all cores.
        rules = job.tracing.redirects if job.tracing else ()
        is_needed = files.redirected or any(r.kind is not Redirection.OVERLAY for r in rules)
        later = replace(job, proof=Proof.NONE, tracing=job.tracing if is_needed else None)
        return Probe(later, result, files, self._folder, in_turns, _demands=self._demands)

    def probe(
        self, result: Result, pace: Pace, sample: Sampler, in_turns: Sequence[Result] = ()
    ) -> Probe:
        job, first = self._job, self._seen(result, in_turns)
        in_time = time.time_ns() - self._began_ns < 1e9 * job.timeout
        if not (first.result.outcome is Outcome.BROKEN and in_time and first.files.followed):
            return first
        # A few programs cannot run under a tracer, such as those that trace themselves. One that
        # only crashes now and then must not pass for one of those.
        plain, folder, again = replace(job, tracing=None), OutputFolder(), _Watch(job)
        (result,) = sample([replace(plain, leaves_outputs_in=folder.path)], pace)
        if not result.ok or sample([again.watched], pace)[0].ok:
            return first
        return Probe(replace(plain, proof=Proof.NONE), result, FileUse(), folder)


def probe(job: Job, pace: Pace = BRIEF, sample: Sampler = FRESH) -> Probe:
    """It also fills the driver's kernel cache."""
    watch = _Watch(job)
    return watch.probe(sample([watch.watched], pace)[0], pace, sample)


def _as_timed(run: Result) -> Result:
    """A probe has nothing to match its outputs with, but they are compared before it counts."""
    if not (run.ok and any(not output.blank for output in run.outputs)):
        return run
    return replace(run, message="", verified=True, checked=Checked.REFERENCE)


def _is_a_trial(run: Result) -> bool:
    """A few short turns would only add noise to a comparison."""
    times = run.samples(Clock.HOST)
    return (
        not run.ok or run.process_per_trial or len(times) > BRIEF.trials or sum(times) > PROCESS_NS
    )


def probe_both(
    old: Job,
    new: Job,
    pace: Pace,
    sample: Sampler,
    pairs: int = 1,
    *,
    differ: bool = False,
    meanwhile: Callable[[], object] | None = None,
) -> tuple[Probe, Probe]:
    """Side by side, as the first of so many `pairs` of a comparison, which all start. If the two
    are known to `differ`, their demands will be wanted."""
    after = _Watch(new, asks=differ)
    known = after.watched.known_outputs
    before = _Watch(old, known if old.proof is Proof.NONE else None, asks=differ)
    tracing = new.tracing or (old.tracing and Tracing())
    others = [
        replace(job, proof=Proof.NONE, known_outputs=known)
        for job in (old, replace(new, tracing=tracing))
    ]
    busy = replace(after.watched, meanwhile=meanwhile)
    runs = sample([before.watched, busy, *others * (pairs - 1)], pace)
    timed = list(map(_as_timed, runs)) if _is_a_trial(runs[1]) else []
    shared = program_at(new.executable).is_served
    probes = (
        replace(before.probe(runs[0], pace, sample, timed[::2]), may_be_shared=shared),
        replace(after.probe(runs[1], pace, sample, timed[1::2]), may_be_shared=shared),
    )
    if not all(each.is_self_contained for each in probes):
        sample.end_watched()
    return probes


def settled_probe(job: Job, pace: Pace = BRIEF, sample: Sampler = FRESH) -> Probe:
    """For a recording. A first run may make files, such as a cache, that every later one reads.
    And a program that is pinned may use other files than it does on all cores."""
    found = probe(job, pace, sample)
    if found.files.wrote and found.result.ok:
        found = probe(job, pace, sample)
    is_pinned = 0 < placement.threads_of(job) < machine.usable_cores()
    wide, again = FileUse(), None
    if is_pinned and found.files.followed and found.result.ok:
        again = probe(replace(job, threads=0, proof=Proof.NONE), Pace(trials=1), sample)
        wide = again.files
    gaps = tuple(dict.fromkeys(found.files.gaps + wide.gaps))
    files = replace(found.files, on_all_cores=wide, gaps=gaps)
    return replace(found, files=files, on_all_cores=again)


def in_like_conditions(old: Probe, new: Probe) -> tuple[Job, Job]:
    """The tracer slows the opening of files, so if one side needs it, both get it."""
    if old.job.tracing is None and new.job.tracing is None:
        return old.job, new.job
    first, second = (replace(p.job, tracing=p.job.tracing or Tracing()) for p in (old, new))
    return first, second
