"""Gives a verdict its causes. Only a case that has changed is looked into, or one that has a rule
about its counts, so a suite that passes costs little more."""

import contextlib
import functools
import math
import re
import statistics
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

from clperf.diagnosis import evidence
from clperf.explain import causes, compiler, counts, functions, warps
from clperf.explain.evidence import Evidence
from clperf.explain.shares import Change
from clperf.gpu_model import sides
from clperf.measure import copy_bandwidth
from clperf.measure.comparison import Comparison
from clperf.measure.probing import Probe
from clperf.model import parts
from clperf.model.causes import Cause, Count, Facts, Kind
from clperf.model.devices import Device
from clperf.model.errors import ClperfError
from clperf.model.estimates import Estimate
from clperf.model.job import Job
from clperf.model.results import Clock
from clperf.model.units import listed
from clperf.model.verdicts import OTHER_TIMES, Finding, Reason, Verdict
from clperf.programs.kinds import program_at
from clperf.project.build import Build
from clperf.store import cards

NO_CAUSE = "no cause was found"
LOOK_FURTHER = "`clperf explain` prints both profiles in full, and `bisect` finds the commit"
LOOK_AT_MACHINE = "run it again on an idle machine, and look for changed settings or firmware"
_FOR_DRIVERS = re.compile(r"(OCL|OPENCL|POCL|CL|CUDA|NEO|IGC|MESA|RUSTICL|LP|AMD|GPU|HSA)_")
LEAST_EXPLAINED = 0.3
_OF_KERNELS = (Kind.SOURCE, Kind.GEOMETRY, Kind.OPTIONS, Kind.REGISTERS, Kind.LOCAL_MEMORY)
BY_RULE = "a rule in thresholds.toml forbids that"


@dataclass(frozen=True)
class Dossier:
    case: str
    ratio: float
    """Of the time that the caller waits."""
    old: Evidence
    new: Evidence
    estimates: list[Estimate] = field(default_factory=list)
    """The model's, of both sides, if it knows the card."""


@dataclass(frozen=True)
class DossierFile:
    cases: list[Dossier]


def _change(verdict: Verdict, paired: Comparison) -> Change:
    ratio = verdict.ratio or 1
    # A profile covers what the caller waits for, unless that is too noisy to show the change.
    is_of_mean = verdict.reason is Reason.STALLS
    if not is_of_mean and verdict.host_ratio and (verdict.host_ratio - 1) * (ratio - 1) > 0:
        ratio = verdict.host_ratio
    kernels = {}
    runs = list(zip(paired.baseline_runs, paired.candidate_runs, strict=False))
    for name in filter(parts.kernel_in, parts.parts_in(runs[0][1])) if runs else ():
        timed = [(a, parts.parts_in(a).get(name), parts.parts_in(b).get(name)) for a, b in runs]
        both = [
            (min(x) / run.minimum(Clock.HOST), min(y) / min(x)) for run, x, y in timed if x and y
        ]
        if both:
            before, factor = map(statistics.median, zip(*both, strict=True))
            kernels[parts.kernel_in(name)] = before, before * factor
    return Change(ratio, kernels)


def _surroundings(old: Job, new: Job) -> list[Cause]:
    """Where the two sides of a comparison were given different drivers or devices."""
    a, b = old.device, new.device
    if (a.platform, a.driver) != (b.platform, b.driver):
        was, now = (f"{each.platform} {each.driver}" for each in (a, b))
        return [Cause(Kind.DRIVER, "", f"the driver is {now}, was {was}", was, now)]
    if a.key != b.key:
        return [Cause(Kind.MACHINE, "", f"the device is {b.name}, was {a.name}", a.name, b.name)]
    olds, news = ({s for s in job.environment if _FOR_DRIVERS.match(s)} for job in (old, new))
    if olds != news:
        before, after = (" ".join(sorted(each)) or "nothing" for each in (olds - news, news - olds))
        return [Cause(Kind.DRIVER, "", f"the driver is given {after}, was {before}", before, after)]
    return []


def _is_printed(probe: Probe) -> bool:
    """Whether the program gave the time, of a stretch of its run that nobody else knows."""
    if part := parts.part_of(probe.job.case):
        return parts.kind_of(part) == parts.FIGURE
    return probe.result.process_per_trial and not isinstance(probe.result, parts.WholeResult)


