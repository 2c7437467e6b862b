"""Measures the cases of a baseline, each in several separate processes."""

import contextlib
import filecmp
import functools
import hashlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from clperf.diagnosis import evidence
from clperf.gate import old_terms, oracle, other_inputs
from clperf.measure import control, grouping
from clperf.measure.comparison import common_clock
from clperf.measure.probing import BRIEF, OutputFolder, Probe, settled_probe
from clperf.measure.runner import in_lockstep, one_by_one
from clperf.model import parts
from clperf.model.causes import Facts
from clperf.model.errors import ClperfError
from clperf.model.job import Job
from clperf.model.outputs import RecordedOutput
from clperf.model.pace import Pace
from clperf.model.results import Clock, Commit, Outcome, Result
from clperf.model.terms import Terms
from clperf.stats import judge
from clperf.store import kept_files
from clperf.store.baselines import Baseline, Entry, Recording
from clperf.store.references import Code
from clperf.system.machine import Conditions

DEFAULT_PROCESSES = 10
# Changed code is judged against the kept old code, so an application's stored times serve mostly to
# find drift, and are not worth minutes. Three are the fewest whose median drops an outlier.
APPLICATION_NS, FEWEST_PROCESSES = 5e9, 3
# A probe that was slower by this factor would leave the trials too short.
DISTURBED = 1.4


@dataclass(frozen=True)
class Origin:
    """What the cases of one recording share; see `Recording`."""

    commit: Commit
    conditions: Conditions
    program: str | None = None
    sources: dict[str, str] | None = None
    date: str = field(default_factory=lambda: datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))


@dataclass
class CaseRuns:
    """The runs of one case."""

    probe: Probe
    runs: list[Result] = field(default_factory=list)
    failure: Result | None = None
    outputs: list[RecordedOutput] = field(default_factory=list)
    control_ns: dict[str, float] = field(default_factory=dict)
    variations: dict[str, str] | None = None
    facts: Facts | None = None
    whole: "CaseRuns | None" = None
    """For a part of an application."""
    _spent_ns: int = 0
    _pace: Pace | None = None

    @property
    def pace(self) -> Pace:
        return self._pace or self.probe.pace

    def fail(self, run: Result) -> None:
        unsteady = oracle.is_mismatch(run)
        self.failure = (
            replace(run, message=oracle.UNSTEADY.format(run.message)) if unsteady else run
        )

    @property
    def job(self) -> Job:
        return self.probe.job

    @functools.cached_property
    def _reference(self) -> str:
        """Keeps the code and its outputs."""
        job = self.job
        for file in self.probe.output_files:
            kept_files.keep_output(file)
        return Code(job.case.workload, job.executable, job.kernel_dir, self.probe.files).keep()

    def _processes_that_fit(self) -> int:
        if not (self.runs and parts.is_application(self.job.case)):
            return DEFAULT_PROCESSES
        fitting = int(APPLICATION_NS * len(self.runs) / self._spent_ns)
        return min(max(fitting, FEWEST_PROCESSES), DEFAULT_PROCESSES)

    def _counts_its_probe(self, processes: int | None) -> bool:
        """An application's probe is a whole run like any other, and counts where runs are dear."""
        wanted = self._processes_that_fit()
        return not processes and len(self.runs) + 1 == wanted < DEFAULT_PROCESSES

    def wants_run(self, processes: int | None) -> bool:
        made = len(self.runs) + self._counts_its_probe(processes)
        return not self.failure and made < (processes or self._processes_that_fit())

    def conclude(self, processes: int | None) -> None:
        if self._counts_its_probe(processes):
            self.runs.append(self.probe.result)

    def add(self, run: Result, took_ns: int) -> None:
        """The probe may have shared the device, and have seemed slow. Then the first run, which
        had it alone, only sets the pace."""
        is_first = run.ok and not (self.runs or self._pace)
        if is_first and (own := Pace.suiting(run)).runs > DISTURBED * self.pace.runs:
            self._pace = own
            return
        self.runs.append(run)
        self._spent_ns += took_ns
        if not run.ok:
            self.fail(run)

    def gather_facts(self) -> None:
        with contextlib.suppress(ClperfError):
            self.facts = self.facts or evidence.of_one(self.probe).facts

    def baseline(self, origin: Origin) -> Baseline:
        """Also keeps the code, as a reference, and its outputs."""
        job, first = self.job, self.runs[0]
        recording = Recording(
            origin.date,
            origin.commit.commit,
            origin.commit.dirty,
            first.compiler,
            job.device.site,
            origin.conditions,
            (self.whole or self)._reference,
            job.kernel_dir is not None,
            origin.program,
            origin.sources,
            self.control_ns or None,
            job.device.serial or None,
        )
        terms = old_terms.terms_of(self.probe)
        clock = common_clock(self.runs)
        minima = [run.minimum(clock) for run in self.runs]
        entry = Entry(
            minima_ns=[run.minimum(Clock.HOST) for run in self.runs],
            device_minima_ns=minima if clock is Clock.DEVICE else [],
            spread=round(judge.spread(minima), 4),
            pace=self.pace,
            threads=job.threads,
            cold=job.cold,
            seed=job.seed,
            kernel_path=first.kernel_path,
            tuning=first.tuning,
            recording=hashlib.sha256(repr(recording).encode()).hexdigest()[:8],
            verified=first.verified,
            written=None if first.verified else self.probe.result.written,
            outputs=self.outputs or None,
            facts=self.facts,
            terms=None if terms == Terms() or parts.part_of(job.case) else terms,
            variations=self.variations,
        )
        return Baseline(entry, recording)