def _scaling(verdict: Verdict) -> list[Cause]:
    if verdict.reason is not Reason.LOST_PARALLELISM:
        return []
    message = f"it takes {verdict.ratio:.2f}x as long on all cores, and no longer on one"
    return [Cause(Kind.SCALING, "", message, share=1.0)]


def _functions(host: Cause, old: Job, new: Job) -> list[Cause]:
    runs = []
    for job in [old, new] * functions.RUNS:
        if not (samples := program_at(job.executable).host_samples(job)):
            return []
        runs.append(samples)
    return functions.causes(host, runs[::2], runs[1::2])


def _with_functions(found: list[Cause], old: Job, new: Job) -> Iterator[Cause]:
    for cause in found:
        yield cause
        yield from _functions(cause, old, new) if cause.kind is Kind.HOST else []


def _advice_on_files(old: Probe, new: Probe) -> str:
    edited = evidence.changed_files(old, new)
    return (
        f"the files that differ are {listed(edited, 8)}; {LOOK_FURTHER}" if edited else LOOK_FURTHER
    )


@functools.lru_cache(maxsize=1)
def _of_wholes(old: Job, new: Job, read: tuple[str, ...]) -> list[Estimate]:
    """On a real card that the model knows, if Oclgrind is there to count."""
    card = cards.of_device(new.device)
    with contextlib.suppress(ClperfError):
        if card and old.device == new.device:
            return sides.estimates([old, new], card, read)
    return []


def _estimates(old: Probe, new: Probe) -> list[Estimate]:
    wholes = (
        replace(job.unchecked(), case=parts.whole_of(job.case), deadline=math.inf)
        for job in (old.job, new.job)
    )
    both = _of_wholes(*wholes, (*old.files.read, *new.files.read))
    kernel = parts.kernel_in(parts.part_of(new.job.case))
    return [side.only([kernel]) if kernel else side for side in both]


def _with_counts(found: list[Cause], verdict: Verdict, estimates: list[Estimate]) -> list[Cause]:
    """The counts are named only if they would explain a good part of what the clock showed, and
    only where a kernel is known to be the cause."""
    if not (
        estimates and estimates[0].ns and estimates[1].ns and found and found[0].kind in _OF_KERNELS
    ):
        return found
    measured = math.log(verdict.device_ratio or verdict.ratio or 1)
    if not measured or math.log(estimates[1].ns / estimates[0].ns) / measured < LEAST_EXPLAINED:
        return found
    return [*warps.causes(*estimates)[:1], *found]


def _with_advice(verdict: Verdict, found: list[Cause], advice: str) -> Verdict:
    note = "" if found else f"{NO_CAUSE}: {advice}"
    return replace(verdict, causes=found, message="; ".join(filter(None, [verdict.message, note])))


@dataclass(frozen=True)
class Diagnosis:
    copy_rate: Callable[[], float | None] = lambda: None
    """The device's, in bytes a second."""
    watched: Collection[Count] = ()
    """The counts that may not grow."""
    dossiers: list[Dossier] | None = None
    """If given, it gets the evidence of every case."""

    @classmethod
    def on(cls, build: Build, device: Device, watched: Collection[Count] = ()) -> Self:
        return cls(lambda: copy_bandwidth.of_device(build, device), watched)

    def _against_limit(self, verdict: Verdict) -> Verdict:
        times = [verdict.baseline_ns or 0, verdict.time_ns or 0]
        if (
            verdict.verdict not in OTHER_TIMES
            or not (verdict.bytes and all(times))
            or not (rate := self.copy_rate())
        ):
            return verdict
        return replace(verdict, of_copy=[round(1e9 * verdict.bytes / ns / rate, 4) for ns in times])

    def _by_rule(self, verdict: Verdict, old: Facts, new: Facts, finding: Finding) -> Verdict:
        if unknown := counts.unknown(old, new, self.watched):
            verdict = verdict.with_note(f"its {listed(unknown)} could not be counted on both sides")
        grown = counts.grown(old, new, self.watched)
        is_milder = finding is Finding.DRIFT and verdict.fails
        if not grown or verdict.verdict is Finding.SLOWER or is_milder:
            return verdict
        said = f"{grown[0].message}, and {BY_RULE}"
        return replace(verdict.overruled(finding), causes=grown).with_note(said)

    def _uncounted(self, verdict: Verdict, error: ClperfError) -> Verdict:
        """A rule that could not be applied is no pass."""
        if self.watched and verdict.verdict is not Finding.SLOWER:
            message = f"thresholds.toml has a rule for its counts, but {error}"
            return replace(verdict.overruled(Finding.BROKEN), message=message)
        return verdict

    def of_pair(self, verdict: Verdict, old: Probe, new: Probe, paired: Comparison) -> Verdict:
        """For a verdict of lockstep."""
        changed = verdict.verdict in OTHER_TIMES
        if verdict.ratio is None or not (changed or self.watched or self.dossiers is not None):
            return verdict
        if verdict.reason is Reason.STALLS and new.result.process_per_trial:
            # A profile is of a run that did not stall.
            return _with_advice(verdict, [], _advice_on_files(old, new))
        found = _scaling(verdict)
        if found:
            old, new = (replace(each, job=replace(each.job, threads=0)) for each in (old, new))
        found += _surroundings(old.job, new.job)
        try:
            before, after = evidence.of_pair(old, new)
        except ClperfError as error:
            unasked = verdict if self.dossiers is None else verdict.with_note(str(error))
            verdict = _with_advice(verdict, found, str(error)) if changed else unasked
            return self._uncounted(self._against_limit(verdict), error)
        change = _change(verdict, paired)
        estimates = _estimates(old, new) if changed or self.dossiers is not None else []
        if self.dossiers is not None:
            self.dossiers.append(Dossier(verdict.case, change.ratio, before, after, estimates))
        if changed:
            find = causes.find_on_device if _is_printed(new) else causes.find
            seen = find(before, after, change)
            # What the surroundings explain has no share beside theirs.
            found += [replace(cause, share=None) for cause in seen.causes] if found else seen.causes
            found = list(_with_functions(found, old.job, new.job))
            found = _with_counts(found, verdict, estimates)
            names = listed(seen.unexplained)
            alike = f"the time of {names} changed with the same code and sizes"
            advice = (
                f"{alike}, so look at the arguments, the data and what runs before"
                if seen.unexplained
                else _advice_on_files(old, new)
            )
            verdict = self._against_limit(_with_advice(verdict, found, advice))
        return self._by_rule(verdict, before.facts, after.facts, Finding.SLOWER)

    def of_estimates(
        self, verdict: Verdict, old: Probe, new: Probe, estimates: list[Estimate]
    ) -> Verdict:
        """For a verdict of the model, which has its causes."""
        if not (self.watched or self.dossiers is not None):
            return verdict
        try:
            before, after = evidence.of_pair(old, new)
        except ClperfError as error:
            return self._uncounted(verdict, error)
        if self.dossiers is not None:
            self.dossiers.append(
                Dossier(verdict.case, verdict.ratio or 1, before, after, estimates)
            )
        return self._by_rule(verdict, before.facts, after.facts, Finding.SLOWER)

    def of_stored(
        self, verdict: Verdict, stored: Facts | None, probe: Probe, surroundings: list[Cause]
    ) -> Verdict:
        """For drift, where `probe` is the recorded code, and for new code without its reference."""
        changed = verdict.verdict in OTHER_TIMES
        if verdict.ratio is None or not (changed or self.watched):
            return verdict
        same_code = verdict.machine_ratio is not None
        old, slower = stored or Facts(), verdict.verdict is not Finding.FASTER
        try:
            new = evidence.of_one(probe).facts if stored else Facts()
        except ClperfError as error:
            new, verdict = Facts(), self._uncounted(verdict, error)
        if changed:
            found = counts.grown(old, new, [*Count][:-1]) if slower and not same_code else []
            for name in old.kernels.keys() & new.kernels.keys():
                found += compiler.differences(
                    name, old.kernels[name], new.kernels[name], slower=slower
                )
            drivers, others = (
                [c for c in surroundings if slower and (c.kind is Kind.DRIVER) == first]
                for first in (True, False)
            )
            advice = LOOK_AT_MACHINE if same_code else "the old code is not at hand to compare with"
            verdict = self._against_limit(_with_advice(verdict, drivers + found + others, advice))
        if self.watched and stored is None:
            return self._uncounted(verdict, ClperfError("the baseline has none; record it again"))
        is_machines = same_code and bool(surroundings)
        return self._by_rule(verdict, old, new, Finding.DRIFT if is_machines else Finding.SLOWER)