def _parts_of(take: CaseRuns) -> Iterator[CaseRuns]:
    for name in parts.parts_in(take.runs[0]):
        case = parts.case_for(take.job.case, name)
        runs = [replace(parts.seen_as(case, run), outputs=[]) for run in take.runs]
        if all(run.ok for run in runs):
            probe = replace(take.probe, job=replace(take.job, case=case), result=runs[0])
            yield CaseRuns(probe, runs, control_ns=take.control_ns, whole=take)


def with_parts(takes: list[CaseRuns]) -> list[CaseRuns]:
    """Each part of an application gets a take of its own, from the same runs."""
    return [each for take in takes for each in [take, *_parts_of(take)]]


def _has_repeated_itself(probe: Probe) -> bool:
    """Whether an application has already given the same bytes in a whole run on all cores."""
    again = probe.on_all_cores
    if not (again and again.result.ok and parts.is_application(probe.job.case)):
        return False
    pairs = zip(probe.output_files, again.output_files, strict=False)
    is_alike = again.result.outputs == probe.result.outputs
    return is_alike and all(filecmp.cmp(*pair, shallow=False) for pair in pairs)


def _steady_outputs(probe: Probe) -> list[RecordedOutput] | Result:
    """What a baseline is to hold, or the run that failed. `probe` expects its own outputs.

    A race can stay hidden on the one thread that is timed, so these runs have every core.
    """
    repeats = [True] * len(probe.result.outputs)
    made = int(_has_repeated_itself(probe))
    for _ in range(made, oracle.RUNS_ON_ALL_CORES if repeats else 0):
        folder = OutputFolder()
        (run,) = in_lockstep([replace(probe.job, threads=0, leaves_outputs_in=folder.path)], BRIEF)
        if run.outcome is not Outcome.OK:
            return run
        for number, own in enumerate(probe.output_files):
            repeats[number] &= filecmp.cmp(own, folder.file(number), shallow=False)
    return [
        RecordedOutput(output, kept_files.digest_of(file), steady)
        for output, file, steady in zip(
            probe.result.outputs, probe.output_files, repeats, strict=True
        )
    ]


def _time_control(takes: list[CaseRuns]) -> None:
    """Its fastest time is kept, once for each number of threads."""
    alike = {take.job.threads: take.job for take in takes if take.failure is None}
    for threads, job in alike.items():
        now = control.times_beside(job)
        for each in (each for each in takes if each.job.threads == threads):
            each.control_ns = {p: min(ns, each.control_ns.get(p, ns)) for p, ns in now.items()}


def prepared(job: Job) -> CaseRuns:
    """Everything that comes before the timed runs."""
    probe = settled_probe(job)
    take = CaseRuns(oracle.against_itself(probe))
    found = _steady_outputs(take.probe) if probe.result.ok else probe.result
    if isinstance(found, Result):
        take.fail(found)
    else:
        take.outputs, take.variations = found, other_inputs.to_record(probe)
    return take


def measure(takes: list[CaseRuns], processes: int | None, starting: Callable[[Job], None]) -> None:
    """Goes round the cases, so that each one's spread covers the whole time of the recording.
    Without a number of `processes`, an application that runs for long gets fewer than the rest."""
    _time_control(takes)
    going = takes
    while going := [each for each in going if each.wants_run(processes)]:
        for part in grouping.starting_together([each.job for each in going]):
            group, began = going[part], time.monotonic_ns()
            starting(group[0].job)
            runs = one_by_one([each.job for each in group], [each.pace for each in group])
            for each, run in zip(group, runs, strict=True):
                each.add(run, time.monotonic_ns() - began)
    for each in takes:
        each.conclude(processes)
    _time_control(takes)
